import copy
import pickle
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest

from tests.routing.library.words import WordEncoder, texts_on
from tests.service.samples import subject_batch
from topictree import Conflict, Held, InvalidInput, NotFound, TopicTree, to_frame

TEXTS = texts_on(range(4))


@pytest.fixture(scope="module")
def tree():
    return TopicTree.from_texts(TEXTS, topics=4, model=WordEncoder())


def leaf_for(tree, subject):
    return tree.topic(tree.route(texts_on([subject], 1, seed=9), force=True)[0].path[-1])


def test_blank_cells_are_empty_documents_in_building_and_routing(tree):
    for dtype in (object, "string", "category"):
        column = pd.Series([None, *TEXTS, np.nan, " "], dtype=dtype)
        built = TopicTree.from_texts(column, topics=4, model=WordEncoder())
        assert built.paths == [(), *tree.paths, (), ()]
        assert built.route(column.to_frame()) == tree.route(["", *TEXTS, "", ""])
    assert [result.status for result in tree.route(pd.Series([np.nan] * 2))] == ["empty"] * 2
    assert tree.route(pd.DataFrame({"text": [np.nan]}))[0].status == "empty"


def test_repeats_are_one_document_unless_they_have_ids():
    texts = [*TEXTS, "café menu", unicodedata.normalize("NFD", " café menu\r\n")]
    merged = TopicTree.from_texts(texts, topics=4, model=WordEncoder())
    apart = TopicTree.from_texts(texts, ids=range(122), topics=4, model=WordEncoder())
    assert [sum(leaf.size for leaf in each.leaves) for each in (merged, apart)] == [121, 122]
    assert len(merged.paths) == 122 and merged.ids[-1] == merged.ids[-2]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"ids": [1] * 120}, "two documents"), ({"ids": [1]}, "1 ids"), ({"labels": "a"}, "string")],
)
def test_columns_that_do_not_fit_are_refused(columns, cause):
    with pytest.raises(InvalidInput, match=cause):
        TopicTree.from_texts(TEXTS, model=WordEncoder(), **columns)


def test_an_edit_gives_a_new_tree_and_topics_are_known_by_id_object_or_name(tree):
    billing = leaf_for(tree, 0)
    renamed = tree.rename(billing, "Billing")
    assert tree.topic(billing.id).name == billing.name != "Billing"
    assert renamed.lock("billing").topic(billing.id).locked
    assert not renamed.lock("Billing").unlock(billing.id).topic("Billing").locked
    with pytest.raises(Conflict, match="has that name already"):
        renamed.rename(leaf_for(tree, 1), "billing\u200b")
    with pytest.raises(InvalidInput, match="can be seen"):
        renamed.rename(leaf_for(tree, 1), "\u200b\u3164")
    with pytest.raises(InvalidInput, match="Several"):
        split = renamed.split(leaf_for(tree, 1))
        split.rename(leaf_for(split, 1), "Billing").lock("Billing")
    with pytest.raises(NotFound):
        tree.lock("Billing")
    with pytest.raises(Conflict, match="locked"):
        renamed.lock("Billing").split("Billing")


def test_merged_split_and_moved_topics_route_and_keep_their_lineage(tree):
    first, second, third = (leaf_for(tree, subject) for subject in range(3))
    merged = tree.merge(first, second)
    assert leaf_for(merged, 1).id == first.id
    assert [topic.id for topic in merged.successors(second)] == [first.id]
    assert tree.merge([first], into=second).topic(second).size == 60
    split = merged.split(first).move(third, first)
    assert leaf_for(split, 0).id != leaf_for(split, 1).id != second.id
    assert {leaf_for(split, subject).parent for subject in range(3)} == {first.id}
    assert [topic.id for topic in split.successors(second)] == [first.id]


def test_a_pinned_text_goes_to_its_topic_until_it_is_unpinned(tree):
    pinned = tree.pin(TEXTS[0], leaf_for(tree, 1))
    assert pinned.paths[0][-1].id == leaf_for(tree, 1).id
    assert pinned.unpin(tree.ids[0]).paths[0][-1].id == leaf_for(tree, 0).id
    with pytest.raises(NotFound):
        tree.pin("never seen", leaf_for(tree, 1))


def test_an_update_embeds_only_what_is_new_and_keeps_ids_and_names():
    encoder = WordEncoder()
    tree = TopicTree.from_texts(texts_on(range(4), 150), topics=4, model=encoder)
    tree, encoder.read = tree.rename(leaf_for(tree, 0), "Billing"), 0
    updated = tree.update([None, *texts_on([4], 60, seed=1)])
    assert 60 <= encoder.read < 600
    assert {leaf.id for leaf in updated.leaves} > {leaf.id for leaf in tree.leaves}
    assert leaf_for(updated, 0).name == "Billing"
    assert updated.ids[:601] == [*tree.ids, None]
    assert updated.paths[-1][-1] == leaf_for(updated, 4)
    assert updated.update().topics == updated.topics


def test_a_known_id_gets_its_new_content():
    batch = subject_batch()
    tree = TopicTree.from_vectors(batch.vectors, batch.texts, ids=batch.ids, topics=4)
    updated = tree.update(batch.texts[-1:], vectors=batch.vectors[-1:], ids=batch.ids[:1])
    assert updated.paths[0][-1].id == tree.paths[-1][-1].id != tree.paths[0][-1].id
    assert sum(leaf.size for leaf in updated.leaves) == 120
    with pytest.raises(InvalidInput, match="no model"):
        tree.update(["a text alone"])
    with pytest.raises(InvalidInput, match="takes 16"):
        tree.update(vectors=np.ones((1, 3)))


def test_a_disruptive_update_is_held_until_it_is_approved(tree):
    other = texts_on(range(4, 8))
    with pytest.raises(Held, match="disrupted") as held:
        tree.update(other, replace=True)
    approved = tree.update(other, replace=True, approve=True)
    assert approved.topics == held.value.tree.topics != tree.topics
    assert pickle.loads(pickle.dumps(held.value)).reasons == held.value.reasons


def test_a_fresh_update_with_another_model_keeps_the_ids(tree):
    updated = tree.update(fresh=True, model=WordEncoder(shift=1))
    assert [leaf_for(updated, n).id for n in range(4)] == [leaf_for(tree, n).id for n in range(4)]


def test_a_tree_loaded_without_text_is_not_shrunk_to_a_few_new_texts(tree, tmp_path):
    tree.save(tmp_path / "t.tree")
    loaded, few = TopicTree.load(tmp_path / "t.tree"), texts_on(range(3), 30, seed=1)
    with pytest.raises(Held, match="without its documents"):
        loaded.update(few)
    with pytest.raises(Conflict, match="without its documents"):
        loaded.split(loaded.leaves[0])
    assert len(loaded.merge(loaded.leaves[:2]).leaves) == 3
    for corpus in (TEXTS, TEXTS + few, texts_on(range(4), seed=2)):
        updated = loaded.update(corpus)
        assert {leaf.id for leaf in updated.leaves} == {leaf.id for leaf in tree.leaves}
        assert len(updated.split(updated.leaves[0]).leaves) == 5


def test_a_tree_saved_with_text_updates_as_the_original_does(tree, tmp_path):
    tree.save(tmp_path / "t.tree", with_text=True)
    new = texts_on(range(4), 5, seed=1)
    assert TopicTree.load(tmp_path / "t.tree").update(new).paths == tree.update(new).paths


def test_a_copy_routes_and_updates_alike_even_in_another_process(tree):
    assert copy.deepcopy(tree).update(TEXTS[:1]).route(TEXTS) == tree.route(TEXTS)
    script = (
        "import pickle, sys; tree, text = pickle.load(sys.stdin.buffer);"
        "print(tree.route([text])[0].path[-1].id)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((tree, TEXTS[0]))
    )
    assert printed.decode().strip() == tree.paths[0][-1].id


def test_results_make_a_frame_that_joins_their_texts(tree):
    frame = pd.DataFrame({"text": [TEXTS[0], None]}, index=[7, 3])
    joined = frame.join(to_frame(tree.route(frame.text), frame.index))
    assert list(joined.columns[1:6]) == ["status", "topic_id", "topic", "label", "confidence"]
    assert joined.topic_id[7] == tree.paths[0][-1].id
    assert joined.status[3] == "empty" and np.isnan(joined.confidence[3])
    assert list(to_frame([]).columns) == list(joined.columns[1:])
