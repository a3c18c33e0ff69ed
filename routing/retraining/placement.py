"""Where a new leaf goes in the hierarchy, and how levels stay readable as leaves arrive."""

import numpy as np

from topictree.routing.tree.editor import Sketch
from topictree.routing.tree.outline import MAX_DEPTH, READABLE_CHILDREN, Outline
from topictree.routing.vectors.geometry import similarities, unit

# A newcomer joins a group if it is as close to it as all but this share of the group's leaves.
LOOSEST_SHARE = 0.1


def home_for(sketch: Sketch, centroid: np.ndarray, *, levels: int | None = None) -> str | None:
    """The parent for a new subject: the deepest group that it belongs to as much as its leaves do.

    Where a person fixed the number of `levels`, it goes to the last of them whatever its fit.
    """
    outline, leaf_sums = sketch.outline, sketch.leaf_sums()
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


def relieve_crowding(sketch: Sketch, before: Outline) -> None:
    """Group children wherever a topic has more than can be read, and more than it had."""
    waiting: list[str | None] = [*(topic.id for topic in reversed(sketch.outline.topics)), None]
    counts = {parent: len(children) for parent, children in sketch.outline.children.items()}
    if all(count <= _room(before, parent) for parent, count in counts.items()):
        return
    for parent in waiting:
        while len(sketch.children(parent)) > _room(before, parent):
            if not _group_closest(sketch, parent, before):
                break


def _room(before: Outline, parent: str | None) -> int:
    return max(READABLE_CHILDREN, len(before.children.get(parent, ())))


def _group_closest(sketch: Sketch, parent: str | None, before: Outline) -> bool:
    """Bring two children together. Newcomers are tried first, to leave old paths as they are."""
    children = [c for c in sketch.children(parent) if not sketch.topics[c].locked]
    if len(children) < 2:
        return False
    sums = sketch.sums(children)
    cosines = similarities(sums, sums)
    cosines[[child in before.by_id for child in children]] -= 2
    depth = len(sketch.path(parent))
    for place in np.argsort(-cosines, axis=None, kind="stable"):
        guest, host = (children[number] for number in divmod(int(place), len(children)))
        if guest == host or guest in sketch.moved:
            continue
        fits_below = depth + 1 + sketch.height(guest) <= MAX_DEPTH
        if fits_below and 0 < len(sketch.children(host)) < READABLE_CHILDREN:
            sketch.update(guest, parent=host)
        elif host in sketch.moved:
            continue
        elif fits_below and depth + 1 + sketch.height(host) <= MAX_DEPTH:
            sketch.add_group([host, guest], parent)
        elif parent is not None:
            sketch.add_group([host, guest], sketch.topics[parent].parent)
        else:
            continue
        return True
    return False
