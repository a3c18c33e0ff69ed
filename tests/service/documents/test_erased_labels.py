"""A label's name goes with its documents, unless it is a category in its own right."""

from dataclasses import replace

import numpy as np
import pytest

from tests.service.documents.test_erasure import everything
from tests.service.samples import leaf_of, subject_batch
from topictree.routing.edits.commands import Rename
from topictree.routing.router.router import Router
from topictree.service.builds.run import build_tree
from topictree.service.documents.erase import erase_documents
from topictree.service.policy import set_policy
from topictree.service.store.database import Database
from topictree.service.versions.corrections import Labelled, correct_tree
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.loading import load_version

NAMES = [("Clients", "Okonkwo"), ("Clients", "Lindqvist"), ("Delivery",), ("Power",)]
HERS = subject_batch([0]).ids


@pytest.fixture
def database(tmp_path):
    with Database(f"sqlite:///{tmp_path / 'topictree.db'}") as opened:
        yield opened


def plant(database, names=NAMES, labelled=30, each=30, **options):
    batch = subject_batch(range(len(names)), each)
    labels = [name * (number < labelled) for name in names for number in range(each)]
    build_tree(database, "default", [replace(batch, labels=labels)], options=options)
    set_policy(database, "default", gate_budget=1)


def labelled(database, version=None):
    outline = load_version(database, "default", version).fitted.outline
    return {topic.name: topic.id for topic in outline.topics if topic.labelled}


def is_stored(database, name):
    return name.lower().encode() in everything(database).lower()


@pytest.mark.parametrize("turns", [[HERS], [HERS[:10], HERS[10:]], [HERS[10:], HERS[:10]]])
def test_the_name_leaves_every_version_and_the_other_topics_stay(database, turns):
    plant(database, labelled=10)
    before = labelled(database)
    edit_tree(database, "default", Rename(before["Power"], "Batteries"))
    reports = [erase_documents(database, "default", ids).topics_unlabelled for ids in turns]
    hers = before.pop("Okonkwo")
    assert reports == [()] * (len(turns) - 1) + [(hers,)]
    assert not is_stored(database, "Okonkwo") and labelled(database, 1) == before
    assert hers in load_version(database, "default").fitted.outline.by_id

    assert build_tree(database, "default").outcome == "activated"
    assert set(labelled(database).values()) == set(before.values())


def test_a_coarse_name_goes_with_the_last_label_under_it(database):
    plant(database)
    erase_documents(database, "default", subject_batch([0, 1]).ids)
    assert labelled(database).keys() == {"Delivery", "Power"}
    assert not is_stored(database, "Clients")


def test_a_queue_outlives_its_only_labelled_document(database):
    plant(database, labelled=1)
    before = labelled(database)
    assert not erase_documents(database, "default", HERS[:1]).topics_unlabelled
    build_tree(database, "default")
    assert labelled(database) == before


@pytest.mark.parametrize("listed_later", [False, True])
def test_a_name_from_the_taxonomy_outlives_all_its_documents(database, listed_later):
    taxonomy = [{"name": "Clients", "children": ["Okonkwo"]}]
    plant(database, taxonomy=None if listed_later else taxonomy)
    build_tree(database, "default", options={"taxonomy": taxonomy})
    before = labelled(database)
    erase_documents(database, "default", HERS)
    build_tree(database, "default", fresh=True)
    assert labelled(database) == labelled(database, 1) == before


def test_a_renamed_topic_keeps_its_new_name_and_forgets_the_old(database):
    plant(database)
    topic = labelled(database)["Okonkwo"]
    edit_tree(database, "default", Rename(topic, "Key account"))
    erase_documents(database, "default", HERS)
    assert labelled(database)["Key account"] == topic and not is_stored(database, "Okonkwo")


def test_a_name_that_corrections_gave_goes_with_the_last_of_them(database):
    plant(database, [(), (), (), ()], topics=4)
    correct_tree(database, "default", [Labelled("A row", id_, ("Okonkwo",)) for id_ in HERS[:5]])
    erase_documents(database, "default", HERS[1:])
    assert "Okonkwo" in labelled(database, 2)
    erase_documents(database, "default", HERS[:1])
    assert not is_stored(database, "Okonkwo")


def test_a_tree_that_loses_its_last_label_still_builds(database):
    plant(database, [("Okonkwo",), (), (), ()], precision=0.9)
    erase_documents(database, "default", HERS)
    assert build_tree(database, "default").outcome == "activated"
    assert not labelled(database) and len({leaf_of(database, n).id for n in (1, 2, 3)}) == 3


def test_the_survivors_of_a_label_with_several_subjects_stay_in_scope(database):
    plant(database, [("Mixed",)] * 3 + [("Power",)], labelled=100, each=100, discover=False)
    batch = subject_batch(range(3), 100)
    erased = np.arange(300) % 10 > 0
    erase_documents(database, "default", np.array(batch.ids)[erased].tolist())
    results = Router(load_version(database, "default").fitted).route(batch.vectors[~erased])
    assert np.mean([r.status == "routed" and r.label == ("Mixed",) for r in results]) >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_the_corrections_of_other_documents_hold_through_an_erasure(database, seed):
    plant(database, labelled=3, each=6)
    batch, random = subject_batch(range(len(NAMES)), 6), np.random.default_rng(seed)
    rows = random.permutation(len(batch.ids))
    names = [NAMES[n] for n in random.integers(len(NAMES), size=10)]
    given = [Labelled("A row", batch.ids[r], n) for r, n in zip(rows[:10], names, strict=True)]
    correct_tree(database, "default", given)
    erase_documents(database, "default", [batch.ids[row] for row in rows[6:18]])

    tree = load_version(database, "default").fitted
    for row, result in zip(rows, Router(tree).route(batch.vectors[rows[:6]]), strict=False):
        assert tree.curation.corrections[batch.ids[row]] in [step.id for step in result.path]
        assert result.status == "routed"
