import json
from dataclasses import replace

import numpy as np
import pytest

from tests.routing.builder.test_labels import Guided, labels_of
from tests.routing.retraining.subjects import Retrained, corpus_of, documents, without, word
from topictree.routing.edits.commands import Move, Pin, Rename
from topictree.routing.retraining.erasure import Erased, Remaining, forget, unquoted
from topictree.routing.router.walk import Walker
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.serialization import settings_of
from topictree.routing.tree.terms import Terms
from topictree.routing.vectors.geometry import similarities


def erase(tree, ids, *, vectors_kept=True, texts_kept=True):
    leaves = dict(zip(tree.held, tree.fitted.filing.leaves.tolist(), strict=True))

    def remaining(leaf):
        left = [item for id_, item in tree.held.items() if leaves[id_] == leaf and id_ not in ids]
        vectors = np.array([vector for vector, _ in left]) if vectors_kept else None
        return Remaining(len(left), [text for _, text in left], lambda: vectors)

    erased = [Erased(id_, tree.held[id_][1] if texts_kept else "", leaves[id_]) for id_ in ids]
    return forget(tree.fitted, erased, remaining)


def closest_trace(fitted, vector):
    """The highest cosine between a document and any centroid or anchor that is stored."""
    point = fitted.centroids.space.project(vector[None])
    means = [
        rows[:, : point.shape[1]] for rows in (fitted.baselines.anchors, fitted.baselines.latest)
    ]
    return similarities(point, np.vstack([fitted.centroids.points, *means])).max()


def words_of(fitted):
    return " ".join(" ".join((t.name, *t.keywords)) for t in fitted.outline.topics)


def test_erasing_one_of_many_changes_no_topic_and_no_weight(tree):
    erased = erase(tree, ["0/0/0"])
    assert (erased.outline, erased.digest) == (tree.outline, tree.fitted.digest)


def test_a_label_that_drew_nothing_forgets_the_document_that_bore_it():
    held = documents(range(4))
    held |= {f"0/1/{number}": held["0/0/0"] for number in range(5)}
    labels = labels_of(held) | {"0/0/0": ("Stray",)}
    tree = Guided.of(held, labels)
    assert closest_trace(tree.fitted, held["0/0/0"][0]) > 0.999
    leaves = tree.fitted.filing.leaves
    erased = [Erased("0/0/0", "", int(leaves[0]), ("stray",))]
    left = forget(tree.fitted, erased, lambda n: Remaining((leaves == n).sum(), [], lambda: None))
    assert closest_trace(left, held["0/0/0"][0]) < 0.95


@pytest.mark.parametrize(
    ("example", "stays"),
    [
        ("Refund  please", False),
        ("my card ending 1234 was", False),
        ("Hello. My card ending 1234 was stolen today Thanks", False),
        ("my card", True),
        ("a refund please now", True),
    ],
)
def test_an_example_goes_if_it_quotes_an_erased_text(example, stays):
    texts = ["refund please", "My card ending 1234\nwas stolen today", ""]
    assert unquoted([example], texts) == (example,) * stays


def test_a_word_loses_its_weight_once_too_few_texts_hold_it():
    held = documents(range(4))
    secret = ["0/0/0", "0/0/1", "0/0/2", "0/0/3"]
    held |= {id_: (held[id_][0], f"{held[id_][1]} Quaxby") for id_ in secret}
    tree = Retrained.of(held)
    [word] = Terms.of(["quaxby"]).hashes
    tree.fitted = erase(tree, secret[:1])
    assert word in tree.fitted.scorer.terms
    assert word not in erase(tree, secret[1:2]).scorer.terms


def test_an_erased_pin_leaves_neither_its_vector_nor_its_id(tree):
    tree.edit(Pin("0/0/0", tree.leaf(5)))
    tree.edit(Pin("1/0/0", tree.leaf(5)))
    vector, fitted = tree.held["0/0/0"][0], erase(tree, ["0/0/0"])
    assert closest_trace(tree.fitted, vector) > 0.99
    assert closest_trace(fitted, vector) < 0.95
    assert "0/0/0" not in json.dumps(settings_of(fitted))
    assert fitted.curation.corrections == {"1/0/0": tree.leaf(5)}


def test_a_leaf_of_one_text_loses_its_centroid_with_the_last_copy():
    held = documents([0], each=1) | documents([4], each=1) | documents([8], each=1)
    tree = Retrained.of(held | {"0/copy/0": held["0/0/0"]}, topics=3)
    vector, fitted = held["0/0/0"][0], erase(tree, ["0/0/0", "0/copy/0"])
    assert closest_trace(tree.fitted, vector) > 0.99
    assert closest_trace(fitted, vector) < 0.5
    others = corpus_of(without(held, 0)).vectors
    leaves = Walker(fitted).walk(others).leaves
    assert [fitted.outline.leaves[number].id for number in leaves] == tree.route(others)


def test_a_leaf_that_loses_most_documents_is_made_again_from_the_rest(tree):
    fitted = erase(tree, [f"0/0/{number}" for number in range(30)])
    number = tree.outline.spans[tree.leaf(0)].start
    survivors = np.stack([tree.held[f"0/0/{n}"][0] for n in range(30, 40)])
    mean = fitted.centroids.space.project(survivors).mean(axis=0, keepdims=True)
    assert similarities(mean, fitted.centroids.points)[0, number] > 0.999


def test_the_words_of_an_erased_subject_go_from_every_level_but_not_from_a_given_name(tree):
    tree.edit(Rename(tree.leaf(1), "Mine"))
    for texts_kept in (True, False):
        ids = [*documents([0, 1])]
        fitted = erase(tree, ids, vectors_kept=False, texts_kept=texts_kept)
        assert word(0) in words_of(tree.fitted)
        assert word(0) not in words_of(fitted)
        assert word(2) in words_of(fitted)
        assert fitted.outline.by_id[tree.leaf(1)].name == "Mine"
        assert all(topic.name for topic in fitted.outline.topics)


def test_a_version_that_has_forgotten_can_be_rebuilt(tree):
    leaf = tree.leaf(0)
    tree.fitted = erase(tree, [*documents([0])])
    assert [(c.kind, c.topic) for c in tree.retrain(without(tree.held, 0))] == [("retired", leaf)]


def test_the_next_rebuild_retires_a_leaf_that_erasure_all_but_emptied(tree):
    leaf, ids = tree.leaf(3), [f"3/0/{number}" for number in range(1, 40)]
    tree.fitted = erase(tree, ids)
    lineage = tree.retrain({id_: item for id_, item in tree.held.items() if id_ not in ids})
    assert [(change.kind, change.topic) for change in lineage] == [("retired", leaf)]


@pytest.mark.parametrize("moved", [False, True])
def test_a_lost_text_takes_with_it_the_words_that_only_its_group_had(tree, moved):
    group = tree.outline.by_id[tree.parent(0)]
    name = f"{word(1)} & {word(3)}"
    marked = replace(group, name=f"okonkwo, {name}", keywords=("okonkwo", word(2)))
    outline = Outline(tuple(marked if t is group else t for t in tree.outline.topics))
    tree.fitted = replace(tree.fitted, outline=outline)
    if moved:
        tree.edit(Move(tree.leaf(0), None))
    left = erase(tree, ["0/0/0"], texts_kept=False).outline.by_id[group.id]
    assert (left.name, left.keywords) == (name, (word(2),))


def test_an_example_goes_though_cleaning_took_the_middle_out_of_its_text(tree):
    raw = "Dear team, where is my parcel? Regards, Ada Quill, of the old mill. PS: it was blue"
    quoting = replace(tree.outline.topics[0], examples=(raw, "another"))
    fitted = replace(tree.fitted, outline=Outline((quoting, *tree.outline.topics[1:])))
    erased = [Erased("mail", "where is my parcel? it was blue", -1, raw=raw)]
    left = forget(fitted, erased, lambda _: Remaining(40, [], lambda: None))
    assert left.outline.topics[0].examples == ("another",)
