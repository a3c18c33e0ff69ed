"""How a tree gathers and keeps documents, and how much change a rebuild may bring unasked."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from sqlalchemy import Row

from topictree.routing.errors import InvalidInput
from topictree.routing.retraining.gate import DEFAULT_BUDGET
from topictree.service.store.catalog import (
    DEFAULT_CAPTURE_CAP,
    LARGEST_NUMBER,
    find_tree,
    require_tree,
    update_tree,
)
from topictree.service.store.database import Database, database_now

_LONGEST_WINDOW_DAYS = 36_500


@dataclass(frozen=True)
class Policy:
    """A window of None keeps every document."""

    capture: bool = False
    capture_cap: int = DEFAULT_CAPTURE_CAP
    window_documents: int | None = None
    window_days: int | None = None
    gate_budget: float = DEFAULT_BUDGET

    def __post_init__(self) -> None:
        _check_count("The capture cap", self.capture_cap, LARGEST_NUMBER)
        if self.window_documents is not None:
            _check_count("A window of documents", self.window_documents, LARGEST_NUMBER)
        if self.window_days is not None:
            _check_count("A window of days", self.window_days, _LONGEST_WINDOW_DAYS)
        if not isinstance(self.capture, bool):
            raise InvalidInput("Capture is either on or off.")
        if not isinstance(self.gate_budget, int | float) or not 0 <= self.gate_budget <= 1:
            raise InvalidInput("The gate's budget is a share from 0 to 1, such as 0.15.")

    @classmethod
    def of(cls, tree: Row[Any] | None) -> "Policy":
        return cls(*(getattr(tree, field.name) for field in fields(cls))) if tree else cls()


def _check_count(what: str, count: object, most: int) -> None:
    if not isinstance(count, int) or not 1 <= count <= most:
        raise InvalidInput(f"{what} must be a whole number from 1 to {most:,}.")


def get_policy(database: Database, tree: str) -> Policy:
    with database.read() as connection:
        return Policy.of(require_tree(connection, tree))


def set_policy(database: Database, tree: str, **changes: Any) -> Policy:
    """A new window takes effect at the next build."""
    with database.write(tree) as connection:
        row = require_tree(connection, tree)
        policy = replace(Policy.of(row), **changes)
        since = (row.capture_since or database_now(connection)) if policy.capture else None
        update_tree(connection, tree, capture_since=since, **asdict(policy))
    return policy


def get_columns(database: Database, tree: str) -> dict[str, Any]:
    """How the tree's last file was read. Empty for a new tree, and it creates no database."""
    if database.is_missing:
        return {}
    with database.read() as connection:
        row = find_tree(connection, tree)
    return json.loads(row.column_choices) if row and row.column_choices else {}


def set_columns(database: Database, tree: str, columns: Mapping[str, Any]) -> None:
    with database.write(tree) as connection:
        require_tree(connection, tree)
        update_tree(connection, tree, column_choices=json.dumps(dict(columns)))
