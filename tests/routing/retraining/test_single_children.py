from topictree.routing.edits.commands import Merge, Rename
from topictree.routing.hierarchy.balance import outline_balance
from topictree.routing.pictures.tree import tree_picture


def test_a_group_of_one_child_is_measured_and_drawn(tree):
    tree.edit(Rename(tree.parent(0), "Billing"))
    tree.edit(Merge([tree.leaf(subject) for subject in range(3)], tree.leaf(3)))
    assert outline_balance(tree.outline).balance == 1
    assert b"Billing" in tree_picture(tree.outline, tree.fitted.dendrogram, "t", "svg").content
