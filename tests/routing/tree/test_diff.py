from topictree.routing.tree.diff import TopicDiff, diff
from topictree.routing.tree.lineage import Change, follow
from topictree.routing.tree.outline import Outline, Topic

BEFORE = Outline.of(
    [
        Topic("top", None, "cards", size=130),
        Topic("a", "top", "lost", size=50),
        Topic("b", "top", "stolen", size=50),
        Topic("c", "top", "fees", size=30),
        Topic("d", None, "loans", size=20),
    ]
)
AFTER = Outline.of(
    [
        Topic("top", None, "cards", size=151),
        Topic("a", "top", "missing", size=100),
        Topic("d", "top", "loans", size=21, locked=True),
        Topic("f", "top", "charges", size=30),
        Topic("g", None, "mortgages", size=9),
    ]
)
LINEAGE = [
    Change("merged", "b", ("a",)),
    Change("crept", "c", ("e",)),
    Change("crept", "e", ("f",)),
    Change("split", "d", ("d", "g")),
]


def test_a_diff_lists_each_kind_of_change():
    found = diff(BEFORE, AFTER, LINEAGE)
    assert [topic.id for topic in found.added] == ["f", "g"]
    assert [(t.id, t.successors) for t in found.removed] == [("b", ("a",)), ("c", ("f",))]
    assert [(t.id, t.successors) for t in found.split] == [("d", ("g",))]
    assert found.renamed == (TopicDiff("a", "missing", "lost", "missing"),)
    assert found.moved == (TopicDiff("d", "loans", None, "top"),)
    assert found.resized == (TopicDiff("a", "missing", 50, 100),)
    assert found.locked == (TopicDiff("d", "loans", False, True),)
    assert found.kept == 3


def test_following_an_id_ends_even_if_rollbacks_left_a_circle():
    circle = [Change("merged", "x", ("y",)), Change("split", "y", ("x", "a"))]
    assert follow("x", circle, AFTER) == ("a",)
