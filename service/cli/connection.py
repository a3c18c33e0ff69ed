"""The database and the cluster that the settings name."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from topictree.routing.executor import Executor

if TYPE_CHECKING:
    from topictree.service.store.database import Database


def open_database(*, create: bool = True) -> "Database":
    """Without `create`, a missing SQLite file is an error, so a wrong folder leaves no litter."""
    from topictree.service.settings import read_settings
    from topictree.service.store.database import Database

    return Database(read_settings().database_url, create=create)


def open_executor() -> AbstractContextManager[Executor]:
    from topictree.routing.dask_executor import connect
    from topictree.service.settings import read_settings

    return connect(read_settings().dask_scheduler)
