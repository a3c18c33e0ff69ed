"""How long a database, and a client of it, may keep the other waiting."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# Longer than the longest write, which is the import of a few million documents.
LOCK_WAIT_SECONDS = 120


@dataclass(frozen=True)
class Timeouts:
    """In seconds, for PostgreSQL. The server ends a statement after `statement` (0 is never) or
    a wait of `lock` for a lock, and a transaction whose client has said nothing for `idle_write`
    or `idle_read`. The client gives up a server that has said nothing for `reply`.
    """

    statement: float
    lock: float
    idle_write: float
    idle_read: float
    reply: float


# A writer holds its tree's lock, so it is ended before the next one tires of waiting. A reader
# blocks nobody but a migration, and may be feeding a slow pipe.
PATIENT = Timeouts(
    statement=0,
    lock=LOCK_WAIT_SECONDS,
    idle_write=LOCK_WAIT_SECONDS - 30,
    idle_read=3600,
    reply=300,
)
# `statement` is under `reply`, so that a server that is only busy says so itself. `lock` is
# under PostgreSQL's deadlock timeout, so that in a deadlock with pg_restore it is we who give way.
QUICK = Timeouts(statement=3, lock=0.25, idle_write=20, idle_read=20, reply=5)

in_force: ContextVar[Timeouts] = ContextVar("timeouts", default=PATIENT)


@contextmanager
def quick_timeouts() -> Iterator[None]:
    """For small queries that are soon repeated, and would rather fail than wait."""
    token = in_force.set(QUICK)
    try:
        yield
    finally:
        in_force.reset(token)
