"""The dendrogram as SciPy's linkage matrix, with a file beside it that names its rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from topictree.routing.files import written
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Dendrogram
from topictree.service.records import json_line


def write_linkage(
    path: Path, outline: Outline, dendrogram: Dendrogram, ids: Sequence[str | None]
) -> Path:
    """Returns the path of the second file.

    There, document `ids[i]` is at row `rows[i]`. That is row i, unless the build was summarised.
    `topics` gives each topic's node.
    """
    order = np.argsort(dendrogram.units, kind="stable")
    nodes = zip(outline.topics, dendrogram.nodes.tolist(), strict=True)
    key = {
        "ids": [ids[row] for row in order.tolist()],
        "rows": dendrogram.units[order].tolist(),
        "topics": {topic.id: node for topic, node in nodes if node >= 0},
    }
    key_path = path.parent / f"{path.stem}.ids.json"
    with written(path) as matrix, written(key_path) as stream:
        np.save(matrix, dendrogram.merges, allow_pickle=False)
        stream.write(json_line(key).encode())
    return key_path
