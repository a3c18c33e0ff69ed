"""What a build starts from: the documents, the active version, the options and the model."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from topictree.routing.corpus.gather import planning_sample
from topictree.routing.digests import NO_VECTOR
from topictree.routing.embedding.encoder import identify_model
from topictree.routing.errors import InvalidInput
from topictree.routing.progress import Progress
from topictree.routing.text.pipeline import TextPipeline, plan_pipeline
from topictree.routing.tree.options import BuildOptions
from topictree.service.documents.corpus import VectorSource
from topictree.service.documents.ingest import ImportPlan, plan_import, refuse_overwriting
from topictree.service.documents.selection import Mode, Selection, overlay
from topictree.service.documents.staging import Incoming
from topictree.service.policy import Policy
from topictree.service.store.catalog import find_tree, require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.documents import Ledger, next_arrival, read_ledger, to_arrival
from topictree.service.store.history import taken_ids
from topictree.service.store.vectors import supplied_width
from topictree.service.store.versions import LoadedVersion, Version, read_build, require_version
from topictree.service.versions.publish import held_corrections


@dataclass(frozen=True)
class Import:
    """A corpus that comes with a build, and what the user has allowed it to do."""

    incoming: Incoming
    mode: Mode | None
    confirm: bool
    overwrite: bool


@dataclass(frozen=True)
class BuildInputs:
    """`selection` is what to build from. `leaving` is what to drop if the build succeeds.

    `base` is the active version, `held` a held build, and `taken` every topic id given out so far.
    `arrival` lies after every stored document and no later than the imported ones.
    """

    arrival: int
    policy: Policy
    base: LoadedVersion | None
    held: Version | None
    taken: frozenset[str]
    supplied_width: int | None
    plan: ImportPlan | None
    selection: Selection
    leaving: Ledger

    @property
    def already_built(self) -> bool:
        """Whether the active version, or one held against it, is of these very documents."""
        if self.base is None:
            return False
        built: list[Version] = [self.base]
        if self.held is not None and self.held.base == self.base.number:
            built.append(self.held)
        return self.selection.digest in (version.corpus_digest for version in built)

    def held_is_outdated(self, number: int | None) -> bool:
        """Whether that is the held version, and was built from other documents than these."""
        held = self.held
        return bool(held and held.number == number and held.corpus_digest != self.selection.digest)


def read_inputs(database: Database, tree: str, importing: Import | None) -> BuildInputs:
    with database.read() as connection:
        row = find_tree(connection, tree) if importing else require_tree(connection, tree)
        base = held = None
        if row and row.active_version:
            base = read_build(connection, require_version(connection, tree))
        if row and row.held_version and not held_corrections(connection, tree):
            held = require_version(connection, tree, row.held_version)
        now, width = database_now(connection), supplied_width(connection, tree) if row else None
        arrival, taken = next_arrival(connection, tree), taken_ids(connection, tree)
        stored = read_ledger(connection, tree)
        plan = plan_import(connection, tree, importing.incoming, stored) if importing else None

    live = np.flatnonzero(~stored.dropped)
    live = live[np.argsort(stored.arrivals[live])]
    selection, leaving = Selection.of_stored(database, tree, stored[live]), stored[:0]
    if importing and plan:
        selection, leaving = overlay(selection, plan.incoming, importing.mode, importing.confirm)
        if not importing.overwrite:
            refuse_overwriting(plan)
    if not len(selection):
        raise InvalidInput(f"The tree {tree!r} has no documents to build from.")
    policy = Policy.of(row)
    if not (kept := within_window(selection.ledger, policy, now)).all():
        selection, leaving = selection[kept], leaving + selection.ledger[~kept]
    if not len(selection):
        raise InvalidInput(f"No document of the tree {tree!r} is recent enough for its window.")
    return BuildInputs(arrival, policy, base, held, taken, width, plan, selection, leaving)


def within_window(ledger: Ledger, policy: Policy, now: datetime) -> np.ndarray:
    """For each document, whether the tree's window keeps it."""
    kept = np.ones(len(ledger), bool)
    if policy.window_days is not None:
        kept &= ledger.times >= to_arrival(now - timedelta(days=policy.window_days))
    if policy.window_documents is not None:
        kept[np.lexsort((ledger.arrivals, ledger.times))[: -policy.window_documents]] = False
    return kept


def choose_vector_source(
    selection: Selection,
    previous: VectorSource | None,
    options: BuildOptions,
    *,
    model_given: bool,
    fresh: bool,
    stored_width: int | None,
    now: int,
    progress: Progress,
) -> VectorSource:
    """A plain rebuild keeps the cleaning rules and the model. `now` is an arrival."""
    pipeline = _choose_pipeline(selection, previous, options, model_given, fresh, progress)
    supplied_width = selection.incoming.width if selection.incoming else None
    if pipeline.model is not None:
        width, holder = pipeline.model.width, f"the model {pipeline.model.name} makes"
    elif previous and not fresh:
        width, holder = previous.width, "the tree's have"
    else:
        width, holder = supplied_width or stored_width or 0, ""
    if supplied_width not in (None, width):
        raise InvalidInput(f"These vectors have {supplied_width} dimensions, and {holder} {width}.")
    if previous is None:
        return VectorSource(pipeline, width)
    before, after = previous.pipeline.model, pipeline.model
    # A model that is named for a tree of vectors is taken to be the one that made them.
    same = not after or (before.same_model(after) if before else width == previous.width)
    return VectorSource(pipeline, width, previous.vectors_since if same else now)


def _choose_pipeline(
    selection: Selection,
    previous: VectorSource | None,
    options: BuildOptions,
    model_given: bool,
    fresh: bool,
    progress: Progress,
) -> TextPipeline:
    lacking = selection.ledger.vector_digests == NO_VECTOR
    model = previous.pipeline.model if previous else None
    # Text alone may take the place of a whole corpus of vectors, but it cannot join one.
    if previous and not fresh and (model or not lacking.all()):
        if model_given and options.model:
            progress("loading the model")
            return replace(previous.pipeline, model=identify_model(options.model), remark=None)
        return previous.pipeline
    sample = planning_sample(selection.ledger.text_digests, selection.texts)
    if model and options.model and not model_given:
        # The name may have moved on to other weights since; the version knows which were meant.
        return replace(plan_pipeline(sample, None, embeds=False, progress=progress), model=model)
    embeds = lacking.all() if previous and not model else lacking.any()
    return plan_pipeline(sample, options.model, embeds=bool(embeds), progress=progress)
