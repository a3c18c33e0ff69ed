import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

import topictree.service.store.job_tables
import topictree.service.store.traffic  # noqa: F401
from topictree.routing.errors import Conflict, InvalidInput, NotFound, Unavailable
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database
from topictree.service.store.engines import DatabaseAway
from topictree.service.store.schema import REVISION_TABLE, known_revisions, metadata
from topictree.service.store.upgrade import migrate, upgrade
from topictree.service.trees.catalog import list_trees

OPEN = """
import sys
from topictree.service.store.database import Database
Database(sys.argv[1]).check()
print("alembic" in sys.modules)
"""


def test_the_migrated_schema_is_the_declared_one(database):
    with database.read() as connection:
        options = {"compare_server_default": True, "version_table": REVISION_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []
        # Alembic does not compare primary keys.
        for table in metadata.tables.values():
            found = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert found == table.primary_key.columns.keys()


def test_processes_that_start_together_set_up_one_schema(database_url):
    command = [sys.executable, "-c", OPEN, database_url]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert migrate(database_url).before == known_revisions()[-1]


def test_a_current_database_opens_without_alembic_while_another_writes(database):
    with database.write("default"):
        opened = subprocess.run(
            [sys.executable, "-c", OPEN, database.url], capture_output=True, text=True, timeout=60
        )
    assert opened.stdout.strip() == "False"


def test_an_older_database_waits_for_migrate(database):
    upgrade(database, "0001")
    with pytest.raises(Conflict, match="topictree migrate"):
        database.check()
    migration = migrate(database.url)
    assert (migration.before, migration.after) == ("0001", known_revisions()[-1])
    assert list_trees(database) == []


def test_a_newer_database_is_refused_by_name(database):
    with database.write() as connection:
        connection.execute(text("UPDATE topictree_revision SET version_num = '9999'"))
    with pytest.raises(Conflict, match="9999, from a newer release"), Database(database.url) as new:
        new.check()
    with pytest.raises(Conflict, match="9999"):
        migrate(database.url)


def test_a_read_sees_one_snapshot(database):
    count = text("SELECT count(*) FROM documents")
    with database.read() as connection:
        assert connection.scalar(count) == 0
        add_documents(database, "default", [Batch(["a"], ["some text"])])
        assert connection.scalar(count) == 0


def test_writers_of_one_tree_take_turns(database):
    def add(number):
        return add_documents(database, "default", [Batch(["same", f"own{number}"], ["a", "b"])])

    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(add, range(8)))
    assert sum(report.added for report in reports) == list_trees(database)[0].documents == 9


def test_reading_does_not_make_a_missing_file(tmp_path):
    with pytest.raises(NotFound, match="no database at"):
        list_trees(Database(f"sqlite:///{tmp_path / 'missing.db'}", create=False))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://u:secret@h/d", "sqlite://", "postgres://u:secret@h:port/d"]
)
def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(InvalidInput) as refusal:
        Database(url)
    assert "secret" not in str(refusal.value)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes.db"
    path.write_text("shopping list\n" * 100)
    with pytest.raises(Unavailable, match=r"notes\.db is not a SQLite database"):
        Database(f"sqlite:///{path}").check()
    assert path.read_text() == "shopping list\n" * 100


def test_a_locked_file_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("topictree.service.store.engines.LOCK_WAIT_SECONDS", 0.05)
    database = Database(f"sqlite:///{tmp_path / 'a.db'}")
    with database.write(), pytest.raises(DatabaseAway, match="locked"):
        add_documents(database, "default", [Batch(["a"], ["text"])])


def test_a_full_disk_says_so_and_stores_nothing(tmp_path, monkeypatch):
    database = Database(f"sqlite:///{tmp_path / 'a.db'}")
    database.check()
    monkeypatch.setattr("topictree.service.store.engines._SQLITE_PRAGMAS", ["max_page_count = 1"])
    with pytest.raises(Unavailable, match="disk is full") as failure:
        add_documents(database, "default", [Batch(["a"], ["confidential " * 100_000])])
    assert "confidential" not in str(failure.value)
    assert list_trees(database) == []


def test_a_stopped_server_is_a_sentence_and_its_return_needs_no_restart(private_postgres):
    url = private_postgres.create_database().replace(
        "postgresql://postgres", "postgres://postgres:pw1"
    )
    with Database(url) as database:
        database.check()
        with pytest.raises(DatabaseAway), database.read() as connection:
            private_postgres.stop()
            connection.execute(text("SELECT 1"))
        with pytest.raises(DatabaseAway, match="cannot be reached") as failure:
            database.check()
        assert "pw1" not in str(failure.value)
        private_postgres.start()
        assert list_trees(database) == []


def test_a_backup_without_the_write_ahead_log_gets_it_back(tmp_path):
    Database(f"sqlite:///{tmp_path / 'a.db'}").check()
    sqlite3.connect(tmp_path / "a.db").execute("VACUUM INTO ?", [str(tmp_path / "b.db")])
    add_documents(Database(f"sqlite:///{tmp_path / 'b.db'}"), "default", [Batch(["a"], ["text"])])
    assert sqlite3.connect(tmp_path / "b.db").execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize("theirs", ["ae1027a6acf", "0002"])
def test_another_applications_revision_is_left_alone(database, theirs):
    with database.change_schema() as connection:
        connection.execute(text("CREATE TABLE alembic_version (version_num text)"))
        connection.execute(text(f"INSERT INTO alembic_version VALUES ('{theirs}')"))
    assert list_trees(database) == []
    migrate(database.url)
    with database.read() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == theirs
