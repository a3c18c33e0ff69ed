"""Servers that these tests share. A test that changes a tree plants one of its own."""

import csv
import itertools
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.service.samples import plant_tree
from tests.service.servers import Server, serve
from topictree.service.builds.run import build_tree
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database

LIMITS = {
    "TOPICTREE_MAX_BODY_BYTES": "300000",
    "TOPICTREE_MAX_BATCH_DOCUMENTS": "200",
    "TOPICTREE_MAX_TREE_FILE_BYTES": "400000",
    "TOPICTREE_MAX_UPLOAD_BYTES": "100000",
    "TOPICTREE_MAX_TEXT_CHARACTERS": "20000",
    "TOPICTREE_MAX_QUEUED_BATCHES": "2",
    "TOPICTREE_ALLOWED_HOSTS": "Topics.Example",
}
_numbers = itertools.count()


@dataclass(frozen=True)
class Deployment(Server):
    """A server with the vector tree `default`, and its database."""

    database: Database

    def plant(self) -> str:
        tree = f"tree-{next(_numbers)}"
        plant_tree(self.database, tree)
        return tree


@contextmanager
def deployed(url, *arguments):
    with Database(url) as database:
        plant_tree(database)
        with serve(url, *arguments, env=LIMITS) as server:
            yield Deployment(**vars(server), database=database)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with deployed(f"sqlite:///{tmp_path_factory.mktemp('api')}/api.db") as deployment:
        yield deployment


@pytest.fixture(scope="session")
def postgres_server(postgres):
    with deployed(postgres.create_database(), "--no-builds") as deployment:
        yield deployment


@pytest.fixture(params=["server", "postgres_server"])
def either_server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def tickets(server):
    """The texts of the tree `tickets`, which `server` routes with the real model."""
    with (Path(__file__).parents[3] / "examples/tickets.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[::4]
    texts = [row["text"] for row in rows]
    batch = Batch([row["id"] for row in rows], texts)
    build_tree(server.database, "tickets", [batch], options={"topics": 6})
    return texts
