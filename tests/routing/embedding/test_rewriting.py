from itertools import cycle

import numpy as np
import pytest

from tests.routing.embedding.tiny_models import WINDOW, save_tiny_model
from topictree.routing.embedding import export
from topictree.routing.embedding.batches import COMPUTED
from topictree.routing.embedding.loading import load_model
from topictree.routing.embedding.reference import ReferenceModel
from topictree.routing.embedding.rewriting import REWRITABLE, rewritten
from topictree.routing.embedding.runtime import FastModel, compile_options, openvino_core
from topictree.routing.embedding.sources import locate

pytestmark = pytest.mark.usefixtures("export_cache")

POOLINGS = ("mean", "weightedmean", "lasttoken", "max", "cls")
TEXTS = ["ok", "lost card"]


def run(graph, lengths):
    mask = (np.arange(WINDOW) < np.array(lengths)[:, None]).astype(np.int64)
    tokens = np.random.default_rng(0).integers(5, 60, mask.shape) * mask
    options = compile_options("f32", streams=1, threads=1)
    return openvino_core().compile_model(graph, "CPU", options)([tokens, mask])[0]


def token_products(graph):
    """How many texts each product of tokens and weights takes at once."""
    products = [node for node in graph.get_ops() if node.get_type_name() == "MatMul"]
    shapes = [node.get_output_partial_shape(0) for node in products]
    return [str(shape[0]) for shape in shapes if len(shape) == 3 and shape[2].is_static]


@pytest.mark.parametrize(("kind", "pooling"), list(zip(REWRITABLE, cycle(POOLINGS))))
def test_dense_layers_skip_the_padding_and_the_vectors_stay(tmp_path, kind, pooling):
    folder = save_tiny_model(tmp_path / "model", kind=kind, layers=2, pooling=pooling)
    traced = export._trace(ReferenceModel(locate(str(folder))))
    faster = rewritten(traced)
    assert token_products(faster) == ["1"] * 8
    for lengths in ([3], [WINDOW, 2, 17, 9], [2, WINDOW]):
        assert np.allclose(run(faster, lengths), run(traced, lengths), atol=1e-6)


@pytest.mark.parametrize("raises", [True, False])
def test_a_graph_that_rewriting_breaks_is_exported_as_traced(tmp_path, monkeypatch, raises):
    reference, other = (
        ReferenceModel(locate(str(save_tiny_model(tmp_path / str(seed), seed=seed))))
        for seed in (0, 1)
    )
    monkeypatch.setattr(export, "rewritten", lambda _: 1 / 0 if raises else export._trace(other))
    exported = export.export_model(reference)
    assert not exported.skips_padding
    assert (FastModel(exported).embed(TEXTS) * reference.embed(TEXTS)).sum(axis=1).min() > 0.9999


@pytest.mark.parametrize("kind", ["longformer", "convbert", "gpt2"])
def test_other_architectures_get_no_pads_of_ours_and_keep_their_vectors(tmp_path, kind):
    folder = str(save_tiny_model(tmp_path / "model", kind=kind, layers=2))
    model, reference = load_model(locate(folder)), ReferenceModel(locate(folder))
    assert getattr(model, "_padding", COMPUTED) is COMPUTED
    for text in TEXTS:
        assert (model.embed([text]) * reference.embed([text])).sum() > 0.999
