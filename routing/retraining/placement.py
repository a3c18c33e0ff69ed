"""Where a new leaf goes in the hierarchy, and how levels stay readable as leaves arrive."""

import numpy as np

from topictree.routing.tree.editor import Editor
from topictree.routing.tree.outline import MAX_DEPTH, READABLE_CHILDREN, Outline
from topictree.routing.vectors.geometry import similarities, unit

# A newcomer joins a group if it is as close to it as all but this share of the group's leaves.
LOOSEST_SHARE = 0.1


def home_for(editor: Editor, centroid: np.ndarray, *, levels: int | None = None) -> str | None:
    """The parent for a new subject: the deepest group that it belongs to as much as its leaves do.

    Where a person fixed the number of `levels`, it goes to the last of them whatever its fit.
    """
    outline, leaf_sums = editor.outline, editor.leaf_sums()
    parent = None
    for _ in range((levels or MAX_DEPTH) - 1):
        groups = [t.id for t in outline.children[parent] if outline.children[t.id] and not t.locked]
        if not groups:
            break
        totals = np.stack([leaf_sums[outline.spans[group]].sum(axis=0) for group in groups])
        cosines = similarities(centroid[None], totals)[0]
        best = int(cosines.argmax())
        members = leaf_sums[outline.spans[groups[best]]]
        belonging = (unit(members) * unit(totals[best] - members)).sum(axis=1)
        if levels is None and cosines[best] < np.quantile(belonging, LOOSEST_SHARE):
            break
        parent = groups[best]
    return parent


def relieve_crowding(editor: Editor, before: Outline) -> None:
    """Group children wherever a topic has more than can be read, and more than it had."""
    waiting: list[str | None] = [*(topic.id for topic in reversed(editor.outline.topics)), None]
    counts = {parent: len(children) for parent, children in editor.outline.children.items()}
    if all(count <= _room(before, parent) for parent, count in counts.items()):
        return
    for parent in waiting:
        while len(editor.children(parent)) > _room(before, parent):
            if not _group_closest(editor, parent, before):
                break


def _room(before: Outline, parent: str | None) -> int:
    return max(READABLE_CHILDREN, len(before.children.get(parent, ())))


def _group_closest(editor: Editor, parent: str | None, before: Outline) -> bool:
    """Bring two children together. Newcomers are tried first, to leave old paths as they are."""
    children = [c for c in editor.children(parent) if not editor.topics[c].locked]
    if len(children) < 2:
        return False
    sums = editor.sums(children)
    cosines = similarities(sums, sums)
    cosines[[child in before.by_id for child in children]] -= 2
    depth = len(editor.path(parent))
    for place in np.argsort(-cosines, axis=None, kind="stable"):
        guest, host = (children[number] for number in divmod(int(place), len(children)))
        if guest == host or guest in editor.moved:
            continue
        fits_below = depth + 1 + editor.height(guest) <= MAX_DEPTH
        if fits_below and 0 < len(editor.children(host)) < READABLE_CHILDREN:
            editor.update(guest, parent=host)
        elif host in editor.moved:
            continue
        elif fits_below and depth + 1 + editor.height(host) <= MAX_DEPTH:
            editor.add_group([host, guest], parent)
        elif parent is not None:
            editor.add_group([host, guest], editor.topics[parent].parent)
        else:
            continue
        return True
    return False
