"""Each document with its topics, as CSV or JSON, a chunk at a time."""

from collections.abc import Callable, Iterator
from typing import TextIO

import numpy as np

from topictree.routing.vectors.geometry import chunks
from topictree.service.exports.spreadsheet import write_csv
from topictree.service.records import json_line
from topictree.service.trees.catalog import view_of
from topictree.service.versions.loading import LoadedVersion

# Fetches the texts of some document keys.
Texts = Callable[[np.ndarray], list[str]]
Assignment = tuple[str, int, *tuple[str, ...]]


def write_assignments_csv(stream: TextIO, stored: LoadedVersion, texts: Texts | None) -> None:
    outline = stored.fitted.outline
    levels = range(1, outline.depth + 1)
    header = ["id", "topic_id", "topic", "path"]
    header += [column for level in levels for column in (f"level_{level}_id", f"level_{level}")]
    write_csv(stream, [[*header, "text"] if texts else header])
    cells = []
    for leaf in outline.leaves:
        path = outline.paths[leaf.id]
        steps = [cell for topic in path for cell in (topic.id, topic.name)]
        steps += [""] * 2 * (outline.depth - len(path))
        cells.append([leaf.id, leaf.name, " > ".join(topic.name for topic in path), *steps])
    rows = ([name, *cells[leaf], *text] for name, leaf, *text in _assignments(stored, texts))
    write_csv(stream, rows)


def write_tree_json(stream: TextIO, stored: LoadedVersion, texts: Texts | None) -> None:
    """The tree as JSON, with `assignments` added, one on each line."""
    fitted = stored.fitted
    outline = fitted.outline
    paths = [[topic.id for topic in outline.paths[leaf.id]] for leaf in outline.leaves]
    tree = view_of(stored.tree, stored.number, fitted)
    stream.write(json_line(tree).removesuffix("}") + ', "assignments": [')
    separator = "\n"
    for name, leaf, *text in _assignments(stored, texts):
        entry = {"id": name, "path": paths[leaf]} | ({"text": text[0]} if text else {})
        stream.write(separator + json_line(entry))
        separator = ",\n"
    stream.write("\n]}\n")


def _assignments(stored: LoadedVersion, texts: Texts | None) -> Iterator[Assignment]:
    """The id, leaf number and perhaps text of each document that is still stored."""
    leaves = stored.fitted.filing.leaves
    for rows in chunks(len(leaves)):
        columns = [stored.ids[rows], leaves[rows].tolist()]
        if texts:
            columns.append(texts(stored.keys[rows]))
        yield from (row for row in zip(*columns, strict=True) if row[0] is not None)
