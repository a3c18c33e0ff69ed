import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import topictree
from topictree import InvalidInput, TopicTree, TopicTreeError, evaluate

with (Path(__file__).parents[3] / "examples/tickets.csv").open(encoding="utf-8") as file:
    TEXTS = [row["text"] for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def tree():
    return TopicTree.from_texts(["", *TEXTS], topics=20)


def test_its_own_texts_are_routed_to_where_they_are_filed(tree):
    results = tree.route(iter(["", *TEXTS]), force=True)
    same = [
        [step.id for step in result.path] == [topic.id for topic in path]
        for result, path in zip(results, tree.paths, strict=True)
    ]
    assert sum(same) >= 0.99 * len(same)
    assert (results[0].status, tree.units[0], len(tree.leaves)) == ("empty", -1, 20)


def test_an_unrelated_text_is_out_of_scope(tree):
    assert tree.route(["Photosynthesis in ferns of the Devonian"])[0].status == "out_of_scope"


def test_a_data_frame_is_routed_by_its_rows(tree):
    assert tree.route(pd.DataFrame({"text": TEXTS[:3]})) == tree.route(TEXTS[:3])
    vectors = np.random.default_rng(0).normal(size=(3, 384))
    assert tree.route(pd.DataFrame(vectors)) == tree.route(vectors)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame, np.vstack])
@pytest.mark.parametrize("names", [("billing", "bugs"), (0, 1)])
def test_labels_may_be_flat_and_of_any_kind(tree, form, names):
    results = tree.route([TEXTS[0], TEXTS[0], TEXTS[1], TEXTS[1]], force=True)
    scores = evaluate(results, form([names[0], names[0], names[1], names[1]]))
    assert scores.ari == 1 and {level.label_level for level in scores.levels} == {1}
    with pytest.raises(InvalidInput, match="2 labels for 4 results"):
        evaluate(results, form(list(names)))


def test_a_model_that_cannot_work_is_refused(tmp_path):
    with pytest.raises(TopicTreeError, match=tmp_path.name):
        TopicTree.from_texts(TEXTS[:3], model=tmp_path / "missing")
    with pytest.raises(InvalidInput, match="a folder, or an object"):
        TopicTree.from_texts(TEXTS[:3], model=object())


def test_it_prints_and_shows_its_topics(tree):
    assert len(str(tree).splitlines()) == len(tree.topics)
    assert all(topic.name in str(tree) for topic in tree.topics)
    assert tree.leaves[0].name.split()[0] in tree._repr_html_()


@pytest.mark.parametrize("texts", [TEXTS[:1], TEXTS[:2], TEXTS[:10], TEXTS[:1] * 60])
def test_a_tiny_corpus_gives_a_tree_that_routes_it(texts):
    assert TopicTree.from_texts(texts).route(texts[:1])[0].status == "routed"


@pytest.mark.parametrize(
    ("texts", "cause"),
    [([], "no documents"), (["", " "], "no documents"), ("abc", "one string"), ([1], "index 0")],
)
def test_bad_texts_are_refused_by_their_cause(texts, cause):
    with pytest.raises(InvalidInput, match=cause):
        TopicTree.from_texts(texts)


def test_importing_the_library_loads_nothing_heavy():
    script = "import sys; from topictree import Client, TopicTree, to_frame; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {
        "torch",
        "numba",
        "scipy",
        "sklearn",
        "pandas",
        "sqlalchemy",
        "fastapi",
        "topictree.service",
    } & set(loaded)


def test_every_public_name_can_be_imported():
    assert [getattr(topictree, name).__name__ for name in topictree.__all__] == topictree.__all__
