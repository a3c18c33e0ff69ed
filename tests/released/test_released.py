"""A database or a tree file of any release still opens, and gives the same routes and history.

Every later release must keep these passing. If one fails, write a migration or mend the code:
never make a record again, since users' databases cannot be made again either.
"""

import json
import lzma
import shutil
from operator import attrgetter

import pytest
from sqlalchemy import MetaData, Table, insert, select
from sqlalchemy import text as sql

from tests.released.record import RELEASED, ask, own_settings
from tests.service.postgres import PostgresServer
from topictree import TopicTree
from topictree.service.store.database import Database
from topictree.service.store.schema import REVISION_TABLE, SHARED_REVISION_TABLE
from topictree.service.store.upgrade import upgrade

RECORDS = sorted(path.parent for path in RELEASED.glob("*/topictree.db.xz"))
with_tree_file = pytest.mark.parametrize(
    "unpacked",
    sorted(path.parent for path in RELEASED.glob("*/*.tree")),
    indirect=True,
    ids=attrgetter("name"),
)


@pytest.fixture(params=RECORDS, ids=attrgetter("name"))
def unpacked(request, tmp_path, monkeypatch):
    """A copy of a release's record, in the working folder."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    for packed in tmp_path.glob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    monkeypatch.chdir(tmp_path)
    with own_settings():
        yield tmp_path


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def recorded(unpacked):
    """The answers that a release gave, with its database migrated."""
    ask("migrate")
    return json.loads((unpacked / "answers.json").read_text())


def copy_to_postgresql(file, url):
    """The same rows under the same schema, as that release would have stored them there.
    Returns that schema's revision.
    """
    with Database(f"sqlite:///{file}") as source, Database(url) as target, source.connect() as old:
        upgrade(target, source.revision(old))
        tables = MetaData()
        tables.reflect(old)
        with target.change_schema() as new:
            if REVISION_TABLE not in tables.tables:
                ours, shared = REVISION_TABLE, SHARED_REVISION_TABLE
                new.execute(sql(f"ALTER TABLE {ours} RENAME TO {shared}"))
                new.execute(sql(f"ALTER INDEX {ours}_pkc RENAME TO {shared}_pkc"))
            new.execute(sql("SET LOCAL TIME ZONE 'UTC'"))
            for table in tables.sorted_tables:
                rows = old.execute(select(table)).mappings().all()
                if rows and table.name not in (REVISION_TABLE, SHARED_REVISION_TABLE):
                    new.execute(insert(Table(table.name, MetaData(), autoload_with=new)), rows)
            # The rows came with their numbers, which the sequences must not give out again.
            new.execute(sql("SELECT setval(oid, 1000000) FROM pg_class WHERE relkind = 'S'"))
        return source.revision(old)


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


def assert_as_recorded(folder, part):
    for command in json.loads((folder / "answers.json").read_text())[part]:
        assert_same(ask(*command["ask"]), command["answer"], command["ask"])


def test_every_release_is_on_record():
    assert {"0.1.0", "0.2.0"} <= {folder.name for folder in RECORDS}
    assert (RELEASED / "0.2.0" / "labelled.tree").exists()


def test_routes_and_history_are_as_recorded(recorded, unpacked):
    assert_as_recorded(unpacked, "commands")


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


def test_routes_and_history_are_as_recorded_on_postgresql(unpacked, postgres, monkeypatch):
    url = postgres.create_database()
    revision = copy_to_postgresql(unpacked / "topictree.db", url)
    (unpacked / "topictree.db").unlink()
    monkeypatch.setenv("TOPICTREE_DATABASE_URL", url)
    assert ask("migrate")[0]["before"] == revision
    assert_as_recorded(unpacked, "commands")


@with_tree_file
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_tree_file_is_imported_as_it_was(unpacked, kind, request, monkeypatch):
    (unpacked / "topictree.db").unlink()
    if kind == "postgresql":
        url = request.getfixturevalue("postgres").create_database()
        monkeypatch.setenv("TOPICTREE_DATABASE_URL", url)
    ask("import", "labelled.tree", "--tree", "moved")
    assert_as_recorded(unpacked, "imported")


@with_tree_file
def test_a_tree_file_routes_in_the_library_as_it_did_and_can_be_updated(recorded, unpacked):
    tree = TopicTree.load("labelled.tree")
    [routes] = [each["answer"] for each in recorded["imported"] if each["ask"][0] == "route"]
    assert {then["read_by"] for then in routes} == {"table"}
    results = tree.route((unpacked / "probes.txt").read_text().splitlines())
    for result, then in zip(results, routes, strict=True):
        expected = {key: then[key] for key in ("status", "path", "label", "read_by")}
        assert_same(json.loads(json.dumps(result.to_json())), expected, ["route"])

    updated = tree.update(["Please send me a copy of my last invoice"], labels=["invoice"])
    assert {(t.id, t.name) for t in updated.topics} >= {
        (t.id, t.name) for t in tree.topics if t.labelled
    }


@pytest.mark.parametrize("unpacked", [RELEASED / "0.1.0"], indirect=True, ids=["0.1.0"])
def test_migrating_closes_the_file_to_other_accounts_and_lists_its_documents(unpacked):
    (unpacked / "topictree.db").chmod(0o644)
    ask("migrate")
    assert (unpacked / "topictree.db").stat().st_mode & 0o777 == 0o600
    largest = max(ask("show")[0]["topics"], key=lambda topic: topic["size"])
    listed = ask("documents", "--topic", largest["id"], "--limit", "20")
    assert [document["path"][0]["id"] for document in listed] == [largest["id"]] * 20

    (unpacked / "topictree.db").chmod(0o660)
    ask("migrate")
    assert (unpacked / "topictree.db").stat().st_mode & 0o777 == 0o660
