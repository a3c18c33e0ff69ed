import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.processors import usable_cores
from topictree.routing.embedding.runtime import BATCH_TOKENS, FastModel, plan_batches
from topictree.routing.text.pipeline import DEFAULT_MODEL

WORDS = ["card", "refund", "late", "blocked", "my", "was", "not", "unbelievably", "東京"]
# All fit in one window, which is as far as sentence-transformers reads.
TEXTS = [" ".join(random.Random(n).choices(WORDS, k=n)) for n in (*range(1, 60, 2), 90, 120)]
FILLER = "We hope that this message finds you well and thank you for your patience. "


@pytest.fixture(scope="module")
def identity():
    return identify_model(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def encoder(identity):
    return load_encoder(identity)


def test_the_default_model_runs_exported_and_agrees_with_sentence_transformers(encoder):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(DEFAULT_MODEL, device="cpu").encode(TEXTS)
    embedded = encoder.encode(TEXTS)
    assert isinstance(encoder.model, FastModel)
    assert embedded.vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(embedded.vectors, axis=1), 1)
    assert (embedded.vectors * expected).sum(axis=1).min() >= 0.999
    assert not embedded.truncated.any()


def test_neither_companions_nor_other_threads_change_a_vector(encoder):
    together = encoder.encode(TEXTS).vectors
    with ThreadPoolExecutor(4) as threads:
        alone = threads.map(lambda text: encoder.encode([text]).vectors[0], TEXTS)
        backwards = threads.map(lambda _: encoder.encode(TEXTS[::-1]).vectors[::-1], range(2))
        for vectors in (np.array(list(alone)), *backwards):
            assert (vectors * together).sum(axis=1).min() > 0.9999


def test_no_texts_give_no_vectors(encoder):
    assert encoder.encode([]).vectors.shape == (0, 384)


def test_a_subject_that_comes_after_the_first_window_is_read(encoder):
    subjects = ["My credit card was stolen. ", "The printer is jammed. "]
    embedded = encoder.encode(subjects + [FILLER * 20 + subject * 20 for subject in subjects])
    similarity = embedded.vectors[2:] @ embedded.vectors[:2].T
    assert (np.diag(similarity) > np.diag(similarity[::-1]) + 0.1).all()
    assert not embedded.truncated.any()


def test_text_past_the_cap_is_not_read_and_is_reported(encoder):
    embedded = encoder.encode([FILLER * 80, "hello", FILLER * 80 + "printer " * 500_000])
    assert embedded.truncated.tolist() == [True, False, True]
    assert np.allclose(embedded.vectors[0], embedded.vectors[2], atol=1e-6)


@pytest.mark.parametrize("text", ["x" * 1_000_000, "東京" * 100_000, "." * 50_000])
def test_huge_texts_without_spaces_are_cut_too(encoder, text):
    embedded = encoder.encode([text])
    assert embedded.truncated[0]
    assert np.isfinite(embedded.vectors).all()


def test_the_cap_belongs_to_the_version_and_to_the_cache_key(identity):
    shorter = replace(identity, max_tokens=256)
    assert load_encoder(shorter).encode([FILLER * 30]).truncated[0]
    assert shorter.key != identity.key


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=400))
def test_windows_fit_and_hold_every_word_once(encoder, words):
    splitter = replace(encoder.model.splitter, room=60)
    (windows,) = splitter.split([" ".join(words)], 6000)
    assert "".join(windows.texts).replace(" ", "") == "".join(words)
    sizes = [len(splitter.tokenizer.encode(w, add_special_tokens=False)) for w in windows.texts]
    assert max(sizes) <= 60


@given(st.lists(st.integers(0, 600)), st.integers(1, 8))
def test_batches_hold_each_text_once_within_the_budget(lengths, lanes):
    plan = plan_batches(lengths, lanes)
    assert sorted(row for rows in plan for row in rows) == list(range(len(lengths)))
    for rows in plan:
        assert len({lengths[row] for row in rows}) == 1
        assert sum(lengths[row] for row in rows[1:]) <= BATCH_TOKENS


def test_short_texts_give_each_lane_one_equal_batch():
    lengths = [12] * 10
    tokens = [sum(lengths[row] for row in rows) for rows in plan_batches(lengths, 2)]
    assert tokens == [60, 60]


def test_short_texts_are_not_padded_to_the_length_of_a_long_one():
    assert plan_batches([10, 40, 10, 10], 1) == [[1], [0, 2, 3]]


@pytest.mark.parametrize(("asked", "cores"), [("2", 2), ("64", 6), ("0", 6), ("4,2", 6)])
def test_fewer_cores_can_be_asked_for_but_not_more(monkeypatch, asked, cores):
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert usable_cores() == cores
