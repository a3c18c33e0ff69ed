"""A tree as JSON values and named arrays: the one format of databases and tree files.

The names are spelled out here, so that renaming a field cannot change what is stored. A name that
was released stays, and one that is added needs a default.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from topictree.routing.table.handoff import Handoff
from topictree.routing.table.table import TermVectors, TokenTable
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.calibration import Calibration, LabelCheck
from topictree.routing.tree.centroids import Centroids, Space
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline, Topic
from topictree.routing.tree.scorer import Scorer
from topictree.routing.tree.tree import Baselines, Curation, Dendrogram, Tree

Arrays = Mapping[str, np.ndarray]


def topics_of(outline: Outline) -> list[dict[str, Any]]:
    return [
        {
            "id": topic.id,
            "parent": topic.parent,
            "name": topic.name,
            "keywords": list(topic.keywords),
            "size": topic.size,
            "locked": topic.locked,
            "renamed": topic.renamed,
            "description": topic.description,
            "labelled": topic.labelled,
            "labels": [list(label) for label in topic.labels],
            "examples": list(topic.examples),
            "described": topic.described,
            "shown": list(topic.shown),
            "declared": topic.declared,
        }
        for topic in outline.topics
    ]


def outline_from(topics: Iterable[Mapping[str, Any]]) -> Outline:
    return Outline(
        tuple(
            Topic(
                topic["id"],
                topic["parent"],
                topic["name"],
                tuple(topic["keywords"]),
                topic["size"],
                topic["locked"],
                topic["renamed"],
                topic.get("description", ""),
                topic.get("labelled", False),
                tuple(map(tuple, topic.get("labels", ()))),
                tuple(topic.get("examples", ())),
                topic.get("described", False),
                tuple(topic.get("shown", ())),
                topic.get("declared", topic["renamed"]),
            )
            for topic in topics
        )
    )


def settings_of(tree: Tree) -> dict[str, Any]:
    """Everything but the topics and the arrays."""
    options, calibration, scorer = tree.options, tree.calibration, tree.scorer
    return {
        "reading": tree.pipeline.to_json(),
        "options": {
            "topics": options.topics,
            "levels": options.levels,
            "cut": options.cut,
            "height": options.height,
            "linkage": options.linkage,
            "metric": options.metric,
            "model": options.model,
            "names": options.names if isinstance(options.names, str) else "terms",
            "exact": options.exact,
            "false_alarm_rate": options.false_alarm_rate,
            "discover": options.discover,
            "precision": options.precision,
            "effort": options.effort,
        },
        "summarised": tree.summarised,
        "temperature": calibration.temperature,
        "least_confidence": calibration.least_confidence,
        "least_lead": calibration.least_lead,
        "out_of_scope_below": calibration.out_of_scope_below,
        "labels": {
            "digest": calibration.labels.digest,
            "documents": calibration.labels.documents,
            "bars": list(calibration.labels.bars),
            "accuracy": calibration.labels.accuracy,
            "held_out": calibration.labels.held_out,
        },
        "scorer": scorer and {"temperatures": list(scorer.temperatures), "noise": scorer.noise},
        "table": tree.pipeline.table and _table_settings(tree.pipeline.table),
        "handoff": tree.handoff and _handoff_settings(tree.handoff),
        "notes": {
            "pins": [list(pin) for pin in tree.curation.pins.items()],
            "corrections": dict(tree.curation.corrections),
            "shaped": sorted(tree.curation.shaped),
            "moved": sorted(tree.curation.moved),
            "drafted_from": tree.baselines.drafted_from,
            "corpus": tree.baselines.corpus,
            "filed_by": tree.baselines.filed_by,
        },
    }


def arrays_of(tree: Tree) -> dict[str, np.ndarray]:
    """Those whose size does not grow with the corpus."""
    arrays = {
        "centre": tree.centroids.space.centre,
        "axes": tree.centroids.space.axes,
        "centroids": tree.centroids.points,
        "owners": tree.centroids.owners,
        "landmarks": tree.calibration.landmarks,
        "fit_quantiles": tree.calibration.fit_quantiles,
        "anchor.anchors": tree.baselines.anchors,
        "anchor.rests": tree.baselines.latest,
    }
    if tree.scorer:
        arrays |= _scorer_arrays(tree.scorer)
    if tree.pipeline.table:
        arrays |= _table_arrays(tree.pipeline.table)
    if tree.handoff:
        arrays["handoff.exceptions"] = tree.handoff.exceptions
    return arrays


def tree_from(outline: Outline, settings: Mapping[str, Any], arrays: Arrays) -> Tree:
    """The inverse of `settings_of` and `arrays_of`."""
    options, notes = settings["options"], settings["notes"]
    table, handoff = settings.get("table"), settings.get("handoff")
    pins = dict(notes["pins"])
    # Where no corrections were stored, each was a pin.
    pinned = {document: outline.leaves[arrays["owners"][row]].id for document, row in pins.items()}
    corrections = notes.get("corrections", pinned)
    return Tree(
        outline,
        Centroids(Space(arrays["centre"], arrays["axes"]), arrays["centroids"], arrays["owners"]),
        Calibration(
            settings["temperature"],
            arrays["landmarks"],
            arrays["fit_quantiles"],
            settings["out_of_scope_below"],
            settings["least_confidence"],
            settings["least_lead"],
            _label_check_from(settings["labels"]) if "labels" in settings else LabelCheck(),
        ),
        TextPipeline.from_json(settings["reading"], table and _table_from(table, arrays)),
        BuildOptions.of({"effort": "high", **options}),
        Curation(pins, frozenset(notes["shaped"]), frozenset(notes["moved"]), corrections),
        Baselines(
            arrays["anchor.anchors"],
            arrays["anchor.rests"],
            notes["drafted_from"],
            notes.get("corpus"),
            notes.get("filed_by"),
        ),
        settings["summarised"],
        scorer=_scorer_from(settings["scorer"], arrays) if settings.get("scorer") else None,
        handoff=handoff and _handoff_from(handoff, arrays),
    )


def _label_check_from(check: Mapping[str, Any]) -> LabelCheck:
    return LabelCheck(
        check["digest"],
        check["documents"],
        tuple(check["bars"]),
        check["accuracy"],
        check["held_out"],
    )


def _scorer_arrays(scorer: Scorer) -> dict[str, np.ndarray]:
    return {
        "scorer.classes": scorer.classes,
        "scorer.weights": scorer.weights,
        "scorer.biases": scorer.biases,
        "scorer.terms": scorer.terms,
        "scorer.term_weights": scorer.term_weights,
        "scorer.term_documents": scorer.term_documents,
    }


def _scorer_from(settings: Mapping[str, Any], arrays: Arrays) -> Scorer:
    return Scorer(
        arrays["scorer.classes"],
        arrays["scorer.weights"],
        arrays["scorer.biases"],
        arrays["scorer.terms"],
        arrays["scorer.term_weights"],
        arrays["scorer.term_documents"],
        tuple(settings["temperatures"]),
        settings["noise"],
    )


def _table_settings(table: TokenTable) -> dict[str, Any]:
    return {
        "model": table.model,
        "corpus_size": table.corpus_size,
        "unknown": table.unknown,
        "alone": table.alone,
    }


def _table_arrays(table: TokenTable) -> dict[str, np.ndarray]:
    arrays = {"table.tokenizer": table.tokenizer, "table.holders": table.holders}
    for name, rows in (("table.general", table.general), ("table.fitted", table.fitted)):
        arrays[f"{name}.keys"] = rows.keys
        arrays[f"{name}.directions"] = rows.directions
        arrays[f"{name}.scales"] = rows.scales
    return arrays


def _table_from(settings: Mapping[str, Any], arrays: Arrays) -> TokenTable:
    general, fitted = (
        TermVectors(arrays[f"{name}.keys"], arrays[f"{name}.directions"], arrays[f"{name}.scales"])
        for name in ("table.general", "table.fitted")
    )
    return TokenTable(
        settings["model"],
        arrays["table.tokenizer"],
        general,
        fitted,
        arrays["table.holders"],
        settings["corpus_size"],
        settings["unknown"],
        settings["alone"],
    )


def _handoff_settings(handoff: Handoff) -> dict[str, Any]:
    return {
        "cosine_weights": list(handoff.cosine_weights),
        "shrinkage_weights": list(handoff.shrinkage_weights),
        "least_lead": handoff.least_lead,
        "least_clearance": handoff.least_clearance,
        "share": handoff.share,
        "agreement": handoff.agreement,
        "held_out": handoff.held_out,
    }


def _handoff_from(settings: Mapping[str, Any], arrays: Arrays) -> Handoff:
    return Handoff(
        tuple(settings["cosine_weights"]),
        tuple(settings["shrinkage_weights"]),
        settings["least_lead"],
        settings["least_clearance"],
        settings["share"],
        settings["agreement"],
        settings["held_out"],
        arrays["handoff.exceptions"],
    )


def filing_arrays_of(tree: Tree) -> dict[str, np.ndarray]:
    """Those that grow with the corpus."""
    return {
        "leaves": tree.filing.leaves,
        "fits": tree.filing.fits,
        "margins": tree.filing.margins,
        "statuses": tree.filing.statuses,
        "merges": tree.dendrogram.merges,
        "units": tree.dendrogram.units,
        "nodes": tree.dendrogram.nodes,
    }


def filing_from(arrays: Arrays) -> Filing:
    statuses = arrays.get("statuses", np.empty(0, np.int8))
    return Filing(arrays["leaves"], arrays["fits"], arrays["margins"], statuses)


def dendrogram_from(arrays: Arrays) -> Dendrogram:
    return Dendrogram(arrays["merges"], arrays["units"], arrays["nodes"])
