import pickle
from dataclasses import replace

import numpy as np
import pytest

from tests.routing.table.subjects import SUBJECTS, make_texts
from topictree import TopicTree
from topictree.routing.builder.table import table_notice
from topictree.routing.errors import InvalidInput
from topictree.routing.library.validation import Malformed, check_tree
from topictree.routing.retraining.erasure import Erased, Remaining, forget
from topictree.routing.router.router import Router
from topictree.routing.table.handoff import short_hashes

WITH_TABLE = pytest.mark.parametrize("effort", ["low", "auto"])


def fitted(tree):
    return tree._snapshot.tree


def leaves(tree, texts):
    return np.array([result.path[-1].id for result in tree.route(texts, force=True)])


def readers(tree, texts):
    return np.array([result.read_by for result in tree.route(texts)])


def test_the_effort_says_who_reads(trees, unseen):
    assert set(readers(trees["high"], unseen)) == {"model"}
    assert set(readers(trees["low"], unseen)) == {"table"}
    assert 0.5 < np.mean(readers(trees["auto"], unseen) == "table") < 1


def test_an_unknown_effort_is_refused(model, texts):
    with pytest.raises(InvalidInput, match="effort"):
        TopicTree.from_texts(texts, model=model, effort="medium")


def test_auto_answers_as_the_model_would_and_as_often_as_it_said(trees, unseen):
    auto, high = trees["auto"].route(unseen, force=True), trees["high"].route(unseen, force=True)
    pairs = list(zip(auto, high, strict=True))
    assert np.mean([a.path[-1].id == b.path[-1].id for a, b in pairs]) >= 0.98
    assert np.mean([a.status == b.status for a, b in pairs]) >= 0.97
    assert abs(np.mean([a.typicality - b.typicality for a, b in pairs])) < 0.05
    assert abs(np.mean([a.path[-1].confidence - b.path[-1].confidence for a, b in pairs])) < 0.02
    handoff = fitted(trees["auto"]).handoff
    assert np.mean([a.read_by == "table" for a in auto]) == pytest.approx(handoff.share, abs=0.1)
    assert f"{handoff.share:.0%}" in table_notice(fitted(trees["auto"]))


def test_the_model_reads_only_what_the_table_leaves(trees, model, unseen):
    model.read.clear()
    by_model = readers(trees["auto"], unseen) == "model"
    assert set(model.read) & set(unseen) == set(np.array(unseen)[by_model])
    model.read.clear()
    trees["low"].route(unseen, explain=True)
    assert not model.read


def test_unknown_words_go_to_the_model_and_stay_out_of_scope(trees):
    foreign = make_texts(50, seed=2, subjects=("opera", "plumbing"))[0]
    foreign = [" ".join(w for w in text.split() if "any" not in w) or "opera" for text in foreign]
    assert trees["auto"].route(foreign) == trees["high"].route(foreign)
    assert np.mean([r.status == "out_of_scope" for r in trees["low"].route(foreign)]) > 0.8


@WITH_TABLE
def test_the_corpus_routes_where_it_is_filed(trees, texts, effort):
    assert leaves(trees[effort], texts).tolist() == [path[-1].id for path in trees[effort].paths]


def test_in_a_large_corpus_the_documents_that_are_checked_are_those_at_risk(
    trees, model, texts, monkeypatch
):
    monkeypatch.setattr("topictree.routing.builder.table.CHECKED", len(texts) // 3)
    tree = TopicTree.from_texts(texts, model=model, topics=len(SUBJECTS))
    checked, every = (fitted(each).handoff.exceptions for each in (tree, trees["auto"]))
    assert set(checked) <= set(every) and len(checked) >= 0.9 * len(every) > 0


@WITH_TABLE
def test_a_result_does_not_depend_on_its_batch(trees, unseen, effort):
    tree, some = trees[effort], [*unseen[:60], "", " ".join(unseen), "?", None]
    together = tree.route(some)
    assert together == [tree.route([text])[0] for text in some]
    assert together[61].truncated
    assert [replace(r, explanation=None) for r in tree.route(some, explain=True)] == together


def test_routing_without_the_model_gives_the_same_answers_or_none(trees, unseen):
    router = Router(fitted(trees["auto"]))
    expected = [result if result.read_by == "table" else None for result in router.route(unseen)]
    assert router.route_without_model(unseen) == expected


@WITH_TABLE
def test_a_saved_or_pickled_tree_routes_alike(trees, unseen, effort, tmp_path):
    trees[effort].save(tmp_path / "a.topictree")
    expected = trees[effort].route(unseen)
    assert TopicTree.load(tmp_path / "a.topictree").route(unseen) == expected
    assert pickle.loads(pickle.dumps(fitted(trees[effort]))).pipeline.table.holders.any()


def test_a_file_with_a_broken_table_is_refused(trees):
    tree = fitted(trees["auto"])
    table = tree.pipeline.table
    for broken in (
        replace(table, tokenizer=np.frombuffer(b"not a tokenizer", np.uint8)),
        replace(table, fitted=replace(table.fitted, keys=table.fitted.keys[::-1])),
        replace(table, fitted=replace(table.fitted, directions=table.fitted.directions[:, 1:])),
    ):
        with pytest.raises(Malformed, match="table"):
            check_tree(replace(tree, pipeline=tree.pipeline.with_table(broken)))


@WITH_TABLE
def test_edits_keep_the_table_and_a_pinned_document_stays_put(trees, texts, unseen, effort):
    tree = trees[effort]
    text = texts[np.flatnonzero(readers(tree, texts) == "table")[0]]
    other = next(leaf for leaf in tree.leaves if leaf.id != leaves(tree, [text])[0])
    pinned = tree.pin(text, other)
    assert leaves(pinned, [text])[0] == other.id
    edited = pinned.split(other).merge([leaf for leaf in pinned.leaves if leaf.id != other.id][:2])
    assert fitted(edited).pipeline.table is fitted(tree).pipeline.table
    assert leaves(edited, texts).tolist() == [path[-1].id for path in edited.paths]
    assert np.mean(readers(edited, unseen) == "table") > 0.4


@WITH_TABLE
def test_a_rebuild_fits_again_only_when_the_corpus_has_changed_enough(trees, unseen, effort):
    tree = trees[effort]
    grown = tree.update(unseen[:100], approve=True)
    assert fitted(grown).pipeline.table is fitted(tree).pipeline.table
    assert leaves(grown, unseen[:100]).tolist() == [path[-1].id for path in grown.paths[-100:]]
    novel = make_texts(330, seed=3, subjects=("opera",))[0]
    changed = tree.update(novel[:300], approve=True)
    assert fitted(changed).pipeline.table is not fitted(tree).pipeline.table
    assert np.mean(readers(changed, novel[300:]) == "table") > 0.3
    assert not set(leaves(changed, novel[300:])) <= {leaf.id for leaf in tree.leaves}


def test_the_effort_can_be_changed_and_is_remembered(trees, unseen):
    high = trees["low"].update(effort="high", approve=True).update(unseen[:5], approve=True)
    assert set(readers(high, unseen)) == {"model"}
    assert set(readers(high.update(effort="low", approve=True), unseen)) == {"table"}


def test_with_low_effort_the_model_reads_a_bounded_sample(model, texts, unseen, trees, monkeypatch):
    from sklearn.metrics import adjusted_rand_score

    monkeypatch.setattr("topictree.routing.corpus.low_effort.SAMPLE_TEXTS", 700)
    model.read.clear()
    tree = TopicTree.from_texts(texts, model=model, topics=len(SUBJECTS), effort="low")
    assert len(set(model.read) & set(texts)) == 700
    assert adjusted_rand_score(leaves(tree, unseen), leaves(trees["high"], unseen)) > 0.8


@WITH_TABLE
def test_supplied_vectors_with_their_model_get_a_table_and_are_left_alone(model, texts, effort):
    vectors = model.encode(texts).astype(np.float32)
    vectors.flags.writeable = False
    tree = TopicTree.from_vectors(vectors, texts, model=model, topics=6, effort=effort)
    assert "table" in readers(tree, texts[:20])
    assert tree.route(vectors[:1])[0].read_by == "model"


def test_without_enough_texts_there_is_no_table_and_the_build_says_so(model, texts):
    small = TopicTree.from_texts(texts[:100], model=model, effort="low")
    assert set(readers(small, texts[:5])) == {"model"}
    for tree in (small, TopicTree.from_vectors(model.encode(texts[:600]), effort="low")):
        assert "has none" in table_notice(fitted(tree))


@WITH_TABLE
def test_no_weight_is_kept_for_a_word_that_few_texts_hold(model, texts, effort):
    secrets = [f"{text} zebra" for text in texts[:6]]
    corpus = [*texts, *secrets, *(f"{text} okapi" for text in texts[:2])]
    tree = fitted(TopicTree.from_texts(corpus, model=model, topics=6, effort=effort))

    def knows(tree, word):
        return tree.pipeline.table.predict([word]).unknown_tokens[0] == 0

    assert knows(tree, "zebra") and not knows(tree, "okapi")
    marked = replace(tree.handoff, exceptions=np.sort(short_hashes(secrets[:4])))
    erased = [Erased(str(number), text, -1) for number, text in enumerate(secrets[:4])]
    after = forget(replace(tree, handoff=marked), erased, lambda _: Remaining(250, texts, list))
    assert not knows(after, "zebra") and knows(after, "carda")
    assert not len(after.handoff.exceptions)
