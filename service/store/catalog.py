"""The row that each tree has."""

import re
import secrets
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select, update

from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.retraining.gate import DEFAULT_BUDGET
from topictree.service.store.database import database_now
from topictree.service.store.tables import trees

DEFAULT_CAPTURE_CAP = 10_000

# What is safe in a URL's path, a file's name and a metric's label.
_NAME = re.compile(r"\w[\w.-]{0,63}")
_NAMES_LISTED = 10

# PostgreSQL's integer, which holds version numbers and counts.
LARGEST_NUMBER = 2**31 - 1


def check_name(tree: str) -> None:
    if not _NAME.fullmatch(tree):
        raise InvalidInput(
            "A tree's name is up to 64 letters, digits, dots, hyphens and underscores, "
            "and starts with neither a dot nor a hyphen."
        )


def find_tree(connection: Connection, tree: str) -> Row[Any] | None:
    if not _NAME.fullmatch(tree):
        return None
    return connection.execute(select(trees).where(trees.c.name == tree)).first()


def require_tree(connection: Connection, tree: str) -> Row[Any]:
    if row := find_tree(connection, tree):
        return row
    names = connection.scalars(select(trees.c.name).order_by("name").limit(_NAMES_LISTED)).all()
    listed = f"The trees are: {', '.join(names)}."
    hint = listed if names else "Make one with `topictree build CORPUS`."
    raise NotFound(f"There is no tree named {tree[:64]!r}. {hint}")


def ensure_tree(connection: Connection, tree: str) -> Row[Any]:
    """The caller holds the tree's lock."""
    if row := find_tree(connection, tree):
        return row
    check_name(tree)
    connection.execute(
        insert(trees).values(
            name=tree,
            created_at=database_now(connection),
            rolled_back=False,
            documents_stamp="",
            capture=False,
            capture_cap=DEFAULT_CAPTURE_CAP,
            gate_budget=DEFAULT_BUDGET,
        )
    )
    return require_tree(connection, tree)


def update_tree(connection: Connection, tree: str, **values: Any) -> None:
    connection.execute(update(trees).where(trees.c.name == tree).values(**values))


def new_stamp() -> str:
    return secrets.token_hex(12)


def page(query: Select, limit: int, offset: int) -> Select:
    if limit < 0 or offset < 0:
        raise InvalidInput("A page's limit and offset cannot be negative.")
    return query.limit(min(limit, LARGEST_NUMBER)).offset(min(offset, LARGEST_NUMBER))
