import io

import numpy as np

from tests.routing.hierarchy.shapes import caterpillar
from topictree.routing.tree.outline import Outline, Topic
from topictree.routing.tree.tree import Dendrogram
from topictree.service.exports.newick import write_newick

OUTLINE = Outline((Topic("p", None, "it's"), Topic("q", None, "a\nb")))


def newick(merges, units, nodes, ids):
    stream = io.StringIO()
    dendrogram = Dendrogram(np.array(merges, float), np.array(units), np.array(nodes))
    write_newick(stream, OUTLINE, dendrogram, ids)
    return stream.getvalue()


def test_labels_are_quoted_and_branches_are_differences_of_height():
    text = newick([[0, 1, 1, 2], [2, 3, 3, 3]], [1, 0, 2], [3, 2], ["(a,b);", None, "c"])
    assert text == "(('c':0)'q a\\u000ab':3.0,(:1.0,'(a,b);':1.0)'p it''s':2.0);\n"


def test_the_documents_of_a_summarised_unit_hang_together():
    text = newick([[0, 1, 2, 2]], [0, 1, 0], [2, -1], ["a", "b", "c"])
    assert text == "(('a':0,'c':0):2.0,'b':2.0)'p it''s';\n"


def test_no_branch_is_negative_where_heights_invert():
    assert ":-" not in newick([[0, 1, 2, 2], [2, 3, 1, 3]], [0, 1, 2], [3, 2], "abc")


def test_a_deep_chain_is_written():
    text = newick(caterpillar(3001), range(3001), [6000, -1], ["d"] * 3001)
    assert text.count("(") == text.count(")") == 3000
