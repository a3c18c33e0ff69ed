import pytest

from tests.service.postgres import PostgresServer
from topictree.service.store.database import Database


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
