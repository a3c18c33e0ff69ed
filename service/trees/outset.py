"""What a build starts from, read in one snapshot."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Row

from routing.errors import InvalidInput
from service.store.catalog import find_tree, require_tree
from service.store.database import Database, database_now
from service.store.documents import Ledger, read_ledger
from service.store.vectors import supplied_width
from service.store.versions import require_version
from service.trees.base import Base
from service.trees.importing import ImportPlan, plan_import, refuse_overwriting
from service.trees.incoming import Incoming
from service.trees.policy import Policy
from service.trees.selection import Mode, Selection, overlay, within_window


@dataclass(frozen=True)
class Import:
    """A corpus that comes with a build, and what the user has allowed it to do."""

    incoming: Incoming
    mode: Mode | None
    confirm: bool
    overwrite: bool


@dataclass(frozen=True)
class Outset:
    """`selection` is what to build from. `leaving` is what to drop if the build succeeds."""

    now: datetime
    policy: Policy
    base: Base | None
    held: Row[Any] | None
    supplied_width: int | None
    plan: ImportPlan | None
    selection: Selection
    leaving: Ledger

    @property
    def already_built(self) -> bool:
        """Whether the active version, or one held against it, is of these very documents."""
        if self.base is None:
            return False
        built = [self.base.heading]
        if self.held is not None and self.held.base == self.base.heading.number:
            built.append(self.held)
        return self.selection.digest in (version.corpus_digest for version in built)

    def held_is_outdated(self, number: int | None) -> bool:
        """Whether that is the held version, and was built from other documents than these."""
        held = self.held
        return bool(held and held.number == number and held.corpus_digest != self.selection.digest)


def read_outset(database: Database, tree: str, importing: Import | None) -> Outset:
    with database.read() as connection:
        row = find_tree(connection, tree) if importing else require_tree(connection, tree)
        base = held = None
        if row and row.active_version:
            base = Base.read(connection, require_version(connection, tree))
        if row and row.held_version:
            held = require_version(connection, tree, row.held_version)
        now, width = database_now(connection), supplied_width(connection, tree) if row else None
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
    return Outset(now, policy, base, held, width, plan, selection, leaving)
