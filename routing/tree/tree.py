"""A tree: all that routing and retraining depend on, and where each document was filed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from topictree.routing.table.handoff import Handoff
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.calibration import Calibration
from topictree.routing.tree.centroids import Centroids
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.scorer import Scorer


@dataclass(frozen=True)
class Curation:
    """What people did to the tree, which rebuilds must respect.

    `corrections` gives the topic that a person put each document in. Where the scorer would send
    one elsewhere, its own point serves as a centroid, and `pins` gives its row among them. `shaped`
    are the topics that a person made by merging or splitting, and `moved` those that one placed.
    """

    pins: Mapping[str, int] = field(default_factory=dict)
    shaped: frozenset[str] = frozenset()
    moved: frozenset[str] = frozenset()
    corrections: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Baselines:
    """What the next rebuild measures change against. Routing reads none of it.

    `anchors` and `latest` have a `ClusterStats` row for each centroid that is not a pin, as `Cell`
    describes. `corpus` is the fingerprint of what the tree was built from, and `filed_by` the
    digest of what filed it.
    """

    anchors: np.ndarray
    latest: np.ndarray
    drafted_from: int
    corpus: str | None = None
    filed_by: str | None = None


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


NO_FILING = Filing(np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.float32))
NO_DENDROGRAM = Dendrogram(np.empty((0, 4)), np.empty(0, np.int32), np.empty(0, np.int64))


@dataclass(frozen=True)
class Tree:
    """The content of one version. An `Editor` makes the next.

    Only `filing` and `dendrogram` grow with the corpus. They are empty in a tree that was loaded
    just to route. With no `scorer`, a document goes to the nearest centroid. `notices` are for the
    build that made it to tell its user, and are not stored. `handoff` says when the pipeline's
    table may answer.
    """

    outline: Outline
    centroids: Centroids
    calibration: Calibration
    pipeline: TextPipeline
    options: BuildOptions
    curation: Curation
    baselines: Baselines
    summarised: bool = False
    filing: Filing = NO_FILING
    dendrogram: Dendrogram = NO_DENDROGRAM
    scorer: Scorer | None = None
    notices: tuple[str, ...] = ()
    handoff: Handoff | None = None

    @property
    def digest(self) -> str:
        """Equal for trees that file every document alike."""
        return self.centroids.digest + (self.scorer.digest if self.scorer else "")

    def scorer_for(self, points: np.ndarray) -> Scorer | None:
        """The scorer with a class for each of these centroids, none of which is a pin."""
        return self.scorer and self.scorer.following(self.centroids.points, points)
