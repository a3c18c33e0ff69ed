import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.routing.library.words import WordEncoder
from topictree.routing.corpus.gather import gather
from topictree.routing.corpus.memory import DocumentTable, EarlierEmbeddings
from topictree.routing.embedding.encoder import identify_model
from topictree.routing.text.pipeline import TextPipeline

TEXTS = st.lists(st.sampled_from(["refund", "<b>refund</b>", "late parcel", "oven", "<p></p>", ""]))


@given(TEXTS, TEXTS)
def test_each_distinct_text_is_embedded_once_and_a_cache_changes_no_vector(earlier, later):
    pipeline = TextPipeline(model=identify_model(WordEncoder()))
    earlier, later = ["roses", *earlier], [*later, "roses"]
    first = gather(DocumentTable.of(earlier), pipeline, 24)
    cache = EarlierEmbeddings(first.inputs, first.corpus.vectors)
    documents = DocumentTable.of(later, labels=range(len(later)))
    cached, uncached = gather(documents, pipeline, 24, cache), gather(documents, pipeline, 24)

    kept = {row: pipeline.clean(text) for row, text in enumerate(later) if pipeline.clean(text)}
    assert uncached.embedded == len(set(kept.values()))
    assert cached.embedded == len(set(kept.values()) - set(map(pipeline.clean, earlier)))
    assert np.array_equal(cached.corpus.vectors, uncached.corpus.vectors)
    assert cached.corpus.texts(range(len(kept))) == list(kept.values())
    assert list(cached.corpus.labels) == [(str(row),) for row in kept]


def test_a_repeat_gives_its_label_and_a_blank_one_takes_none_away():
    first = DocumentTable.of(["a", "b", "a", "a"], labels=["old", "kept", "new", None]).distinct()
    assert first.labels() == [("new",), ("kept",)]
    second = first.overlaid(DocumentTable.of(["c", "b", "a"], labels=[None, None, ["x", "y"]]))
    assert second.raw_texts == ["a", "b", "c"]
    assert second.labels() == [("x", "y"), ("kept",), ()]


@pytest.mark.parametrize(("room", "times"), [(6, 1), (5, 2)])
def test_a_text_is_cleaned_again_only_if_it_changed_and_there_is_no_room(monkeypatch, room, times):
    monkeypatch.setattr("topictree.routing.corpus.cleaned.KEPT_CHARACTERS", room)
    cleaned, clean = [], TextPipeline.clean
    monkeypatch.setattr(TextPipeline, "clean", lambda *a: cleaned.append(a[1]) or clean(*a))
    documents = DocumentTable.of(["late parcel", "<p>refund</p>"], vectors=np.eye(2))
    corpus = gather(documents, TextPipeline(), 2).corpus
    assert corpus.texts([0, 1]) == corpus.texts([0, 1]) == ["late parcel", "refund"]
    assert cleaned == ["late parcel", *["<p>refund</p>"] * times]
