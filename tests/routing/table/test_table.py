import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.routing.table.subjects import make_texts
from topictree import TopicTree
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.table import fitting
from topictree.routing.table.sample import TextSample
from topictree.routing.table.terms import TOKENS

WORDS = st.sampled_from(["carda", "loanb", "anyc", "Loanb,", "東京", "\u200d", "x" * 40])


@given(st.lists(st.lists(WORDS, max_size=1200).map(" ".join), max_size=4))
def test_a_prediction_is_a_unit_vector_with_the_same_bits_in_any_batch(trees, texts):
    table = trees["low"]._snapshot.tree.pipeline.table
    together = table.predict(texts).vectors
    assert np.allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    for text, vector in zip(texts, together, strict=True):
        assert np.array_equal(table.predict([text]).vectors[0], vector)


def test_a_table_reads_the_models_own_tokens(tiny_model, monkeypatch):
    encoder, texts = load_encoder(identify_model(tiny_model)), make_texts(200, seed=0)[0]
    vocabulary, sample = encoder.vocabulary(), TextSample(texts, encoder.encode(texts).vectors)
    table = fitting.fit_table("key", vocabulary, sample, len(texts))
    keys = table.words.terms(["Card 42: lost."]).keys
    ids = vocabulary.tokenizer.encode("Card 42: lost.", add_special_tokens=False).ids
    assert set(keys[keys < TOKENS]) == set(ids) <= set(table.general.keys)

    # Of a large vocabulary, only tokens in the letters of the corpus are kept.
    monkeypatch.setattr(fitting, "MOST_GENERAL_TOKENS", 60)
    kept = fitting.fit_table("key", vocabulary, sample, len(texts)).general.keys
    tokens = set(map(vocabulary.tokenizer.id_to_token, kept))
    assert {"z", "##z"} <= tokens and "7" not in tokens


def test_a_low_effort_tree_routes_with_no_model_or_model_library(tiny_model, tmp_path):
    tree = TopicTree.from_texts(make_texts(520, 0)[0], model=tiny_model, topics=3, effort="low")
    tree.save(tmp_path / "low.topictree")
    script = """
import sys
for name in ("torch", "openvino", "transformers", "huggingface_hub", "scipy", "numba", "sklearn"):
    sys.modules[name] = None
from topictree import TopicTree
[result] = TopicTree.load(sys.argv[1]).route(["carda loanb"], force=True)
print(result.read_by, result.path[-1].id)
"""
    command = [sys.executable, "-c", script, tmp_path / "low.topictree"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["table", tree.route(["carda loanb"], force=True)[0].path[-1].id]
