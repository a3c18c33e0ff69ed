import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.routing.embedding.tiny_models import save_tiny_model
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.embedding.runtime import FastModel
from topictree.routing.embedding.sources import documented_prefix, locate
from topictree.routing.errors import Unavailable

pytestmark = pytest.mark.usefixtures("export_cache")

TEXTS = ["lost card", "where is my refund"]


def expected(folder, **options):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder), device="cpu")
    return model.encode(TEXTS, normalize_embeddings=True, **options)


def least_cosine(encoder, vectors):
    return (encoder.encode(TEXTS).vectors * vectors).sum(axis=1).min()


def test_a_moved_model_is_accepted_where_the_user_points(tiny_model, tmp_path, monkeypatch):
    moved = shutil.copytree(tiny_model, tmp_path / "moved")
    recorded = replace(identify_model(str(tiny_model)), name=str(tmp_path / "gone"))
    with pytest.raises(Unavailable, match=r"no such folder.*TOPICTREE_MODEL_PATH"):
        load_encoder(recorded)
    monkeypatch.setenv("TOPICTREE_MODEL_PATH", f"{tmp_path / 'absent'}:{moved}")
    assert least_cosine(load_encoder(recorded), expected(tiny_model)) > 0.999
    assert identify_model(str(moved)).key == recorded.key


def test_another_model_of_the_same_width_is_refused(tiny_model, tmp_path, monkeypatch):
    folder = tmp_path / "model"
    recorded = identify_model(str(save_tiny_model(folder)))
    other = identify_model(str(save_tiny_model(folder, seed=1)))
    assert (other.width, other.name) == (recorded.width, recorded.name)
    assert other.key != recorded.key
    monkeypatch.setenv("TOPICTREE_MODEL_PATH", str(folder))
    with pytest.raises(Unavailable, match="not the one that this tree was built with"):
        load_encoder(recorded)


def test_the_rounding_of_another_processor_is_tolerated(tiny_model):
    identity = identify_model(str(tiny_model))
    rounded = tuple(np.float16(identity.fingerprint).tolist())
    assert rounded != identity.fingerprint
    assert identity.same_model(replace(identity, fingerprint=rounded))


@pytest.mark.parametrize(
    ("settings", "prompt"),
    [
        ({"prompts": {"query": "q: ", "passage": "doc: "}}, "doc: "),
        (
            {"prompts": {"query": "q: "}, "default_prompt_name": "query", "include_prompt": False},
            "q: ",
        ),
    ],
)
def test_a_models_own_prompt_is_applied_and_changes_the_key(tiny_model, tmp_path, settings, prompt):
    folder = save_tiny_model(tmp_path / "model", **settings)
    identity = identify_model(str(folder))
    encoder = load_encoder(identity)
    assert isinstance(encoder.model, FastModel)
    assert least_cosine(encoder, expected(folder, prompt=prompt)) > 0.999
    assert least_cosine(encoder, expected(folder, prompt="")) < 0.999
    assert identity.key != identify_model(str(tiny_model)).key


def test_a_model_that_cannot_be_exported_runs_on_sentence_transformers(tmp_path, caplog):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import BoW

    model = SentenceTransformer(modules=[BoW(["card", "refund", "mill"])], device="cpu")
    model.save(str(tmp_path / "bag"), create_model_card=False)
    encoder = load_encoder(identify_model(str(tmp_path / "bag")))
    assert "cannot be exported" in caplog.text
    assert least_cosine(encoder, expected(tmp_path / "bag")) > 0.999
    embedded = encoder.encode(["nothing known", "card " * 5000])
    assert np.allclose(np.linalg.norm(embedded.vectors, axis=1), 1)
    assert embedded.truncated.tolist() == [False, True]


def test_a_failed_conversion_leaves_warnings_audible(tiny_model, restart, monkeypatch, caplog):
    monkeypatch.setattr(
        "topictree.routing.embedding.export.TokensToVectors.forward", lambda *_: 1 / 0
    )
    restart()
    identify_model(str(tiny_model))
    restart()
    assert "cannot be exported" in caplog.text


def test_an_export_that_disagrees_with_the_reference_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("topictree.routing.embedding.export.LEAST_COSINE", 1.1)
    encoder = load_encoder(identify_model(str(save_tiny_model(tmp_path / "model"))))
    assert not isinstance(encoder.model, FastModel)


def test_the_half_precision_of_a_gpu_keeps_the_embeddings(tiny_model):
    import torch

    from topictree.routing.embedding.reference import ReferenceModel

    model = ReferenceModel(locate(str(tiny_model)))
    model.move_to("cpu")
    assert next(model.network.parameters()).dtype == torch.float16
    assert (model.embed(TEXTS) * expected(tiny_model)).sum(axis=1).min() > 0.999


def test_a_models_own_code_is_never_run(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Layer: ...\n")
    modules = json.loads((folder / "modules.json").read_text())
    modules[1]["type"] = "custom.Layer"
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(Unavailable, match="code of its own"):
        identify_model(str(folder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("damage", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("content", [None, "{broken"])
def test_a_damaged_folder_is_refused_in_one_sentence(tiny_model, tmp_path, damage, content):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / damage).unlink()
    if content:
        (folder / damage).write_text(content)
    with pytest.raises(Unavailable, match=r"^The model .* cannot be loaded: [^\n]+\.$"):
        identify_model(str(folder))


@pytest.mark.parametrize("name", ["", "a\x00b", "./absent", "~nobody-here/x", "/" + "x" * 500, "/"])
def test_a_name_that_is_no_model_is_refused(name):
    with pytest.raises(Unavailable, match="cannot be loaded"):
        identify_model(name)


def test_a_hub_model_that_is_out_of_reach_is_refused(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="'example/absent' cannot be loaded"):
        identify_model("example/absent")


def test_a_gpus_batches_keep_to_their_tokens_and_the_texts_to_their_order(tiny_model, monkeypatch):
    from topictree.routing.embedding.reference import ReferenceModel

    texts = ["a", "where is my refund", "bc", "a long complaint " * 9, "def", "lost card"] * 3
    model = ReferenceModel(locate(str(tiny_model)))
    on_processor = model.embed(texts)
    monkeypatch.setattr("topictree.routing.embedding.reference.GPU_BATCH_TOKENS", 64)
    model.move_to("cpu")
    shapes = []
    model.network[0].register_forward_pre_hook(lambda _, f: shapes.append(f[0]["input_ids"].shape))
    assert np.allclose(model.embed(texts), on_processor, atol=0.002)
    assert max(rows * tokens for rows, tokens in shapes) <= 64
    assert max(rows for rows, _ in shapes) > 2


def test_a_sentence_transformer_object_reads_as_its_folder_does(tiny_model, monkeypatch):
    from sentence_transformers import SentenceTransformer

    texts = [*TEXTS, "a long complaint " * 9]
    identity = identify_model(SentenceTransformer(str(tiny_model), device="cpu"))
    vectors = load_encoder(identity).encode(texts).vectors
    monkeypatch.setattr("topictree.routing.embedding.external._objects", {})
    monkeypatch.setenv("TOPICTREE_MODEL_PATH", str(tiny_model))
    assert (load_encoder(identity).encode(texts).vectors * vectors).sum(axis=1).min() > 0.9999


def test_an_e5_model_gets_its_prefix_but_not_in_versions_stored_without(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "e5-small-v2")
    identity = identify_model(str(folder))
    assert least_cosine(load_encoder(identity), expected(folder, prompt="query: ")) > 0.9999
    fields = identity.to_json()
    assert ModelIdentity.from_json(fields) == identity
    del fields["prefix"]
    stored = ModelIdentity.from_json(fields)
    assert least_cosine(load_encoder(stored), expected(folder)) > 0.9999
    assert stored.key == identify_model(str(tiny_model)).key != identity.key
    assert not stored.same_model(identity)


def test_a_prefix_is_known_by_the_name_of_the_model_or_in_its_card(tmp_path):
    assert documented_prefix("intfloat/multilingual-e5-large") == "query: "
    for name in ("intfloat/multilingual-e5-large-instruct", "example/code5-base", str(tmp_path)):
        assert not documented_prefix(name)
    (tmp_path / "README.md").write_text("---\nmodel-index:\n- name: e5-small-v2\n---\n")
    assert documented_prefix(str(tmp_path)) == "query: "


@pytest.mark.parametrize(
    ("rename", "loads"),
    [
        (lambda key: f"wrapper.inner.{key}", False),
        (lambda key: re.sub(r"0.output.LayerNorm.(bias|beta)", "0.output.shift", key), False),
        (lambda key: key.replace("pooler", "classifier"), True),
    ],
)
def test_weights_that_embeddings_need_must_be_in_the_checkpoint(
    tiny_model, tmp_path, rename, loads
):
    from safetensors.numpy import load_file, save_file

    from topictree.routing.embedding.reference import ReferenceModel

    folder = shutil.copytree(tiny_model, tmp_path / "model")
    weights = load_file(tiny_model / "model.safetensors")
    save_file({rename(key): weights[key] for key in weights}, folder / "model.safetensors")
    if loads:
        assert np.allclose(ReferenceModel(locate(str(folder))).embed(TEXTS), expected(tiny_model))
    else:
        with pytest.raises(Unavailable, match=r"checkpoint lacks \d+ of the weights"):
            identify_model(str(folder))


@pytest.mark.parametrize(("kind", "pooling"), [("mpnet", "cls"), ("gpt2", "lasttoken")])
def test_other_architectures_keep_their_vectors(tmp_path, kind, pooling):
    folder = save_tiny_model(tmp_path / "model", kind=kind, pooling=pooling)
    assert least_cosine(load_encoder(identify_model(str(folder))), expected(folder)) > 0.999
