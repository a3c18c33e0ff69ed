import pytest

from tests.service.samples import subject_batch
from topictree.service.documents.ingest import add_documents
from topictree.service.store.database import Database


@pytest.fixture
def unbuilt(database):
    """A database whose trees `default` and `other` have documents and no version."""
    for tree in ("default", "other"):
        add_documents(database, tree, [subject_batch(each=2)])
    return database


@pytest.fixture
def sqlite(tmp_path):
    """For tests of processes, which are slow and do not depend on the kind of database."""
    with Database(f"sqlite:///{tmp_path / 'topictree.db'}") as database:
        yield database
