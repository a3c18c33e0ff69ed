"""Guided trees, on made-up subjects. The label of subject n is "Queue n"."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.routing.retraining.subjects import (
    Retrained,
    around,
    corpus_of,
    direction,
    documents,
    without,
)
from topictree.routing.builder.build import build
from topictree.routing.builder.labels.examples import Examples, Said
from topictree.routing.builder.labels.review import held_out_answers, review
from topictree.routing.builder.labels.topics import known_topics
from topictree.routing.builder.scorer.cross_validation import confidence_bar
from topictree.routing.edits.apply import apply_edit
from topictree.routing.edits.commands import Correct, Create, Lock, Merge, Move, Pin, Rename, Split
from topictree.routing.errors import Conflict, InvalidInput
from topictree.routing.retraining.rebuild import rebuild
from topictree.routing.router.router import Router
from topictree.routing.router.walk import Walker
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.calibration import labels_needed
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import Category
from topictree.routing.tree.options import BuildOptions
from topictree.routing.vectors.geometry import unit

HELD = documents(range(12))


def queue(subject):
    return (f"Queue {subject}",)


def labels_of(held, label=queue, each=10, subjects=range(100)):
    parts = {id_: tuple(map(int, id_.split("/"))) for id_ in held}
    return {id_: label(s) for id_, (s, _, n) in parts.items() if n < each and s in subjects}


def embed(phrases):
    """A phrase means the subject whose number it ends in."""
    return np.stack([around(direction(int(p.split()[-1])), 1, len(p))[0] for p in phrases])


@dataclass
class Guided(Retrained):
    labels: dict = None

    @classmethod
    def of(cls, held, labels, taxonomy=(), **options):
        tree = cls(held, None, set(), labels=labels)
        corpus = replace(tree.corpus(held), taxonomy=taxonomy)
        tree.fitted = build(corpus, BuildOptions(**options), TextPipeline())
        tree.taken = set(tree.outline.by_id)
        tree.check()
        return tree

    def corpus(self, held):
        labels = [self.labels.get(id_, ()) for id_ in held]
        return replace(corpus_of(held), labels=labels, embed_phrases=embed_any)

    def revise(self, held, options=None, **how):
        leaves = self.leaves_of(held)
        return rebuild(self.corpus(held), self.fitted, leaves, options, taken=self.taken, **how)

    def edit(self, edit):
        revision, logged = apply_edit(self.fitted, edit, self.corpus(self.held), taken=self.taken)
        self.publish(self.held, revision)
        return logged

    def label(self, subject):
        return self.outline.labels[self.leaf(subject)]

    def named(self, name):
        return next(topic.id for topic in self.outline.topics if topic.name == name)

    def places(self):
        return {t.id: (t.name, t.parent) for t in self.outline.topics if t.labelled}


def embed_any(phrases):
    """The builder also embeds candidate names, which end in no number."""
    return embed([p if p.split()[-1].isdigit() else f"{p} 99" for p in phrases])


@pytest.mark.parametrize("each", [1, 5, 40])
def test_each_subject_gets_its_label(each):
    tree = Guided.of(HELD, labels_of(HELD, each=each))
    assert [tree.label(subject) for subject in range(12)] == list(map(queue, range(12)))


def test_a_label_on_several_subjects_has_them_as_subtopics():
    tree = Guided.of(HELD, labels_of(HELD, lambda subject: queue(subject // 4)))
    assert [tree.label(subject) for subject in range(12)] == [queue(s // 4) for s in range(12)]
    assert len({tree.leaf(subject) for subject in range(12)}) == 12


def test_with_no_discovery_the_topics_are_the_labels():
    labels = labels_of(HELD, lambda subject: queue(subject // 4), subjects=range(8))
    tree = Guided.of(HELD, labels, discover=False)
    tree.retrain(HELD | documents([20, 21]))
    assert sorted(topic.name for topic in tree.outline.topics) == ["Queue 0", "Queue 1"]


@pytest.mark.parametrize("labelled", [range(10), range(2)])
def test_subjects_that_no_label_covers_get_topics_of_their_own(labelled):
    tree = Guided.of(HELD, labels_of(HELD, each=20, subjects=labelled))
    expected = [queue(subject) if subject in labelled else () for subject in range(12)]
    assert [tree.label(subject) for subject in range(12)] == expected
    assert len({tree.leaf(subject) for subject in range(12)}) == 12


def test_an_unlabelled_subject_that_shares_a_leaf_with_a_labelled_one_gets_a_topic():
    twin = unit((direction(0) + 0.35 * direction(50))[None])[0]
    held = documents(range(12), each=80) | documents([50], each=80, centre=twin)
    unguided = Guided.of(held, {})
    assert unguided.route(twin[None]) == [unguided.leaf(0)]
    tree = Guided.of(held, labels_of(held, each=16, subjects=range(12)))
    assert [tree.label(subject) for subject in range(12)] == list(map(queue, range(12)))
    assert tree.outline.labels[tree.route(twin[None])[0]] == ()


@pytest.mark.parametrize(("name", "read"), [(queue, True), (lambda s: (f"Code {s + 70}",), False)])
def test_a_rare_labels_name_is_learned_from_only_if_it_describes_its_documents(name, read):
    tree = Guided.of(HELD, labels_of(HELD, name, each=2))
    editor, corpus = Editor.of(tree.fitted), tree.corpus(HELD)
    said = Said.of(editor, corpus, known_topics(editor, corpus.labels))
    names = (Examples.of(editor, corpus, said).rows < 0).sum()
    assert names == 12 if read else names <= 2
    assert [tree.label(subject) for subject in range(12)] == list(map(name, range(12)))


def test_wrong_labels_come_up_in_a_short_review_though_many_regions_have_none():
    held = documents(range(12), each=120)
    labels = labels_of(held, each=6) | {"0/0/0": queue(7), "5/0/0": queue(2)}
    tree = Guided.of(held, labels)
    asked = review(tree.fitted, tree.corpus(held), 6)
    assert [question.reason for question in asked] == ["unlabelled"] * 4 + ["looks_wrong"] * 2
    assert {list(held)[question.row] for question in asked[4:]} == {"0/0/0", "5/0/0"}


def test_a_count_is_of_all_leaves():
    labels = labels_of(HELD, lambda subject: queue(subject // 4), each=20, subjects=range(8))
    for count in (3, 9, 14):
        assert len(Guided.of(HELD, labels, topics=count).outline.leaves) == count
    with pytest.raises(InvalidInput, match="the labels need 2"):
        Guided.of(HELD, labels, topics=1)


def test_coarse_labels_and_other_spellings_find_their_topics():
    labels = labels_of(HELD, lambda subject: (f"Team {subject // 4}", *queue(subject)))
    labels |= {"0/0/20": ("TEAM 0", "queue 0"), "1/0/20": ("Team 0",), "2/0/20": ("Queue 2",)}
    tree = Guided.of(HELD, labels)
    assert len(tree.places()) == 15
    assert tree.label(5) == ("Team 1", "Queue 5")


def test_one_name_under_two_parents_is_refused():
    with pytest.raises(InvalidInput, match="'Other' stands under two parents"):
        Guided.of(HELD, {"0/0/0": ("A", "Other"), "5/0/0": ("B", "Other")})


def test_names_alone_guide_a_build():
    tree = Guided.of(HELD, {}, [Category(queue(subject)) for subject in range(12)])
    assert [tree.label(subject) for subject in range(12)] == list(map(queue, range(12)))


def test_wrong_labels_are_outvoted_and_come_up_for_review():
    wrong = {"0/0/0": queue(7), "3/0/1": queue(9)}
    tree = Guided.of(HELD, labels_of(HELD) | wrong)
    assert [tree.label(subject) for subject in range(12)] == list(map(queue, range(12)))
    corpus = tree.corpus(HELD)
    asked = [q for q in review(tree.fitted, corpus, 40) if q.reason == "looks_wrong"]
    suggested = {corpus.ids[q.row]: q.suggested[0].name for q in asked}
    assert suggested == {"0/0/0": "Queue 0", "3/0/1": "Queue 3"}
    assert sum(given != answer for given, answer, _ in held_out_answers(tree.fitted, corpus)) == 2


def test_review_asks_about_every_subject_and_its_answers_label_the_tree():
    tree = Guided.of(HELD, {})
    leaves, ids = [tree.leaf(subject) for subject in range(12)], list(HELD)
    asked = [ids[question.row] for question in review(tree.fitted, tree.corpus(HELD), 12)]
    subjects = [int(id_.split("/")[0]) for id_ in asked]
    assert sorted(subjects) == list(range(12))
    tree.edit(Correct(asked, [queue(subject // 4) for subject in subjects]))
    assert [tree.label(subject) for subject in range(12)] == [queue(s // 4) for s in range(12)]
    assert [tree.leaf(subject) for subject in range(12)] == leaves


def test_a_correction_of_one_misfit_does_not_relabel_its_leaf():
    tree = Guided.of(HELD, {})
    misfit = list(HELD)[int(tree.fitted.filing.fits[:40].argmin())]
    tree.edit(Correct([misfit], [("Complaints",)]))
    assert tree.outline.labels[tree.leaf_of(misfit)] == ("Complaints",)
    assert [tree.label(subject) for subject in range(12)] == [()] * 12


def test_a_created_topic_draws_its_subject_and_moves_no_other():
    tree = Guided.of(HELD, labels_of(HELD))
    others = corpus_of(documents(range(12), batch=1)).vectors
    before = tree.route(others)
    made = tree.edit(Create("Travel", examples=["flights 30", "a hotel 30"])).id
    assert (tree.leaf(30), tree.route(others)) == (made, before)


def test_labels_lead_to_a_renamed_or_merged_topic():
    tree = Guided.of(HELD, labels_of(HELD))
    tree.edit(Rename(tree.named("Queue 0"), "Refunds"))
    tree.edit(Merge([tree.named("Queue 1")], tree.named("Queue 6")))
    tree.retrain(HELD, fresh=True)
    assert [tree.label(subject) for subject in (0, 1, 6)] == [("Refunds",), queue(6), queue(6)]
    assert len(tree.places()) == 11


def test_a_rebuild_opens_a_new_subject_beside_the_labels():
    tree = Guided.of(HELD, labels_of(HELD))
    others = corpus_of(documents(range(12), batch=1)).vectors
    before = tree.route(others)
    tree.retrain(HELD | documents([40]))
    assert (tree.label(40), tree.route(others)) == ((), before)
    tree.labels["0/0/30"] = queue(0)
    tree.retrain(tree.held | documents([44]))
    tree.edit(Correct(["1/0/30"], [queue(1)]))
    assert tree.label(40) == tree.label(44) == ()


@settings(max_examples=12)
@given(st.data())
def test_the_users_topics_and_corrections_outlast_any_history(data):
    held = documents(range(8), each=25)
    tree = Guided.of(
        held, labels_of(held, lambda s: (f"Team {s // 4}", *queue(s // 2)), 6, range(6))
    )
    for batch in range(1, 4):
        topics = st.sampled_from(list(tree.outline.by_id))
        labels = st.sampled_from([queue(0), queue(2), queue(7), ("Team 0", "Queue 9"), ("Team 1",)])
        edits = (
            st.builds(
                Correct,
                st.lists(st.sampled_from(list(tree.held)), min_size=2, max_size=2),
                st.lists(labels, min_size=2, max_size=2),
            )
            | st.builds(Create, st.just(f"Made {batch}"), topics | st.none())
            | st.builds(Split, topics)
            | st.builds(Move, topics, topics | st.none())
            | st.builds(Merge, st.tuples(topics), topics)
        )
        with suppress(InvalidInput):
            tree.edit(data.draw(edits))
        places, corrected = tree.places(), set(tree.fitted.curation.corrections)
        more = documents(data.draw(st.sets(st.integers(0, 12), max_size=3)), 30, batch)
        tree.retrain(tree.held | more, fresh=data.draw(st.booleans()))
        assert tree.places() == places
        assert set(tree.fitted.curation.corrections) == corrected


@pytest.fixture(scope="module")
def overlapping():
    held, unseen = (documents(range(8), 600, batch, noise=2.6) for batch in (0, 1))
    tree = Guided.of(held, labels_of(held, each=300), precision=0.9, discover=False)
    corpus = corpus_of(unseen)
    results = Router(tree.fitted).route(corpus.vectors, force=True)
    right = [r.label == queue(id_.split("/")[0]) for r, id_ in zip(results, unseen, strict=True)]
    return tree, results, np.array(right)


def test_confidence_in_a_label_is_how_often_it_is_right(overlapping):
    _, results, right = overlapping
    confidences = np.array([result.path[-1].confidence for result in results])
    assert right.mean() < 0.85
    for third in np.array_split(np.argsort(confidences), 3):
        assert confidences[third].mean() == pytest.approx(right[third].mean(), abs=0.06)


def test_routed_results_meet_the_precision_target(overlapping):
    _, results, right = overlapping
    routed = np.array([result.status == "routed" for result in results])
    assert routed.mean() > 0.2
    assert right[routed].mean() == pytest.approx(0.9, abs=0.03)


def test_too_few_labels_set_no_bar_below_the_target():
    sure = np.full(labels_needed(0.95), 0.6)
    assert confidence_bar(sure[1:], sure[1:] > 0, 0.95) == 0.95
    assert confidence_bar(sure, sure > 0, 0.95) == 0


def test_words_decide_where_the_embedding_cannot():
    held = documents([0], each=300)
    held = {
        id_: (v, f"{text} {'urgent' if n % 2 else 'later'}")
        for n, (id_, (v, text)) in enumerate(held.items())
    }
    labels = {id_: (text.split()[-1],) for id_, (_, text) in held.items()}
    tree, vectors = Guided.of(held, labels, discover=False), around(direction(0), 50, 9)
    walker, texts = Walker(tree.fitted), ["this is URGENT!", "later, please"] * 25
    walks = walker.walk(vectors, texts)
    names = np.array([tree.outline.leaves[leaf].name for leaf in walks.leaves])
    assert (names == ["urgent", "later"] * 25).mean() > 0.9
    alone = [walker.walk(vectors[n : n + 1], texts[n : n + 1]).confidences[0] for n in range(50)]
    assert np.array_equal(alone, walks.confidences)


def test_the_order_of_rows_changes_nothing():
    labels = labels_of(HELD, subjects=range(9))
    first, second = (Guided.of(held, labels) for held in (HELD, dict(reversed(HELD.items()))))
    assert (first.outline, first.fitted.digest) == (second.outline, second.fitted.digest)


def test_a_name_takes_its_subject_from_a_taxonomy_that_leaves_out_most():
    tree = Guided.of(HELD, {}, [Category(queue(5))])
    assert [subject for subject in range(12) if tree.label(subject)] == [5]


def test_a_created_topic_takes_over_the_discovered_leaf_that_it_names():
    tree = Guided.of(HELD, {})
    leaves = [tree.leaf(subject) for subject in range(12)]
    made = tree.edit(Create("Refunds", examples=["money back 3"])).id
    assert (tree.path(3), tree.outline.by_id[made].size) == ([made, leaves[3]], 40)
    assert [tree.leaf(subject) for subject in range(12)] == leaves


def test_labels_that_came_before_a_created_topic_are_still_learned():
    tree = Guided.of(HELD, labels_of(HELD))
    tree.labels |= labels_of(HELD, lambda _: queue(1), subjects=[0])
    tree.edit(Create("Travel", examples=["flights 30"]))
    tree.retrain(HELD)
    assert tree.label(0) == queue(1)


@pytest.mark.parametrize("each", [2, 10, 40])
def test_a_label_whose_documents_were_all_relabelled_stays_and_takes_none_of_them(each):
    tree = Guided.of(HELD, labels_of(HELD, each=each))
    emptied = tree.named("Queue 0")
    tree.labels |= labels_of(HELD, lambda _: queue(1), each, subjects=[0])
    for batch in (1, 2):
        tree.retrain(HELD | documents([5], batch=batch))
        vectors = np.stack([vector for vector, _ in documents([0], batch=9).values()])
        assert {tree.outline.labels[leaf] for leaf in tree.route(vectors)} == {queue(1)}
        assert tree.named("Queue 0") == emptied
        tree.labels |= {f"5/{batch}/0": queue(5)}


def test_a_label_may_repeat_its_parents_name():
    tree = Guided.of(HELD, labels_of(HELD, lambda s: ("Other", "Other") if s else queue(s)))
    assert tree.label(3) == ("Other", "Other")


def test_a_few_labels_for_each_class_reach_all_of_a_large_one():
    held = documents(range(4), each=300) | documents(range(8, 40, 4), each=15)
    labels = labels_of(held, each=5, subjects=range(8, 40))
    labels |= {f"{n % 3}/0/{n}": ("Large",) for n in range(5)}
    tree = Guided.of(held, labels)
    assert {tree.label(subject) for subject in range(4)} == {("Large",)}


def teams():
    """Three labels, each with four subjects as its subtopics."""
    return Guided.of(HELD, labels_of(HELD, lambda subject: queue(subject // 4)))


@pytest.mark.parametrize("touch", [lambda leaf: Rename(leaf, "Own"), lambda t: Pin("9/0/30", t)])
def test_a_subtopic_that_a_person_touched_stays_under_its_label_when_clustered_afresh(touch):
    tree = teams()
    path = tree.path(1)
    tree.edit(touch(path[-1]))
    tree.retrain(HELD | documents([2], batch=1), fresh=True)
    assert (tree.path(1), tree.label(1)) == (path, queue(0))


def test_leaving_discovery_out_keeps_locked_subtopics_and_corrections():
    tree = teams()
    path = tree.path(1)
    tree.edit(Lock(path[-1]))
    tree.edit(Pin("9/0/30", tree.leaf(5)))
    tree.retrain(HELD, BuildOptions(discover=False))
    assert set(path) <= tree.outline.by_id.keys()
    assert tree.outline.labels[tree.leaf_of("9/0/30")] == queue(1)


def test_documents_are_filed_again_when_a_move_changes_their_label():
    held = documents(range(4), 60, noise=2.2)
    tree = Guided.of(held, labels_of(held, lambda s: ("Team", *queue(s)), 30), discover=False)
    tree.edit(Correct(["0/0/40"], [("Team",)]))
    tree.edit(Move(tree.leaf_of("0/0/40"), None))
    assert tree.outline.labels[tree.leaf_of("0/0/40")][0] == "Team"
    # Each edit checks that the filing is what routing gives.
    tree.edit(Merge([tree.named("Queue 1")], tree.named("Queue 2")))


def test_a_corrected_document_is_routed_though_no_confidence_meets_the_precision():
    held = documents([0], 400)
    labels = {id_: queue(number % 2) for number, id_ in enumerate(held)}
    tree = Guided.of(held, labels, precision=0.9)
    tree.edit(Correct(["0/0/0"], [queue(1)]))
    corrected, other = Router(tree.fitted).route([held["0/0/0"][0], held["0/0/1"][0]])
    assert (corrected.status, corrected.label, other.status) == ("routed", queue(1), "ambiguous")


def test_a_correction_cannot_take_the_only_document_of_a_discovered_leaf():
    tree = Guided.of(documents([0, 5, 9], 1), {}, topics=3)
    with pytest.raises(Conflict, match="'0/0/0' is all there is"):
        tree.edit(Correct(["0/0/0"], [(tree.leaf(5),)]))


@pytest.mark.parametrize("depth", [0, -1])
def test_a_label_merged_into_another_makes_none_of_its_subtopics_a_label(depth):
    tree = Guided.of(HELD, labels_of(HELD, lambda subject: queue(max(subject, 3))))
    tree.edit(Merge([tree.named("Queue 8")], tree.path(0)[depth]))
    for fresh in (False, True):
        assert [tree.label(subject) for subject in (0, 1, 2, 3, 8)] == [queue(3)] * 5
        tree.retrain(HELD | documents([8], batch=1), fresh=fresh)
    assert (tree.label(8), len(tree.places())) == (queue(3), 8)


def test_a_split_does_not_replace_a_label_at_the_greatest_depth():
    tree = Guided.of(HELD, labels_of(HELD, lambda subject: (*"ABCD", *queue(subject))))
    with pytest.raises(InvalidInput, match="the most is 5"):
        tree.edit(Split(tree.leaf(0)))


@pytest.mark.parametrize("gone", [[3], range(4)])
def test_with_no_model_a_label_outlasts_its_documents(gone, monkeypatch):
    monkeypatch.setattr(f"{__name__}.embed_any", None)
    tree = Guided.of(HELD, labels_of(HELD, each=20, subjects=range(4)))
    places = tree.places()
    tree.retrain(without(HELD, *gone), fresh=True)
    assert (tree.places(), tree.label(9)) == (places, ())
    tree.retrain(HELD)
    assert (tree.places(), tree.label(3)) == (places, queue(3))
    with pytest.raises(InvalidInput, match="no model to read its name"):
        Guided.of(HELD, {}, [Category(queue(0))])


@pytest.mark.parametrize("answer", [("Travel",), queue(0)])
def test_one_answer_to_review_labels_a_subject_that_the_labels_left_out(answer):
    tree = Guided.of(HELD, labels_of(HELD, subjects=range(11)))
    [question] = review(tree.fitted, tree.corpus(HELD), 1)
    tree.edit(Correct([list(HELD)[question.row]], [answer]))
    assert tree.label(11) == answer


@pytest.mark.parametrize(("each", "read"), [(0, False), (10, True)])
def test_the_words_of_paragraphs_are_weighed_only_with_labels(each, read):
    held = {id_: (vector, f"{text} " * 40) for id_, (vector, text) in HELD.items()}
    assert bool(len(Guided.of(held, labels_of(held, each=each)).fitted.scorer.terms)) == read
    assert len(Guided.of(HELD, labels_of(HELD, each=each)).fitted.scorer.terms)


@pytest.mark.parametrize(("count", "likeness"), [(10, 0), (40, 0), (120, 0), (40, 3)])
def test_labelling_a_new_subject_leaves_the_topics_that_it_strayed_into(count, likeness):
    tree = Guided.of(HELD, {})
    before = [tree.path(subject) for subject in range(12)]
    centre = unit((direction(80) + likeness * direction(0))[None])
    new = documents([80], each=count, centre=centre[0])
    tree.held = HELD | new
    tree.edit(Correct(list(new), [queue(80)] * count))
    assert [tree.path(subject) for subject in range(12)] == before
    assert {tree.label(subject) for subject in range(12)} == {()}
    assert tree.outline.labels[tree.route(centre)[0]] == queue(80)
