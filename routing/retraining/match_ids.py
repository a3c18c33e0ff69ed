"""Give a fresh draft's topics the ids of the old topics that held the same documents."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from topictree.routing.tree.editor import Editor
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.statistics import Sample

# Shared documents over the mean size of the two topics. Under a half they are different topics.
LEAST_OVERLAP = 0.5
# Of the new topic's documents that the old version held, this share must be the old topic's.
# Otherwise a small topic's id would pass to a large one that is mostly other subjects.
LEAST_PURITY = 0.5
# A match must rest on at least this share of the documents that topics usually have in common,
# or a few strays would pass an id to a new subject.
LEAST_SUPPORT = 0.25
# Old documents that fit a topic this well, against its new ones, are of the same subject.
LEAST_RELATIVE_FIT = 0.9
# Between near equals, a leaf's id goes to a leaf and a group's to a group.
SAME_KIND_BONUS = 0.15


def carry_ids(
    editor: Editor, sample: Sample, old: Outline, only: Container[str] | None = None
) -> None:
    """Match topics greedily by their Dice overlap, for all old ids or `only` some.

    Names go with ids. Topics that already have an old id are left alone.
    """
    new = editor.outline
    filed = leaf_numbers(editor, sample)
    known = sample.known >= 0
    if not known.any():
        return
    by_leaves = np.zeros((len(old.leaves), len(new.leaves)), np.float32)
    np.add.at(by_leaves, (sample.known[known], filed[known]), sample.weights[known])
    shared = _by_topic(new, _by_topic(old, by_leaves).T).T
    old_shared = _by_topic(old, by_leaves.sum(axis=1))
    new_shared = _by_topic(new, by_leaves.sum(axis=0))
    sizes = _by_topic(new, np.bincount(filed, sample.weights, len(new.leaves)))
    usual = sample.weights[known].sum() / sample.documents
    old_sizes = np.array([topic.size for topic in old.topics])
    grown = (shared > LEAST_SUPPORT * old_sizes[:, None]) & _kept_subject(editor, sample, filed)

    pairs = np.argwhere(
        (2 * shared >= LEAST_OVERLAP * np.add.outer(old_shared, new_shared))
        & (shared >= LEAST_PURITY * new_shared)
        & ((shared > LEAST_SUPPORT * usual * sizes) | grown)
    )
    scored = []
    for row, column in pairs:
        source, target = old.topics[row].id, new.topics[column].id
        overlap = 2 * shared[row, column] / (old_shared[row] + new_shared[column])
        same_kind = bool(old.children[source]) == bool(new.children[target])
        scored.append((-overlap - SAME_KIND_BONUS * same_kind, source, target))

    ids = {topic: topic for topic in new.by_id if topic in old.by_id}
    given = set(ids)
    for _, source, target in sorted(scored):
        if source not in given and target not in ids and (only is None or source in only):
            ids[target] = source
            given.add(source)
    _rename(editor, ids, old)


def leaf_numbers(editor: Editor, sample: Sample) -> np.ndarray:
    return editor.owners(editor.cells)[editor.assignment(sample).cells]


def _kept_subject(editor: Editor, sample: Sample, filed: np.ndarray) -> np.ndarray:
    """For each topic, whether its old documents are as much at home in it as its new ones."""
    outline, fits = editor.outline, editor.assignment(sample).fits

    def mean_fits(chosen: np.ndarray) -> np.ndarray:
        weights = sample.weights * chosen
        total, count = (
            _by_topic(outline, np.bincount(filed, values, len(outline.leaves)))
            for values in (weights * fits, weights)
        )
        return total / np.maximum(count, 1)

    return mean_fits(sample.known >= 0) >= LEAST_RELATIVE_FIT * mean_fits(sample.known < 0)


def _by_topic(outline: Outline, by_leaf: np.ndarray) -> np.ndarray:
    """Rows for leaves, summed into rows for every topic."""
    return np.stack([by_leaf[outline.spans[topic.id]].sum(axis=0) for topic in outline.topics])


def _rename(editor: Editor, ids: dict[str, str], old: Outline) -> None:
    topics = []
    for topic in editor.topics.values():
        parent = ids.get(topic.parent, topic.parent) if topic.parent else None
        topics.append(
            replace(old.by_id[ids[topic.id]] if topic.id in ids else topic, parent=parent)
        )
    editor.topics = {topic.id: topic for topic in topics}
    editor.cells = [replace(cell, topic=ids.get(cell.topic, cell.topic)) for cell in editor.cells]
