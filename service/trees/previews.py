"""What would change for a client that went from one version to another, in either order."""

from dataclasses import dataclass

from routing.progress import Progress, silent
from routing.retraining.diff import diff
from routing.topics.outline import Outline
from service.store.database import Database
from service.store.versions import read_outline, require_version
from service.trees.catching_up import catch_up
from service.trees.versions import VersionDiff, compare_versions


@dataclass(frozen=True)
class Preview:
    """`outline` holds the topics that the change ends at."""

    change: VersionDiff
    outline: Outline


def preview_switch(
    database: Database, tree: str, before: int, after: int, *, progress: Progress = silent
) -> Preview:
    """From the active version to a held one that lacks edits, it costs as much as approval does."""
    with database.read() as connection:
        for number in (before, after):
            require_version(connection, tree, number)
        from_active = require_version(connection, tree).number == before
        old, new = (read_outline(connection, tree, number) for number in (before, after))
        stored = compare_versions(connection, tree, before, after)
    caught_up = catch_up(database, tree, after, progress) if from_active else None
    if caught_up is None or caught_up.active.number != before:
        return Preview(stored, new)
    new = caught_up.revision.build.taxonomy.outline
    change = VersionDiff(
        **vars(diff(old, new, caught_up.revision.lineage)),
        tree=tree,
        before=before,
        after=after,
        edits_applied=caught_up.applied,
        edits_skipped=caught_up.skipped,
    )
    return Preview(change, new)
