from datetime import timedelta

import pytest
from sqlalchemy import select, update

from tests.service.postgres import PostgresServer
from topictree.service.store.database import Database
from topictree.service.store.schema import UtcDateTime, metadata
from topictree.service.store.tables import documents, trees


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def private_postgres():
    """A server that the test may stop."""
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'topictree.db'}"
    server = request.getfixturevalue("postgres")
    url = server.create_database()
    # Hundreds of files, which are far quicker to delete before they have reached the disk.
    request.addfinalizer(lambda: server.drop_database(url))
    return url


@pytest.fixture
def database(database_url):
    with Database(database_url) as opened:
        yield opened


@pytest.fixture
def pass_days(database):
    """Age everything in the database, as if so many days had gone by."""

    def age(days):
        span = timedelta(days=days)
        with database.write() as connection:
            for table in metadata.tables.values():
                for column in (c for c in table.c if isinstance(c.type, UtcDateTime)):
                    times = connection.scalars(select(column).where(column.is_not(None)).distinct())
                    for time in sorted(times):
                        earlier = update(table).values({column: time - span})
                        connection.execute(earlier.where(column == time))
            microseconds = span // timedelta(microseconds=1)
            for column in documents.c.arrival, documents.c.time, trees.c.last_arrival:
                connection.execute(update(column.table).values({column: column - microseconds}))

    return age
