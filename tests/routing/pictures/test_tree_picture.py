import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import image, rc_context

from tests.routing.hierarchy.shapes import caterpillar, clumps
from topictree.routing.hierarchy.balance import balancedness
from topictree.routing.hierarchy.comparison import compare_linkages
from topictree.routing.hierarchy.cuts import cut_nodes
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import node_sizes
from topictree.routing.pictures.branches import Branches
from topictree.routing.pictures.linkages import linkages_picture
from topictree.routing.pictures.rows import MOST_ROWS, topic_rows
from topictree.routing.pictures.tree import tree_picture
from topictree.routing.tree.outline import Outline, Topic
from topictree.routing.tree.tree import Dendrogram


def tree_of(merges, *levels, names=()):
    """Topics from level cuts of a dendrogram. Each topic's id is its node."""
    branches, sizes = Branches.of(merges), node_sizes(merges)
    topics, above, names = {}, [], iter(names)
    for count in levels:
        nodes = cut_nodes(merges, clusters=count).tolist()
        for node in set(nodes) - set(above):
            parent = next((str(top) for top in above if branches.covers(top, node)), None)
            topics[node] = Topic(str(node), parent, next(names, f"n{node}"), size=int(sizes[node]))
        above = nodes
    outline = Outline.of(topics.values())
    nodes = np.array([int(topic.id) for topic in outline.topics])
    return outline, Dendrogram(merges, np.arange(len(merges) + 1), nodes)


def texts_of(picture):
    root = ElementTree.fromstring(picture.content)
    assert not [element for element in root.iter() if element.tag.endswith("script")]
    return [element.text for element in root.iter() if element.tag.endswith("}text")]


@pytest.fixture(scope="module")
def merges():
    return linkage(clumps(1500, 16))


def test_every_topic_is_named_with_the_cut_and_the_balancedness(merges):
    outline, dendrogram = tree_of(merges, 4, 30)
    picture = tree_picture(outline, dendrogram, "news", "svg")
    expected = {"news", "cut into 30 topics", f"Balancedness {balancedness(merges):.2f}"}
    assert expected | {topic.name for topic in outline.topics} <= set(texts_of(picture))
    assert tree_picture(outline, dendrogram, "news", "svg") == picture


def test_names_stay_text_whatever_they_hold_and_whatever_the_users_settings(merges):
    names = ["<script>alert(1)</script>", "$5 or $\\frac{", "--> & ]]>", "配送の遅れ", "مرحبا"]
    outline, dendrogram = tree_of(merges, 7, names=[*names, "a\x00\nb\x1b", "long " * 500])
    with rc_context({"text.usetex": True}):
        texts = texts_of(tree_picture(outline, dendrogram, "$t$", "svg"))
        png = tree_picture(outline, dendrogram, "$t$", "png")
    assert {*names, "a b", "$t$"} <= set(texts)
    assert [text for text in texts if text.startswith("long") and text.endswith("…")]
    assert image.imread(io.BytesIO(png.content)).shape[1] < 2600


def test_a_png_says_when_no_font_has_a_character(merges):
    plain, private = (tree_of(merges, 2, names=[name]) for name in ("café", "\U0010fabc"))
    assert not tree_picture(*plain, "t", "png").missing_glyphs
    assert tree_picture(*private, "t", "png").missing_glyphs


@pytest.mark.parametrize("levels", [(1000,), (6, 40, 1000)])
def test_too_many_topics_share_rows_that_account_for_every_document(merges, levels):
    outline, dendrogram = tree_of(merges, *levels)
    rows = topic_rows(outline, dendrogram.nodes, Branches.of(merges))
    assert len(rows) == MOST_ROWS
    assert [row.size for row in rows] == node_sizes(merges)[[row.node for row in rows]].tolist()
    assert sum(row.size for row in rows) == 1500
    assert sum(row.others + 1 for row in rows) == 1000


@pytest.mark.parametrize(
    ("points", "topics"), [([[0]], 1), ([[0], [1]], 2), ([[1]] * 60, 1), (clumps(200, 4), 9)]
)
def test_tiny_flat_and_inverted_trees_are_drawn(points, topics):
    outline, dendrogram = tree_of(linkage(points, "chamfer"), topics)
    texts = texts_of(tree_picture(outline, dendrogram, "t", "svg"))
    assert {topic.name for topic in outline.topics} <= set(texts)


def test_a_deep_chain_is_drawn():
    assert "Balancedness 0.00" in texts_of(tree_picture(*tree_of(caterpillar(3001), 3), "t", "svg"))


@pytest.mark.parametrize("count", [2, 300])
def test_linkages_are_drawn_side_by_side(count):
    comparison = compare_linkages(clumps(count, 8), ["ward", "single"], clusters=2)
    assert {"ward", "single"} <= set(texts_of(linkages_picture(comparison, "svg")))
