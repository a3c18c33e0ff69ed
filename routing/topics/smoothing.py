"""Pull each document towards its neighbours, so that linking follows subjects and not wording."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from routing.progress import Progress, silent
from routing.topics.geometry import unit
from routing.topics.neighbours import nearest


def smooth(points: np.ndarray, progress: Progress = silent) -> np.ndarray:
    found, _ = nearest(points, min(15, len(points) // 20), progress)
    count, each = found.shape
    graph = csr_array(
        (np.ones(found.size, np.float32), found.ravel(), np.arange(count + 1) * each),
        shape=(count, count),
    )
    graph = graph.maximum(graph.T) + eye_array(count, dtype=np.float32)
    for _ in range(3):
        points = unit(graph @ points)
    return points
