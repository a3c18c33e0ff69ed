"""Exporting one version of a tree."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.files import as_text, written
from topictree.routing.library.snapshot import write_snapshot
from topictree.routing.tree.taxonomy import entries_of
from topictree.routing.tree.taxonomy_file import is_json, write_taxonomy
from topictree.routing.vectors.geometry import members_of
from topictree.service.exports.assignments import Texts, write_assignments_csv, write_tree_json
from topictree.service.exports.formats import PICTURES, WITH_TEXT
from topictree.service.exports.matrix import write_linkage
from topictree.service.exports.newick import write_newick
from topictree.service.exports.tree_file import snapshot_of
from topictree.service.store.database import Database
from topictree.service.versions.loading import LoadedVersion, document_texts, load_build
from topictree.service.web.export import explorer_html

# Typical documents for each topic, in a page that was asked to hold text.
EXAMPLES = 3


@dataclass(frozen=True)
class Export:
    """`notices` are sentences for the user."""

    tree: str
    version: int
    format: str
    files: tuple[str, ...]
    notices: tuple[str, ...]


def export_tree(
    database: Database,
    tree: str,
    kind: str,
    output: Path | None,
    *,
    version: int | None = None,
    with_text: bool = False,
    as_json: bool = False,
) -> Export:
    """With no `output`, write to standard output. No text is exported unless `with_text`."""
    _check(database, kind, output, with_text)
    stored = load_build(database, tree, version)
    texts = partial(document_texts, database) if with_text else None
    outline, dendrogram = stored.fitted.outline, stored.fitted.dendrogram
    files, notices = [output] if output else [], []
    if kind == "taxonomy":
        _write_taxonomy(stored, output, as_json)
    elif kind == "linkage" and output:
        files.append(write_linkage(output, outline, dendrogram, stored.ids))
    else:
        with written(output) as stream:
            if kind == "tree":
                write_snapshot(stream, snapshot_of(database, stored, with_text=with_text))
            elif kind in PICTURES:
                notices += _write_picture(stream, stored, kind)
            else:
                _write_text(stream, stored, kind, texts)
    if kind in ("linkage", "newick") and len(dendrogram.merges) + 1 < len(stored.ids):
        notices.append("The build was summarised, so documents share the dendrogram's rows.")
    return Export(tree, stored.number, kind, tuple(map(str, files)), tuple(notices))


def _check(database: Database, kind: str, output: Path | None, with_text: bool) -> None:
    if with_text and kind not in WITH_TEXT:
        raise InvalidInput(f"Only these formats can hold text: {', '.join(WITH_TEXT)}.")
    if output is None and kind in ("tree", "linkage", "png"):
        raise InvalidInput(f"The {kind} format needs a file.", "output")
    # CSV cannot escape the control characters that ids and texts may hold.
    if output is None and kind == "csv" and sys.stdout.isatty():
        raise InvalidInput("CSV is not printed to a terminal. Pipe it, or name a file.", "output")
    own_file = database.engine.url.database if database.is_sqlite else None
    if output and own_file and output.resolve() == Path(own_file).resolve():
        raise InvalidInput(f"{output} is the database. Export to another file.")


def _write_taxonomy(stored: LoadedVersion, output: Path | None, as_json: bool) -> None:
    if not (entries := entries_of(stored.fitted.outline)):
        raise InvalidInput(f"The tree {stored.tree!r} has no labels, so it has no taxonomy.")
    with written(output) as stream, as_text(stream) as text:
        write_taxonomy(text, entries, as_json=is_json(output) if output else as_json)


def _write_picture(stream: BinaryIO, stored: LoadedVersion, kind: str) -> list[str]:
    from topictree.routing.pictures.tree import tree_picture

    title = f"{stored.tree}, version {stored.number}"
    picture = tree_picture(stored.fitted.outline, stored.fitted.dendrogram, title, kind)
    stream.write(picture.content)
    if picture.missing_glyphs:
        return ["No installed font has all the characters of the names. An SVG keeps them as text."]
    return []


def _write_text(stream: BinaryIO, stored: LoadedVersion, kind: str, texts: Texts | None) -> None:
    outline = stored.fitted.outline
    with as_text(stream) as text:
        if kind == "csv":
            write_assignments_csv(text, stored, texts)
        elif kind == "json":
            write_tree_json(text, stored, texts)
        elif kind == "newick":
            write_newick(text, outline, stored.fitted.dendrogram, stored.ids)
        else:
            examples = _typical_texts(stored, texts) if texts else None
            text.write(
                explorer_html(outline, tree=stored.tree, version=stored.number, examples=examples)
            )


def _typical_texts(stored: LoadedVersion, texts: Texts) -> dict[str, list[str]]:
    filing, leaves = stored.fitted.filing, stored.fitted.outline.leaves
    present = np.array([name is not None for name in stored.ids])
    examples = {}
    for leaf, rows in zip(leaves, members_of(filing.leaves, len(leaves)), strict=True):
        kept = rows[present[rows]]
        best = kept[np.argsort(-filing.fits[kept], kind="stable")[:EXAMPLES]]
        examples[leaf.id] = [text for text in dict.fromkeys(texts(stored.keys[best])) if text]
    return examples
