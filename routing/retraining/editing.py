"""Apply one edit to a build."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from routing.errors import InvalidInput
from routing.executor import IN_PROCESS, Executor
from routing.progress import Progress, silent
from routing.retraining.anchors import adopt_groups
from routing.retraining.edits import Edit, Lock, Rename, Split
from routing.retraining.lineage import Change, follow, net_lineage
from routing.retraining.memory import draft_of, recall, remember, seal
from routing.retraining.relinking import relink
from routing.retraining.reshaping import require, reshape
from routing.retraining.sketch import Sketch
from routing.retraining.splitting import part_centroids, split_leaf
from routing.retraining.survey import Survey
from routing.topics.builder import sized
from routing.topics.corpus import Corpus
from routing.topics.geometry import take
from routing.topics.taxonomy import Build

# A leaf is split by this many of its documents at most.
SPLIT_DOCUMENTS = 8000


@dataclass(frozen=True)
class Edited:
    """`edit` is the one to log: a split now has the ids of its parts."""

    build: Build
    lineage: tuple[Change, ...]
    edit: Edit


def apply_edit(
    build: Build,
    edit: Edit,
    corpus: Corpus | None = None,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Edited:
    """Where `edit.needs_corpus`, the result has the rows of `corpus`, and otherwise of `build`."""
    if edit.needs_corpus and not corpus:
        raise InvalidInput(f"A {edit.kind} needs the tree's documents, and there are none.")
    taxonomy = build.taxonomy
    sketch = recall(taxonomy, taken)
    if isinstance(edit, Split):
        assert corpus is not None
        leaves = taxonomy.scorer.file(corpus.vectors, progress=progress, executor=executor).leaves
        edit = _split(sketch, edit, corpus, leaves)
    else:
        reshape(sketch, edit, corpus)
    adopt_groups(sketch)

    if corpus is not None and edit.needs_corpus:
        options, reading = taxonomy.options, taxonomy.reading
        edited = seal(sketch, corpus, options, reading, taxonomy.notes, progress, executor)
    elif isinstance(edit, Rename | Lock):
        edited = replace(build, taxonomy=replace(taxonomy, outline=sketch.outline))
    else:
        edited = _regrouped(build, sketch)
    return Edited(edited, net_lineage(taxonomy.outline, sketch.outline, sketch.changes), edit)


def _split(sketch: Sketch, edit: Split, corpus: Corpus, leaves: np.ndarray) -> Split:
    require(sketch, [edit.topic], unlocked=True)
    if sketch.children(edit.topic):
        raise InvalidInput(
            f"The topic {edit.topic} already has subtopics. Split one of its leaves."
        )
    if edit.parts < 2:
        raise InvalidInput(f"A split needs at least 2 parts, not {edit.parts}.")
    rows = corpus.distinct[leaves[corpus.distinct] == sketch.outline.spans[edit.topic].start]
    rows = rows[:SPLIT_DOCUMENTS]
    if len(rows) < edit.parts:
        raise InvalidInput(
            f"The topic {edit.topic} cannot be split into {edit.parts} parts with {len(rows)}"
            " distinct documents."
        )
    points = sketch.space.project(take(corpus.vectors, rows))
    centroids = part_centroids(points, edit.parts, corpus.texts(rows.tolist()))
    parts = split_leaf(sketch, edit.topic, centroids)
    sketch.measure(Survey.of(corpus, leaves, sketch.space))
    return replace(edit, ids=parts)


def _regrouped(build: Build, sketch: Sketch) -> Build:
    """The build after a merge or a move, which leave every document with the centroid it had."""
    before, draft = build.taxonomy.outline, draft_of(sketch)
    heirs = (follow(leaf.id, sketch.changes, draft.outline)[0] for leaf in before.leaves)
    new_leaves = np.array([draft.outline.spans[heir].start for heir in heirs], np.int32)
    filing = replace(build.filing, leaves=new_leaves[build.filing.leaves])
    outline = sized(draft.outline, filing.leaves)
    dendrogram = relink(build, outline, new_leaves, recall(build.taxonomy).leaf_sums())
    taxonomy = replace(build.taxonomy, outline=outline, scorer=draft.scorer)
    return Build(remember(sketch, taxonomy), filing, dendrogram)
