"""What a build makes: all that routing depends on, and where each document went."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from topictree.routing.text.pipeline import Reading
from topictree.routing.tree.calibration import Calibration
from topictree.routing.tree.centroids import Filing, Scorer, Space
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline, Topic


@dataclass(frozen=True)
class Taxonomy:
    """The content of one version. Its size does not grow with the corpus.

    `notes` (JSON values) and `anchors` (arrays) are what retraining remembers from one version to
    the next. Routing reads neither.
    """

    outline: Outline
    scorer: Scorer
    calibration: Calibration
    reading: Reading
    options: BuildOptions
    summarised: bool = False
    notes: Mapping[str, Any] = field(default_factory=dict)
    anchors: Mapping[str, np.ndarray] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        """Everything but the topics and the arrays, as JSON values."""
        return {
            "reading": self.reading.to_json(),
            "options": asdict(self.options),
            "summarised": self.summarised,
            "temperature": self.calibration.temperature,
            "least_confidence": self.calibration.least_confidence,
            "least_lead": self.calibration.least_lead,
            "out_of_scope_below": self.calibration.out_of_scope_below,
            "notes": dict(self.notes),
        }

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "centre": self.scorer.space.centre,
            "axes": self.scorer.space.axes,
            "centroids": self.scorer.centroids,
            "owners": self.scorer.owners,
            "landmarks": self.calibration.landmarks,
            "fit_quantiles": self.calibration.fit_quantiles,
            **{_ANCHOR + name: array for name, array in self.anchors.items()},
        }

    @classmethod
    def from_parts(
        cls,
        topics: tuple[Topic, ...],
        settings: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
    ) -> "Taxonomy":
        """The inverse of `outline.topics`, `settings()` and `arrays()`."""
        return cls(
            Outline(topics),
            Scorer(Space(arrays["centre"], arrays["axes"]), arrays["centroids"], arrays["owners"]),
            Calibration(
                settings["temperature"],
                arrays["landmarks"],
                arrays["fit_quantiles"],
                settings["out_of_scope_below"],
                settings["least_confidence"],
                settings["least_lead"],
            ),
            Reading.from_json(settings["reading"]),
            BuildOptions(**settings["options"]),
            settings["summarised"],
            settings["notes"],
            {
                name.removeprefix(_ANCHOR): array
                for name, array in arrays.items()
                if name.startswith(_ANCHOR)
            },
        )


_ANCHOR = "anchor."


@dataclass(frozen=True)
class Dendrogram:
    """SciPy's linkage matrix, linked within each leaf topic and then along the outline.

    `units` gives the dendrogram's leaf for each row of the corpus. Each document is a unit of its
    own unless the build was summarised. `nodes` gives the dendrogram's node for each topic of the
    outline, in order; it is -1 for a topic with no documents.
    """

    merges: np.ndarray
    units: np.ndarray
    nodes: np.ndarray


@dataclass(frozen=True)
class Build:
    taxonomy: Taxonomy
    filing: Filing
    dendrogram: Dendrogram
