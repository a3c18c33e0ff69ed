"""Moving many rows at the driver's speed, past SQLAlchemy's handling of each one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam

# Under SQLite's 32,766 and PostgreSQL's 65,535 parameters to a statement.
_KEYS_AT_ONCE = 10_000

# One statement for many rows halves SQLite's time. More than this gains nothing.
_ROWS_AT_ONCE = 64


def among(column: ColumnElement[Any], keys: np.ndarray) -> Iterator[ColumnElement[bool]]:
    """Conditions that together match `keys`, each small enough for one statement."""
    ordered = np.sort(keys)
    for start in range(0, len(ordered), _KEYS_AT_ONCE):
        chunk = ordered[start : start + _KEYS_AT_ONCE].tolist()
        yield column.in_(bindparam("keys", chunk, expanding=True))


def fetch(connection: Connection, query: Select, rows: int) -> Iterator[list[tuple[Any, ...]]]:
    """The driver's own tuples, `rows` at a time. PostgreSQL sends bytes as they are, not in hex."""
    compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
    driver: Any = connection.connection.driver_connection
    parameters: Any = compiled.params
    if connection.dialect.name == "sqlite":
        cursor = driver.cursor()
        parameters = [parameters[name] for name in compiled.positiontup or ()]
    else:
        cursor = driver.cursor(binary=True)
    with closing(cursor):
        cursor.execute(str(compiled), parameters)
        while chunk := cursor.fetchmany(rows):
            yield chunk


def copy_rows(
    connection: Connection,
    table: Table,
    constants: Mapping[str, Any],
    columns: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
) -> None:
    """Insert `rows` of `columns`. Every row also gets the `constants`."""
    driver: Any = connection.connection.driver_connection
    names = [*constants, *columns]
    target = f"{table.name} ({', '.join(names)})"
    shared = tuple(constants.values())
    if connection.dialect.name == "sqlite":
        rows = iter(rows)
        while values := tuple(chain.from_iterable(islice(rows, _ROWS_AT_ONCE))):
            marks = _placeholders(len(columns), len(shared), len(values) // len(columns))
            # OR ROLLBACK spares SQLite a journal for undoing each statement on its own.
            driver.execute(f"INSERT OR ROLLBACK INTO {target} VALUES {marks}", shared + values)
        return
    with (
        driver.cursor() as cursor,
        cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy,
    ):
        copy.set_types([table.c[name].type.compile(connection.dialect).lower() for name in names])
        for row in rows:
            copy.write_row(shared + row)


@cache
def _placeholders(own: int, shared: int, rows: int) -> str:
    """SQLite's VALUES for rows that all start with the first `shared` parameters."""
    row = [*(f"?{number + 1}" for number in range(shared)), *"?" * own]
    return ", ".join([f"({', '.join(row)})"] * rows)
