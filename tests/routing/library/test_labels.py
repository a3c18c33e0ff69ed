import pickle

import pytest

from tests.routing.library.words import WordEncoder, texts_on
from tests.service.samples import subject_batch
from topictree import Conflict, Held, InvalidInput, NotFound, TopicClassifier, TopicTree, evaluate

NAMES = ["Billing", "Login", "Delivery", "Hardware"]
TEXTS = texts_on(range(4))
# Every third document of the first three subjects.
LABELS = [NAMES[row // 30] if row % 3 == 0 and row < 90 else None for row in range(120)]
TAXONOMY = [
    {"name": "Money", "children": [{"name": "Billing", "examples": ["invoice refund"]}]},
    {"name": "Login", "description": "password account lockout"},
]


@pytest.fixture(scope="module")
def tree():
    return TopicTree.from_texts(TEXTS, ids=range(120), labels=LABELS, model=WordEncoder())


def label_of(tree, subject):
    return tree.route(texts_on([subject], 1, seed=9))[0].label


def own_topics(tree):
    return {(topic.id, topic.parent, topic.name) for topic in tree.topics if topic.labelled}


def test_labels_become_topics_and_an_unlabelled_subject_is_discovered(tree):
    assert [label_of(tree, n) for n in range(4)] == [("Billing",), ("Login",), ("Delivery",), ()]
    assert (tree.label_summary.accuracy, tree.label_summary.held_out) == (1, 30)


@pytest.mark.parametrize("fresh", [False, True])
def test_the_users_topics_outlast_a_rebuild(tree, fresh):
    edited = tree.rename("Login", "Access").correct(ids=[90, 91], labels=["Hardware"] * 2)
    updated = edited.update(texts_on(range(4), 10, seed=1), fresh=fresh)
    assert own_topics(updated) == own_topics(edited)
    assert [label_of(updated, n) for n in (1, 3)] == [("Access",), ("Hardware",)]


def test_a_taxonomy_guides_a_build_and_comes_back_out():
    tree = TopicTree.from_texts(TEXTS, taxonomy=TAXONOMY, model=WordEncoder())
    assert [label_of(tree, n) for n in (0, 1)] == [("Money", "Billing"), ("Login",)]
    assert sorted(tree.taxonomy, key=str) == sorted(TAXONOMY, key=str)
    assert tree.update(taxonomy=tree.taxonomy)._snapshot.tree is tree._snapshot.tree
    more = tree.update(taxonomy=[{"name": "Post", "examples": ["parcel courier"]}], approve=True)
    assert label_of(more, 2) == ("Post",) and own_topics(more) > own_topics(tree)


def test_a_classifier_with_only_a_taxonomy_predicts_its_labels():
    model = TopicClassifier(taxonomy=TAXONOMY, discover=False, model=WordEncoder()).fit(TEXTS[:60])
    assert model.predict(texts_on([0, 1], 1, seed=9)).tolist() == ["Money > Billing", "Login"]


def test_a_target_that_too_few_labels_support_says_how_many_are_needed(tree):
    with pytest.warns(UserWarning, match="60 are needed, and 30"):
        aiming = tree.update(precision=0.95)
    assert aiming.update(precision=0).label_summary.precision is None


def test_corrections_find_documents_by_id_or_text_and_add_new_ones(tree):
    new = texts_on([3], 1, seed=5)[0]
    corrected = tree.correct(
        [None, TEXTS[91], new, TEXTS[0]], ["Gear", " gear", "Gear", None], ids=[90, None, "n", 0]
    )
    report = corrected.correction
    assert (report.corrected, report.added) == (3, 1)
    assert [topic.name for topic in report.topics_made] == ["Gear"]
    assert report.accuracy_before == pytest.approx(30 / 33)
    assert (report.accuracy_after, report.held_out) == (1, 33)
    assert label_of(corrected, 3) == ("Gear",) and label_of(tree, 3) == ()
    assert corrected.ids[-1] == "n" and len(corrected.paths) == 121
    assert corrected.correct(ids=[90], labels=["GEAR"]).correction.corrected == 0


def test_a_corrected_document_goes_where_it_was_put_until_that_is_taken_back(tree, tmp_path):
    corrected = tree.correct(ids=[1], labels=[tree.topic("Login").id])
    corrected.save(tmp_path / "t.tree", with_text=True)
    loaded = TopicTree.load(tmp_path / "t.tree", model=WordEncoder())
    for each in (corrected, loaded.update(fresh=True), pickle.loads(pickle.dumps(corrected))):
        assert each.route([TEXTS[1]])[0].label == ("Login",)
    assert corrected.unpin(1).update(fresh=True).route([TEXTS[1]])[0].label == ("Billing",)


def test_corrections_guide_a_tree_that_had_no_labels():
    batch = subject_batch()
    plain = TopicTree.from_vectors(batch.vectors, ids=batch.ids)
    guided = plain.correct(ids=["d0-1", "d0-2", "d1-1"], labels=["A", "A", "B"])
    assert [r.label for r in guided.route(batch.vectors[[9, 39]])] == [("A",), ("B",)]
    assert guided.correction.accuracy_before is None


def test_corrections_that_carry_other_documents_away_are_held(tree):
    swapped = {"Billing": "Login", "Login": "Billing"}
    rows = [row for row, label in enumerate(LABELS) if label in swapped]
    with pytest.raises(Held) as held:
        tree.correct(ids=rows, labels=[swapped[LABELS[row]] for row in rows])
    assert label_of(held.value.tree, 0) == ("Login",)


@pytest.mark.parametrize(
    ("given", "error", "sentence"),
    [
        ({"ids": [1, "x"], "labels": ["A", "A"]}, NotFound, "index 1 has no text.*'x'"),
        ({"ids": [1], "labels": [None]}, InvalidInput, "every label is blank"),
        ({"texts": ["<p></p>"], "labels": ["A"]}, InvalidInput, "index 0 has only markup"),
        ({"ids": [1, 2], "labels": [["A", "C"], ["B", "C"]]}, InvalidInput, "two parents"),
    ],
)
def test_bad_corrections_are_refused_by_their_place(tree, given, error, sentence):
    with pytest.raises(error, match=sentence):
        tree.correct(**given)


def test_a_created_topic_draws_documents_like_its_examples(tree):
    made = tree.create("Travel", examples=["flight luggage boarding"])
    assert made.route(["airport luggage"], force=True)[0].label == ("Travel",)
    assert made.topic(tree.create("Cards", parent="Billing").topic("Cards").parent).labelled


def test_review_asks_first_about_a_subject_with_no_label(tree):
    first = tree.review(3)[0]
    assert first.reason == "unlabelled" and int(first.id) >= 90
    assert first.text == TEXTS[int(first.id)] and first.suggested[0].label == ()


def test_review_finds_a_label_that_looks_wrong():
    labels = ["Login", *(NAMES[row // 30] for row in range(1, 120))]
    tree = TopicTree.from_texts(TEXTS, ids=range(120), labels=labels, model=WordEncoder())
    (item,) = tree.review()
    assert (item.id, item.reason, item.label) == ("0", "looks_wrong", ("Login",))
    assert item.suggested[0].label == ("Billing",)
    (confusion,) = tree.cross_validate().confusions
    assert vars(confusion) == {"label": ("Login",), "answer": ("Billing",), "documents": 1}


def test_labels_are_scored_under_the_names_that_their_topics_have_now(tree):
    edited = tree.rename("Billing", "Money").merge("Login", "Delivery")
    texts, labels = texts_on(range(4), 2, seed=9), [" billing", "MONEY", "Login", "Login"]
    labels += ["Delivery", None, "Hardware", "Hardware"]
    scores = edited.evaluate(texts, labels)
    assert scores.accuracy == pytest.approx(5 / 7)
    assert [(each.label, each.documents, each.recall) for each in scores.labels] == [
        (("Login",), 3, 1),
        (("Hardware",), 2, 0),
        (("Money",), 2, 1),
    ]
    assert (scores.routed, scores.routed_precision) == (pytest.approx(5 / 7), 1)
    assert evaluate(tree.route(texts[:2], force=True), ["billing", "Login"]).accuracy == 0.5


def test_a_tree_with_no_labels_has_no_label_scores():
    plain = TopicTree.from_texts(TEXTS, model=WordEncoder())
    assert plain.evaluate(TEXTS, LABELS).accuracy is None and plain.label_summary is None
    with pytest.raises(Conflict, match="no labels"):
        plain.cross_validate()
