"""Find the leaf topics among distinct documents."""

from dataclasses import dataclass

import numpy as np

from routing.hierarchy.cuts import cut
from routing.hierarchy.linkage import linkage
from routing.progress import Progress, silent
from routing.topics.geometry import unit
from routing.topics.options import BuildOptions
from routing.topics.scoring import Space
from routing.topics.smoothing import smooth


@dataclass(frozen=True)
class Leaves:
    space: Space
    groups: np.ndarray


def find_leaves(vectors: np.ndarray, options: BuildOptions, progress: Progress = silent) -> Leaves:
    points = unit(vectors)
    merges = linkage(smooth(points, progress), options.linkage, options.metric, progress=progress)
    count = options.leaf_count or max(1, min(len(points) // 10, int(len(points) ** 0.5)))
    width = points.shape[1]
    space = Space(np.zeros(width, np.float32), np.eye(width, dtype=np.float32))
    return Leaves(space, cut(merges, clusters=count))
