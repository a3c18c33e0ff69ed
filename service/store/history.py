"""What outlives pruning: the chain of versions, the ids given out, their lineage and the edits."""

from collections.abc import Container, Iterable, Sequence

from sqlalchemy import Connection, insert, select

from topictree.routing.edits.commands import Edit, edit_from_json, edit_to_json
from topictree.routing.tree.lineage import Change
from topictree.service.store.tables import edits, lineage, topic_ids, versions


def ancestry(connection: Connection, tree: str, number: int) -> set[int]:
    """A version, the one it was made from, and so on back to the first."""
    query = select(versions.c.number, versions.c.base).where(versions.c.tree == tree)
    bases = {row.number: row.base for row in connection.execute(query)}
    chain = [number]
    while bases[chain[-1]] is not None:
        chain.append(bases[chain[-1]])
    return set(chain)


def taken_ids(connection: Connection, tree: str) -> frozenset[str]:
    return frozenset(connection.scalars(select(topic_ids.c.id).where(topic_ids.c.tree == tree)))


def take_ids(connection: Connection, tree: str, ids: Iterable[str]) -> None:
    if new := set(ids) - taken_ids(connection, tree):
        connection.execute(insert(topic_ids), [{"tree": tree, "id": topic} for topic in new])


def write_lineage(
    connection: Connection, tree: str, number: int, changes: Sequence[Change]
) -> None:
    if changes:
        rows = [
            {"tree": tree, "version": number, "position": position, **change.to_json()}
            for position, change in enumerate(changes)
        ]
        connection.execute(insert(lineage), rows)


def read_lineage(connection: Connection, tree: str) -> list[tuple[int, Change]]:
    """Every change with its version's number, oldest first."""
    c = lineage.c
    rows = connection.execute(select(lineage).where(c.tree == tree).order_by(c.version, c.position))
    return [(row.version, Change(row.kind, row.topic, tuple(row.successors))) for row in rows]


def changes_along(
    history: Sequence[tuple[int, Change]], done: Container[int], undone: Container[int]
) -> list[Change]:
    """The changes of the versions `done`, after taking back those of the versions `undone`.

    A topic that only an undone version had is succeeded by the topics that it came from.
    """
    forwards = [change for number, change in history if number in done]
    backwards = [change for number, change in reversed(history) if number in undone]
    withdrawn = {c.topic for c in backwards if c.kind == "added"} - {c.topic for c in forwards}
    return [
        Change("retired", heir, (change.topic,))
        for change in backwards
        for heir in change.successors
        if heir in withdrawn
    ] + forwards


def write_edit(connection: Connection, tree: str, number: int, edit: Edit) -> None:
    connection.execute(insert(edits).values(tree=tree, version=number, edit=edit_to_json(edit)))


def read_edits(connection: Connection, tree: str) -> dict[int, Edit]:
    """By version, oldest first."""
    rows = connection.execute(select(edits).where(edits.c.tree == tree).order_by(edits.c.version))
    return {row.version: edit_from_json(row.edit) for row in rows}
