"""What a version remembers for the next rebuild, and how a sketch is read from and put into it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from topictree.routing.builder.build import finish
from topictree.routing.builder.draft import Draft
from topictree.routing.executor import Executor
from topictree.routing.progress import Progress
from topictree.routing.text.pipeline import Reading
from topictree.routing.tree.centroids import Filing, Scorer
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Pinned, Sketch
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.statistics import Footprint
from topictree.routing.tree.tree import Build, Taxonomy


def pins(taxonomy: Taxonomy) -> dict[str, str]:
    """The leaf that each pinned document is pinned to."""
    leaves, owners = taxonomy.outline.leaves, taxonomy.scorer.owners
    rows = taxonomy.notes.get("pins", ())
    return {document: leaves[owners[row]].id for document, row in rows}


def sketch_of_draft(draft: Draft, documents: int, taken: Collection[str]) -> Sketch:
    leaves, scorer = draft.outline.leaves, draft.scorer
    cells = [
        Cell.at(leaves[owner].id, centroid)
        for owner, centroid in zip(scorer.owners, scorer.centroids, strict=True)
    ]
    topics = dict(draft.outline.by_id)
    return Sketch(scorer.space, topics, cells, {*taken, *topics}, documents)


def recall(taxonomy: Taxonomy, taken: Collection[str] = ()) -> Sketch:
    """A version as a sketch. One straight from the builder has blank footprints."""
    notes, arrays, outline = taxonomy.notes, taxonomy.anchors, taxonomy.outline
    documents = notes.get("drafted_from", sum(leaf.size for leaf in outline.leaves))
    sketch = sketch_of_draft(Draft(outline, taxonomy.scorer), documents, taken)
    if not arrays:
        return sketch
    pinned = dict(notes["pins"])
    sketch.pins = {
        document: Pinned(sketch.cells[row].topic, sketch.cells[row].centroid)
        for document, row in pinned.items()
    }
    pin_rows = set(pinned.values())
    cells = (cell for row, cell in enumerate(sketch.cells) if row not in pin_rows)
    sketch.cells = [
        replace(cell, anchor=Footprint.from_row(anchor), rest=Footprint.from_row(rest))
        for cell, anchor, rest in zip(cells, arrays["anchors"], arrays["rests"], strict=True)
    ]
    sketch.shaped, sketch.moved = set(notes["shaped"]), set(notes["moved"])
    sketch.born = dict(zip(sketch.topics, arrays["born"].tolist(), strict=True))
    return sketch


def draft_of(sketch: Sketch) -> Draft:
    owners, centroids, _ = zip(*_centroid_rows(sketch), strict=True)
    scorer = Scorer(sketch.space, np.stack(centroids), np.array(owners))
    return Draft(sketch.outline, scorer)


def remember(sketch: Sketch, taxonomy: Taxonomy) -> Taxonomy:
    """The taxonomy, whose scorer is `draft_of(sketch)`'s, with all that `recall` needs."""
    sources = [source for _, _, source in _centroid_rows(sketch)]
    cells = [source for source in sources if isinstance(source, Cell)]
    topics = taxonomy.outline.by_id
    return replace(
        taxonomy,
        notes={
            **taxonomy.notes,
            "drafted_from": sketch.drafted_from,
            "pins": [[pin, row] for row, pin in enumerate(sources) if isinstance(pin, str)],
            "shaped": sorted(sketch.shaped.intersection(topics)),
            "moved": sorted(sketch.moved.intersection(topics)),
        },
        anchors={
            "anchors": np.stack([cell.anchor.to_row() for cell in cells]),
            "rests": np.stack([cell.rest.to_row() for cell in cells]),
            "born": np.array([sketch.born.get(topic, 0) for topic in topics], np.int32),
        },
    )


def seal(
    sketch: Sketch,
    corpus: Corpus,
    options: BuildOptions,
    reading: Reading,
    notes: Mapping[str, Any],
    progress: Progress,
    executor: Executor,
    earlier: Filing | None = None,
) -> Build:
    """File, calibrate, name and link the corpus by a sketch, and remember the sketch.

    `earlier` is where the version with these `notes` filed each row. It stands if no centroid has
    moved since, as on most nights.
    """
    draft = draft_of(sketch)
    known = earlier if notes.get("filed_by") == draft.scorer.digest else None
    built = finish(
        corpus, draft, options, reading, known=known, progress=progress, executor=executor
    )
    notes = {**notes, "filed_by": draft.scorer.digest}
    return replace(built, taxonomy=remember(sketch, replace(built.taxonomy, notes=notes)))


def _centroid_rows(sketch: Sketch) -> list[tuple[int, np.ndarray, Cell | str]]:
    """The scorer's rows: the leaf number, the centroid, and the cell or pinned document it is."""
    numbers = {leaf.id: number for number, leaf in enumerate(sketch.outline.leaves)}
    rows: list[tuple[int, np.ndarray, Cell | str]] = [
        (numbers[cell.topic], cell.centroid, cell) for cell in sketch.cells
    ]
    rows += [(numbers[pin.topic], pin.point, name) for name, pin in sorted(sketch.pins.items())]
    return sorted(rows, key=lambda row: row[0])
