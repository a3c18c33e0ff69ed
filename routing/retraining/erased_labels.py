"""What erasure does to the user's topics.

A topic is the user's category and outlives any of its documents. But where its name came only on
the labels of documents, and the topic was about those documents, the name is their data and goes.
"""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace

from topictree.routing.naming.redaction import without_namer
from topictree.routing.tree.calibration import LabelCheck
from topictree.routing.tree.labels import Label, label_key
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, Outline
from topictree.routing.tree.tree import Tree


def names_in(labels: Iterable[Label]) -> set[str]:
    """Those of every level, case-folded."""
    return {name for label in labels for name in label_key(label)}


def label_names(outline: Outline) -> set[str]:
    return names_in(label for topic in outline.topics for label in topic.labels)


def judge_names(
    outline: Outline,
    corrected: Iterable[str],
    survivors: Callable[[int], int],
    *,
    erased: Set[str],
    borne: Set[str],
) -> dict[str, bool]:
    """For each label that names a topic of this version, whether it goes.

    `erased` are the names that the erased documents had, and `borne` those that stored ones have.
    Surviving documents were `corrected` to these topics. `survivors` counts a leaf's, by number.
    """
    staying = {above.id for topic in corrected for above in outline.paths[topic]}
    verdicts: dict[str, bool] = {}
    for topic in (topic for topic in reversed(outline.topics) if topic.labelled):
        name = topic.name.casefold()
        least = max(topic.size / 2, LEAST_LEAF_DOCUMENTS * (name in erased))
        goes = not (topic.declared or topic.id in staying or name in borne) and (
            sum(map(survivors, outline.spans[topic.id])) < least
        )
        if not goes:
            staying.update(above.id for above in outline.paths[topic.id])
        verdicts[name] = goes and verdicts.get(name, True)
    return verdicts


def forget_labels(tree: Tree, names: Set[str]) -> Tree:
    """A topic with one of these names keeps its id and its place, as a discovered topic that the
    next rebuild names or retires. The same object if the tree has none of them.
    """
    if names.isdisjoint(label_names(tree.outline)):
        return tree
    topics = dict(tree.outline.by_id)
    for topic in tree.outline.topics:
        kept = replace(topic, labels=tuple(filter(names.isdisjoint, topic.labels)))
        if topic.labelled and not topic.declared and topic.name.casefold() in names:
            found = replace(topic, labelled=False, renamed=False, labels=(), keywords=())
            kept = without_namer(found, {other.name for other in topics.values()})
        topics[topic.id] = kept
    tree = replace(tree, outline=Outline(tuple(topics.values())))
    if tree.outline.guided:
        return tree
    return replace(
        tree,
        options=replace(tree.options, discover=True, precision=None),
        calibration=replace(tree.calibration, labels=LabelCheck()),
    )
