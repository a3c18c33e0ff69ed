"""The dendrogram in Newick, with documents at the tips and topics named on their nodes."""

import re
from collections.abc import Sequence
from typing import TextIO

from topictree.routing.hierarchy.merges import children, peak_heights
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Dendrogram
from topictree.routing.vectors.geometry import members_of

# Newick has no way to hold a line break in a label, and other controls can drive a terminal.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def write_newick(
    stream: TextIO, outline: Outline, dendrogram: Dendrogram, ids: Sequence[str | None]
) -> None:
    """A document that is gone is a tip with no name.

    The documents of a summarised unit, or the only document of a topic, hang from that node by
    branches of length 0.
    """
    pairs = children(dendrogram.merges).tolist()
    heights = peak_heights(dendrogram.merges).tolist()
    units = len(pairs) + 1
    members = members_of(dendrogram.units, units)
    labels = {
        node: _quoted(f"{topic.id} {topic.name}")
        for topic, node in zip(outline.topics, dendrogram.nodes.tolist(), strict=True)
    }
    waiting: list[int | str] = [";\n", len(heights) - 1]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            stream.write(node)
        elif node >= units:
            left, right = pairs[node - units]
            to_left, to_right = (heights[node] - heights[child] for child in (left, right))
            waiting += [f":{to_right!r}){labels.get(node, '')}", right, f":{to_left!r},", left, "("]
        elif len(members[node]) == 1 and node not in labels:
            stream.write(_quoted(ids[members[node][0]]))
        else:
            tips = ",".join(f"{_quoted(ids[row])}:0" for row in members[node])
            stream.write(f"({tips}){labels.get(node, '')}")


def _quoted(label: str | None) -> str:
    if label is None:
        return ""
    spelled = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", label)
    return "'" + spelled.replace("'", "''") + "'"
