from topictree.routing.edits.commands import Merge, Rename
from topictree.routing.pictures.tree import tree_picture
from topictree.routing.tree.balance import outline_balance


def test_a_group_of_one_child_is_measured_and_drawn(tree):
    tree.edit(Rename(tree.parent(0), "Billing"))
    tree.edit(Merge([tree.leaf(subject) for subject in range(3)], tree.leaf(3)))
    assert outline_balance(tree.outline).balance == 1
    assert b"Billing" in tree_picture(tree.outline, tree.fitted.dendrogram, "t", "svg").content
