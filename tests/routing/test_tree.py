import csv
import subprocess
import sys
from pathlib import Path

import pytest

from topictree import InvalidInput, TopicTree

with (Path(__file__).parents[2] / "examples/tickets.csv").open(encoding="utf-8") as file:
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
    script = "import sys, topictree; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "numba", "scipy", "sqlalchemy", "fastapi", "service"} & set(loaded)
