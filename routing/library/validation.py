"""Checking a tree that came from outside, so that nothing later has to doubt it.

Each check raises `Malformed`. A part of the wrong type may raise any other error instead.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import MISSING, fields
from itertools import chain
from typing import Any

import numpy as np

from topictree.routing.embedding.identity import MAX_TOKENS
from topictree.routing.router.router import Router
from topictree.routing.table.table import TokenTable
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.filing import STATUSES
from topictree.routing.tree.options import MAX_DEPTH, MOST_LEAVES
from topictree.routing.tree.outline import MAX_NAME_LENGTH, Outline
from topictree.routing.tree.scorer import PINNED, Scorer
from topictree.routing.tree.serialization import arrays_of, settings_of
from topictree.routing.tree.statistics import ClusterStats
from topictree.routing.tree.tree import Tree

_TOPIC_ID = re.compile(r"[a-z0-9]{1,64}")


class Malformed(Exception):
    """Its argument names the part that is wrong."""


def require(holds: Any, part: str) -> None:
    if not holds:
        raise Malformed(part)


def check_topic_ids(ids: Iterable[str]) -> None:
    require(all(map(_TOPIC_ID.fullmatch, ids)), "topic ids")


def check_tree(tree: Tree) -> None:
    """It ends by routing a vector and opening an editor, which try the parts not named here."""
    _check_outline(tree.outline)
    _check_settings(tree)
    _check_centroids(tree)
    if tree.scorer:
        _check_scorer(tree.scorer, len(tree.centroids.owners))
    if tree.pipeline.table:
        _check_table(tree, tree.pipeline.table)
    _check_filing(tree)
    _check_dendrogram(tree)
    Editor.of(tree).applied_to(tree)
    probe = np.random.default_rng(0).normal(size=(1, tree.centroids.space.width))
    with np.errstate(all="ignore"):
        [result] = Router(tree).route(probe, force=True, explain=True)
    require(result.path, "scores")
    json.dumps(result.to_json(), allow_nan=False)


def _check_outline(outline: Outline) -> None:
    topics = outline.topics
    check_topic_ids(topic.id for topic in topics)
    require(0 < len(topics) == len(outline.by_id), "topic ids")
    depths: dict[str | None, int] = {None: 0}
    for topic in topics:
        require(depths.get(topic.parent, MAX_DEPTH) < MAX_DEPTH, "parents")
        depths[topic.id] = depths[topic.parent] + 1
        require(_has_types_of_defaults(topic) and 0 <= topic.size < 2**31, "topics")
        require(len(topic.name) <= MAX_NAME_LENGTH, "names")
        require(all(map(_is_plain, (topic.name, *topic.keywords, *chain(*topic.labels)))), "names")
        require(all(isinstance(text, str) for text in topic.examples + topic.shown), "topics")
    require(Outline.of(topics) == outline and len(outline.leaves) <= MOST_LEAVES, "topics")


def _has_types_of_defaults(record: Any) -> bool:
    return all(
        isinstance(getattr(record, field.name), type(field.default))
        for field in fields(record)
        if field.default is not None and field.default is not MISSING
    )


def _is_plain(text: str) -> bool:
    return isinstance(text, str) and not {"Cc", "Cs"} & set(map(unicodedata.category, text))


def _check_settings(tree: Tree) -> None:
    tree.options.updated({})
    require(_is_plain(tree.pipeline.remark or ""), "settings")
    require(tree.calibration.temperature > 0 and tree.baselines.drafted_from >= 0, "settings")
    check_topic_ids(tree.curation.shaped | tree.curation.moved)
    require(all(isinstance(document, str) for document in tree.curation.corrections), "pins")
    require(tree.curation.pins.keys() <= tree.curation.corrections.keys(), "pins")
    require(set(tree.curation.corrections.values()) <= tree.outline.by_id.keys(), "pins")
    require(len(tree.calibration.labels.bars) in (0, 2), "settings")
    if model := tree.pipeline.model:
        require(_is_plain(model.name) and _is_plain(model.revision), "model")
        require(_has_types_of_defaults(model) and 0 < model.max_tokens <= MAX_TOKENS, "model")
        require(type(model.width) is int and model.width == tree.centroids.space.width, "model")
        require(model.same_model(model), "model")


def _check_centroids(tree: Tree) -> None:
    require(not any(np.isnan(array).any() for array in arrays_of(tree).values()), "numbers")
    space, points, owners = tree.centroids.space, tree.centroids.points, tree.centroids.owners
    for array in (space.centre, space.axes, points):
        require(array.size and array.dtype.kind == "f" and np.isfinite(array).all(), "centroids")
    require((*space.centre.shape, *points.shape[1:]) == space.axes.shape, "centroids")
    leaves = len(tree.outline.leaves)
    require(_are_below(owners, leaves, len(points)) and (np.diff(owners) >= 0).all(), "centroids")
    pins = list(tree.curation.pins.values())
    require(all(type(row) is int and 0 <= row < len(points) for row in pins), "pins")
    require(len(np.unique(np.delete(owners, pins))) == leaves, "centroids")
    blank = ClusterStats.blank(points.shape[1]).to_row()
    for stats in (tree.baselines.anchors, tree.baselines.latest):
        require(stats.shape[1:] == blank.shape, "statistics")


def _check_scorer(scorer: Scorer, centroids: int) -> None:
    classes, terms = scorer.biases.shape[1], len(scorer.terms)
    require(_are_below(scorer.classes - PINNED, classes - PINNED, centroids), "scorer")
    require(scorer.weights.shape[:2] == scorer.biases.shape == (2, classes), "scorer")
    require(scorer.terms.shape == scorer.term_documents.shape == (terms,), "scorer")
    require(scorer.term_weights.shape == (terms, classes), "scorer")
    require(min(scorer.temperatures) > 0 and len(scorer.temperatures) == 2, "scorer")


def _check_table(tree: Tree, table: TokenTable) -> None:
    for rows in (table.general, table.fitted):
        count = len(rows.keys)
        require(rows.keys.dtype == np.int64 and (np.diff(rows.keys) > 0).all(), "table")
        require(rows.directions.shape == (count, tree.centroids.space.width), "table")
        require(rows.directions.dtype == np.int8 and rows.scales.dtype == np.float32, "table")
        require(rows.keys.shape == rows.scales.shape == (count,), "table")
        require(((rows.scales > 0) & (rows.scales < 1e9)).all(), "table")
    require(_are_below(table.holders, 2**31, len(table.fitted.keys)), "table")
    require(table.corpus_size >= 0 and table.unknown >= 0 and tree.handoff, "table")
    try:
        results = Router(tree).route_without_model(["a text to try"], force=True)
    except Exception:
        # The tokenizer's library raises no narrower kind.
        raise Malformed("table") from None
    json.dumps([each and each.to_json() for each in results], allow_nan=False)
    handoff = settings_of(tree)["handoff"]
    require(np.isfinite(np.hstack(list(handoff.values()))).all(), "table")


def _check_filing(tree: Tree) -> None:
    filing, count = tree.filing, len(tree.filing.leaves)
    require(count and _are_below(filing.leaves, len(tree.outline.leaves), count), "filing")
    for array in (filing.fits, filing.margins):
        require(array.shape == (count,) and np.isfinite(array).all(), "filing")
    if len(filing.statuses):
        require(_are_below(filing.statuses, len(STATUSES), count), "filing")


def _check_dendrogram(tree: Tree) -> None:
    merges, units, nodes = tree.dendrogram.merges, tree.dendrogram.units, tree.dendrogram.nodes
    count = len(merges) + 1
    require(merges.shape[1:] == (4,) and merges.dtype == np.float64, "dendrogram")
    children = merges[:, :2]
    require(np.array_equal(np.sort(children, axis=None), np.arange(2 * count - 2)), "dendrogram")
    require((children.max(axis=1) < np.arange(count, 2 * count - 1)).all(), "dendrogram")
    sizes = np.append(np.ones(count), merges[:, 3])
    require(np.array_equal(sizes[children.astype(int)].sum(axis=1), merges[:, 3]), "dendrogram")
    require(np.isfinite(merges).all(), "dendrogram")
    require(_are_below(units, count, len(tree.filing.leaves)), "dendrogram")
    require(len(np.unique(units)) == count, "dendrogram")
    require(_are_below(nodes + 1, 2 * count, len(tree.outline.topics)), "dendrogram")


def _are_below(numbers: np.ndarray, limit: int, count: int) -> bool:
    """Whether they are `count` whole numbers from 0 up to `limit`."""
    whole = numbers.dtype.kind == "i" and numbers.shape == (count,)
    return whole and bool(((numbers >= 0) & (numbers < limit)).all())
