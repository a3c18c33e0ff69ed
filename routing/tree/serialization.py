"""A tree as JSON values and named arrays: the one format of databases and tree files.

The names are spelled out here, so that renaming a field cannot change what is stored. A name that
was released stays, and one that is added needs a default.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.calibration import Calibration
from topictree.routing.tree.centroids import Centroids, Filing, Space
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline, Topic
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
            )
            for topic in topics
        )
    )


def settings_of(tree: Tree) -> dict[str, Any]:
    """Everything but the topics and the arrays."""
    options, calibration = tree.options, tree.calibration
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
            "exact": options.exact,
            "false_alarm_rate": options.false_alarm_rate,
        },
        "summarised": tree.summarised,
        "temperature": calibration.temperature,
        "least_confidence": calibration.least_confidence,
        "least_lead": calibration.least_lead,
        "out_of_scope_below": calibration.out_of_scope_below,
        "notes": {
            "pins": [list(pin) for pin in tree.curation.pins.items()],
            "shaped": sorted(tree.curation.shaped),
            "moved": sorted(tree.curation.moved),
            "drafted_from": tree.baselines.drafted_from,
            "corpus": tree.baselines.corpus,
            "filed_by": tree.baselines.filed_by,
        },
    }


def arrays_of(tree: Tree) -> dict[str, np.ndarray]:
    """Those whose size does not grow with the corpus."""
    return {
        "centre": tree.centroids.space.centre,
        "axes": tree.centroids.space.axes,
        "centroids": tree.centroids.points,
        "owners": tree.centroids.owners,
        "landmarks": tree.calibration.landmarks,
        "fit_quantiles": tree.calibration.fit_quantiles,
        "anchor.anchors": tree.baselines.anchors,
        "anchor.rests": tree.baselines.latest,
        "anchor.born": tree.baselines.born,
    }


def tree_from(outline: Outline, settings: Mapping[str, Any], arrays: Arrays) -> Tree:
    """The inverse of `settings_of` and `arrays_of`."""
    options, notes = settings["options"], settings["notes"]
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
        ),
        TextPipeline.from_json(settings["reading"]),
        BuildOptions.of(options),
        Curation(dict(notes["pins"]), frozenset(notes["shaped"]), frozenset(notes["moved"])),
        Baselines(
            arrays["anchor.anchors"],
            arrays["anchor.rests"],
            arrays["anchor.born"],
            notes["drafted_from"],
            notes.get("corpus"),
            notes.get("filed_by"),
        ),
        settings["summarised"],
    )


def filing_arrays_of(tree: Tree) -> dict[str, np.ndarray]:
    """Those that grow with the corpus."""
    return {
        "leaves": tree.filing.leaves,
        "fits": tree.filing.fits,
        "margins": tree.filing.margins,
        "merges": tree.dendrogram.merges,
        "units": tree.dendrogram.units,
        "nodes": tree.dendrogram.nodes,
    }


def filing_from(arrays: Arrays) -> Filing:
    return Filing(arrays["leaves"], arrays["fits"], arrays["margins"])


def dendrogram_from(arrays: Arrays) -> Dendrogram:
    return Dendrogram(arrays["merges"], arrays["units"], arrays["nodes"])
