"""Building, rebuilding and editing a tree in memory, as the service does a stored one.

Importing this brings numba and SciPy.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from topictree.routing.builder.build import build
from topictree.routing.builder.labels.feedback import held_out_scores, review_items
from topictree.routing.corpus.gather import gather
from topictree.routing.corpus.memory import DocumentTable, EarlierEmbeddings
from topictree.routing.digests import at, digest_texts, positions
from topictree.routing.edits.apply import apply_edit, refiles
from topictree.routing.edits.commands import Correct, Edit
from topictree.routing.edits.corrections import Correction, apply_corrections
from topictree.routing.embedding.encoder import ModelIdentity, identify_model
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.inputs import ids_by_text
from topictree.routing.library.details import Details
from topictree.routing.library.snapshot import Snapshot
from topictree.routing.progress import Progress
from topictree.routing.retraining.old_topics import approve
from topictree.routing.retraining.rebuild import rebuild_and_gate
from topictree.routing.router.label_scores import LabelScores
from topictree.routing.text.pipeline import TextPipeline, plan_pipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.labels import Category
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.options import BuildOptions, gives_count
from topictree.routing.tree.review_item import ReviewItem
from topictree.routing.tree.taxonomy import categories_of, has_categories
from topictree.routing.tree.taxonomy_file import read_taxonomy

NO_DOCUMENTS = "The tree was loaded without its documents"


@dataclass(frozen=True)
class _Read:
    """Documents, and the corpus that has the same rows."""

    documents: DocumentTable
    corpus: Corpus
    embeddings: EarlierEmbeddings | None
    pipeline: TextPipeline


def first_build(rows: DocumentTable, given: Mapping[str, Any], progress: Progress) -> Snapshot:
    given, model = _with_model_named(given)
    taxonomy = _taxonomy(given.pop("taxonomy", None))
    options, documents = BuildOptions().updated(given), rows.distinct()
    if not len(documents):
        raise InvalidInput("The corpus holds no documents with text.")
    pipeline = _plan(documents, model or options.model, progress)
    read = _read(documents, pipeline, None, progress, options.effort, taxonomy)
    revision = Revision.first(build(read.corpus, options, read.pipeline, progress=progress))
    return _next(None, revision, read, _order(rows))


def update(
    previous: Snapshot,
    rows: DocumentTable,
    given: Mapping[str, Any],
    *,
    fresh: bool,
    replacing: bool,
    budget: float,
    progress: Progress,
) -> tuple[Snapshot, tuple[str, ...]]:
    """The next tree, and the gate's objections to it. With any, the tree is as if approved."""
    tree, kept = previous.tree, None if replacing else previous.documents
    given, model = _with_model_named(given)
    taxonomy = _taxonomy(given.pop("taxonomy", None))
    if has_categories(tree.outline, taxonomy):
        taxonomy = ()
    options, pipeline = tree.options.updated(given), tree.pipeline
    if "model" in given:
        pipeline = replace(pipeline, model=model or identify_model(given["model"]), remark=None)
    before, after = tree.pipeline.model, pipeline.model
    re_encoded = bool(before and after and not before.same_model(after))
    if kept is not None and re_encoded:
        kept = kept.without_vectors()
    if not (fresh and kept is None):
        _check_width(rows, after.width if after else tree.centroids.space.width)

    documents = rows.distinct() if kept is None else kept.overlaid(rows.distinct())
    if not len(documents):
        cause = "No documents were given" if replacing else NO_DOCUMENTS
        raise InvalidInput(f"{cause}, so there are none to build from.")
    if fresh:
        pipeline = _plan(documents, after if options.model else None, progress)
    same_model = before is not None and before == pipeline.model
    cache = previous.embeddings if same_model else None
    read = _read(documents, pipeline, cache, progress, options.effort, taxonomy)
    earlier = _filing_of(previous, read.documents, whatever_vector=fresh or re_encoded)
    revision, objections = rebuild_and_gate(
        read.corpus,
        tree,
        earlier,
        options,
        read.pipeline,
        counts_given=gives_count(given),
        fresh=fresh,
        re_encoded=re_encoded,
        imported=previous.documents is None and not replacing,
        taken=previous.taken,
        budget=budget,
        progress=progress,
    )
    order = _order(rows) if kept is None else np.append(previous.order, _order(rows))
    if revision is None:
        # The tree stands, and keeps its own rows.
        same = replace(previous, order=order, documents=read.documents, embeddings=read.embeddings)
        return same, ()
    if objections:
        revision = replace(revision, tree=approve(revision.tree))
    return _next(previous, revision, read, order), objections


def edit(previous: Snapshot, command: Edit, progress: Progress) -> Snapshot:
    tree = previous.tree
    wanted = command.needs_corpus or (refiles(tree, command) and previous.documents is not None)
    read = _read_own(previous, f"a {command.kind}", progress) if wanted else None
    corpus = read.corpus if read else None
    earlier = _filing_of(previous, read.documents, whatever_vector=False) if read else None
    revision, _ = apply_edit(
        tree, command, corpus, earlier=earlier, taken=previous.taken, progress=progress
    )
    return _next(previous, revision, read, previous.order)


def correct(
    previous: Snapshot, rows: DocumentTable, budget: float, progress: Progress
) -> tuple[Snapshot, tuple[str, ...], Correction]:
    """The next tree, the gate's objections to it, and the report. Unlabelled rows are skipped."""
    tree, kept = previous.tree, _own_documents(previous, "a correction")
    rows = replace(rows, ids=ids_by_text(rows.ids, rows.raw_texts, kept.ids, kept.text_digests))
    labelled = {rows.ids[row]: row for row, label in enumerate(rows.row_labels) if label}
    if not labelled:
        raise InvalidInput("There are no corrections: every label is blank.")
    _check_width(rows, tree.centroids.space.width)

    def place(document: str) -> str:
        return f"The document at index {labelled[document]}"

    new = labelled.keys() - set(kept.ids)
    wanted = [
        bool(label) and (bool(text) or id_ in new)
        for id_, text, label in zip(rows.ids, rows.raw_texts, rows.row_labels, strict=True)
    ]
    # The labels live in the tree's corrections, as they do in a stored version.
    arriving = replace(rows, row_labels=[()] * len(rows))[np.array(wanted)].distinct()
    if lacking := new.difference(arriving.ids):
        first = min(lacking, key=labelled.__getitem__)
        raise NotFound(f"{place(first)} has no text, and the tree has no document {first!r}.")
    read = _read(kept.overlaid(arriving), tree.pipeline, previous.embeddings, progress)
    corrected = apply_corrections(
        tree,
        Correct(tuple(labelled), tuple(rows.row_labels[row] for row in labelled.values())),
        read.corpus,
        _filing_of(previous, read.documents, whatever_vector=False),
        added=len(new),
        place=place,
        budget=budget,
        taken=previous.taken,
        progress=progress,
    )
    if corrected.revision is None:
        return previous, (), corrected.report
    order = np.append(previous.order, digest_texts([id_ for id_ in labelled if id_ in new]))
    return _next(previous, corrected.revision, read, order), corrected.objections, corrected.report


def review(snapshot: Snapshot, limit: int, progress: Progress) -> list[ReviewItem]:
    read = _read_own(snapshot, "a review", progress)
    return review_items(snapshot.tree, read.corpus, limit, read.documents.texts)


def cross_validate(snapshot: Snapshot, progress: Progress) -> LabelScores:
    return held_out_scores(snapshot.tree, _read_own(snapshot, "cross-validation", progress).corpus)


def _check_width(rows: DocumentTable, width: int) -> None:
    if rows.width not in (0, width):
        raise InvalidInput(f"The vectors have {rows.width} numbers each; this tree takes {width}.")


def _own_documents(snapshot: Snapshot, purpose: str) -> DocumentTable:
    if snapshot.documents is None:
        raise Conflict(f"{NO_DOCUMENTS}, which {purpose} needs. Update it with them.")
    return snapshot.documents


def _read_own(snapshot: Snapshot, purpose: str, progress: Progress) -> _Read:
    documents = _own_documents(snapshot, purpose)
    return _read(documents, snapshot.tree.pipeline, snapshot.embeddings, progress)


def _taxonomy(given: Any) -> tuple[Category, ...]:
    """From a file, or from its entries."""
    if given is None:
        return ()
    return categories_of(read_taxonomy(Path(given)) if isinstance(given, str | PathLike) else given)


def _with_model_named(given: Mapping[str, Any]) -> tuple[dict[str, Any], ModelIdentity | None]:
    """Options hold a model's name only, so an object is identified here. None is no option."""
    options = {name: value for name, value in given.items() if value is not None}
    if isinstance(options.get("model", ""), str | PathLike):
        return options, None
    model = identify_model(options["model"])
    return options | {"model": model.name}, model


def _plan(
    documents: DocumentTable, model: ModelIdentity | str | None, progress: Progress
) -> TextPipeline:
    if isinstance(model, ModelIdentity):
        planned = plan_pipeline(documents.sample(), None, embeds=False, progress=progress)
        return replace(planned, model=model)
    embeds = not documents.supplied.all()
    return plan_pipeline(documents.sample(), model, embeds=embeds, progress=progress)


def _read(
    documents: DocumentTable,
    pipeline: TextPipeline,
    cache: EarlierEmbeddings | None,
    progress: Progress,
    effort: str | None = None,
    taxonomy: tuple[Category, ...] = (),
) -> _Read:
    model = pipeline.model
    if model and documents.width not in (0, model.width):
        raise InvalidInput(
            f"The vectors have {documents.width} numbers each, and the model {model.name!r} makes "
            f"{model.width}."
        )
    width = model.width if model else documents.width
    gathered = gather(documents, pipeline, width, cache, effort=effort, progress=progress)
    embeddings = EarlierEmbeddings(gathered.inputs, gathered.corpus.vectors)
    # A table's vectors must not pass for the model's.
    kept = None if gathered.pipeline.lone_table else embeddings
    corpus = replace(gathered.corpus, taxonomy=taxonomy)
    return _Read(documents[gathered.usable], corpus, kept, gathered.pipeline)


def _order(rows: DocumentTable) -> np.ndarray:
    return np.where(rows.filled, digest_texts(rows.ids), 0)


def _filing_of(previous: Snapshot, documents: DocumentTable, *, whatever_vector: bool) -> Filing:
    """Where each document was filed. Its leaf is -1 if it was not there with the same content."""
    before, now = previous.text_digests, documents.text_digests
    if not whatever_vector:
        before, now = before ^ previous.vector_digests, now ^ documents.vector_digests
    found = positions(digest_texts(documents.ids), digest_texts(previous.ids))
    return previous.tree.filing.carried(found, at(before, found) == now)


def _next(
    previous: Snapshot | None, revision: Revision, read: _Read | None, order: np.ndarray
) -> Snapshot:
    """With nothing `read`, the revision has the rows of `previous`."""
    for notice in revision.tree.notices:
        warnings.warn(notice, stacklevel=4)
    revision = replace(revision, tree=replace(revision.tree, notices=()))
    lineage = (*(previous.lineage if previous else ()), *revision.lineage)
    taken = frozenset({*(previous.taken if previous else ()), *revision.tree.outline.by_id})
    if read is None:
        assert previous is not None
        return replace(previous, tree=revision.tree, lineage=lineage, taken=taken)
    documents = read.documents
    return Snapshot(
        revision.tree,
        lineage,
        taken,
        documents.ids,
        documents.text_digests,
        documents.vector_digests,
        order,
        documents,
        read.embeddings,
        previous.details if previous else Details(),
    )
