"""A database made by any release still opens, and gives the same routes and history.

Every later release must keep these passing. If one fails, write a migration or mend the code:
never make a record again, since users' databases cannot be made again either.
"""

import json
import lzma
import os
import shutil

import pytest
from sqlalchemy import MetaData, Table, insert, select
from sqlalchemy import text as sql

from tests.released.record import RELEASED, ask
from tests.service.postgres import PostgresServer
from topictree.service.store.database import Database
from topictree.service.store.schema import REVISION_TABLE
from topictree.service.store.upgrade import upgrade

RECORDS = sorted(path.parent for path in RELEASED.glob("*/topictree.db.xz"))


@pytest.fixture(params=RECORDS, ids=lambda folder: folder.name)
def unpacked(request, tmp_path, monkeypatch):
    """A copy of a release's record, in the working folder."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    for packed in tmp_path.glob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("TOPICTREE_")]:
        monkeypatch.delenv(name)
    return tmp_path


@pytest.fixture
def recorded(unpacked):
    """The answers that a release gave, with its database migrated."""
    ask("migrate")
    return json.loads((unpacked / "answers.json").read_text())


def copy_to_postgresql(file, url):
    """The same rows under the same schema, as that release would have stored them there."""
    with Database(f"sqlite:///{file}") as source, Database(url) as target, source.connect() as old:
        upgrade(target, source.revision(old))
        tables = MetaData()
        tables.reflect(old)
        with target.change_schema() as new:
            new.execute(sql(f"ALTER TABLE {REVISION_TABLE} RENAME TO alembic_version"))
            new.execute(sql(f"ALTER INDEX {REVISION_TABLE}_pkc RENAME TO alembic_version_pkc"))
            new.execute(sql("SET LOCAL TIME ZONE 'UTC'"))
            for table in tables.sorted_tables:
                rows = old.execute(select(table)).mappings().all()
                if rows and table.name != "alembic_version":
                    new.execute(insert(Table(table.name, MetaData(), autoload_with=new)), rows)


def assert_same(now, then, place, tolerance=1e-4):
    """A later release may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_same(now[key], value, (*place, key), tolerance)
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_same(*pair, (*place, index), tolerance)
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=tolerance), place
    else:
        assert now == then, place


def test_the_first_release_is_on_record():
    assert RELEASED / "0.1.0" in RECORDS


def test_routes_and_history_are_as_recorded(recorded):
    for command in recorded["commands"]:
        assert_same(ask(*command["ask"]), command["answer"], command["ask"])


def test_text_is_still_read_as_it_was(recorded):
    for text, then in recorded["texts"].items():
        expected = {key: then[key] for key in ("version", "status", "path")}
        # Processors round the model's arithmetic differently.
        assert_same(ask("route", text)[0], expected, [text], tolerance=0.05)


def test_a_rebuild_keeps_its_ids_names_and_embeddings(recorded, tmp_path):
    before = ask("show")[0]
    (tmp_path / "more.csv").write_text("id,text\nnew-1,Please send me a copy of my last invoice\n")
    after = ask("build", "more.csv", "--add")[0]
    assert (after["outcome"], after["embedded"]) == ("activated", 1)
    names = [{topic["id"]: topic["name"] for topic in each["topics"]} for each in (before, after)]
    assert names[0].items() <= names[1].items()


def test_routes_and_history_are_as_recorded_on_postgresql(unpacked, monkeypatch):
    with PostgresServer() as server:
        url = server.create_database()
        copy_to_postgresql(unpacked / "topictree.db", url)
        (unpacked / "topictree.db").unlink()
        monkeypatch.setenv("TOPICTREE_DATABASE_URL", url)
        assert ask("migrate")[0]["before"] == "0002"
        for command in json.loads((unpacked / "answers.json").read_text())["commands"]:
            assert_same(ask(*command["ask"]), command["answer"], command["ask"])


def test_migrating_closes_the_file_to_other_accounts_and_lists_its_documents(unpacked):
    (unpacked / "topictree.db").chmod(0o644)
    ask("migrate")
    assert (unpacked / "topictree.db").stat().st_mode & 0o777 == 0o600
    largest = max(ask("show")[0]["topics"], key=lambda topic: topic["size"])
    listed = ask("documents", "--topic", largest["id"], "--limit", "20")
    assert [document["path"][0]["id"] for document in listed] == [largest["id"]] * 20
