"""Reaching a database: file modes, poolers, lists of hosts, and networks that go silent."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import make_url, text

from tests.service.proxies import Relay, pgbouncer
from tests.service.samples import plant_tree
from tests.service.servers import free_port
from topictree.service.jobs.leases import claim_job
from topictree.service.jobs.queue import queue_rebuild
from topictree.service.store import timeouts
from topictree.service.store.database import Database
from topictree.service.store.engines import DatabaseAway, DatabaseSilent, describe, parse_url
from topictree.service.trees.catalog import list_trees


@pytest.fixture
def url(postgres):
    url = postgres.create_database()
    with Database(url) as database:
        database.check()
    return url


@pytest.fixture
def shorten():
    token = timeouts.in_force.set(timeouts.PATIENT)
    yield lambda **seconds: timeouts.in_force.set(replace(timeouts.PATIENT, **seconds))
    timeouts.in_force.reset(token)


@pytest.mark.parametrize("name", ["a.db", "link.db"])
def test_sqlites_files_are_for_their_owner_alone(tmp_path, name):
    (tmp_path / "link.db").symlink_to("a.db")
    umask = os.umask(0)
    try:
        with Database(f"sqlite:///{tmp_path / name}").write():
            modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.glob("a.db*")}
    finally:
        os.umask(umask)
    assert modes == {"a.db": 0o600, "a.db-wal": 0o600, "a.db-shm": 0o600}


def test_a_mode_that_the_owner_chose_is_kept(tmp_path):
    (path := tmp_path / "a.db").touch()
    path.chmod(0o660)
    Database(f"sqlite:///{path}").check()
    assert path.stat().st_mode & 0o777 == 0o660


def test_a_client_gives_up_a_server_that_falls_silent_in_a_transaction(postgres, url, shorten):
    with Relay(postgres.port) as relay, Database(relay.url_for(url)) as database:
        with pytest.raises(DatabaseSilent), database.read() as connection:
            relay.cut()
            shorten(reply=0.3)
            connection.execute(text("SELECT 1"))
        shorten()
        relay.mend()
        assert list_trees(database) == []


def test_a_pooled_connection_that_went_dead_is_replaced(postgres, url, monkeypatch):
    monkeypatch.setattr(timeouts, "QUICK", replace(timeouts.QUICK, reply=1))
    with Relay(postgres.port) as relay, Database(relay.url_for(url)) as database:
        database.check()
        relay.cut()
        relay.mend()
        assert list_trees(database) == []


def test_the_server_frees_the_lock_of_a_writer_that_has_vanished(postgres, url, shorten):
    with Relay(postgres.port) as relay, Database(relay.url_for(url)) as lost, Database(url) as own:
        lost.check()
        shorten(idle_write=1)
        with pytest.raises(DatabaseSilent), lost.write("default"):
            relay.cut()
            shorten()
            with own.write("default") as connection:
                assert connection.scalar(text("SHOW tcp_keepalives_idle")) == "10"
                assert connection.scalar(text("SHOW tcp_user_timeout")) == "30000"
            shorten(reply=0.3)


def test_a_slow_reader_is_not_ended_as_a_writer_would_be(url):
    with Database(url) as database, database.read() as connection:
        assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "1h"


def test_a_busy_server_is_not_taken_for_a_silent_one(url, shorten):
    with Database(url) as database, database.write() as connection:
        connection.execute(text("LOCK TABLE trees"))
        shorten(statement=0.1)
        with pytest.raises(DatabaseAway, match="is busy") as failure:
            list_trees(database)
    assert not isinstance(failure.value, DatabaseSilent)


def test_a_quick_query_gives_way_before_a_deadlock_would_end_the_other_side(url):
    with Database(url) as database, timeouts.quick_timeouts(), database.read() as connection:
        settings = dict(connection.execute(text("SELECT name, setting FROM pg_settings")).all())
    assert 0 < int(settings["lock_timeout"]) < int(settings["deadlock_timeout"])


def test_clients_share_the_sessions_of_pgbouncer_in_transaction_mode(postgres):
    def use(_):
        with Database(pooled) as database:
            return {queue_rebuild(database, "default").id for _ in range(10)}

    with pgbouncer(postgres) as port, ThreadPoolExecutor(3) as pool:
        pooled = str(make_url(postgres.create_database()).set(port=port))
        with Database(pooled) as database:
            plant_tree(database)
            assert set.union(*pool.map(use, range(3))) == {claim_job(database, 30).job.id}


def test_of_several_hosts_the_one_that_answers_is_used(postgres, url):
    several = url.replace("@", f":secret@127.0.0.1:{free_port()},")
    with Database(several) as database:
        assert list_trees(database) == []
        assert "secret" not in str(database)


def test_of_several_hosts_one_that_cannot_be_written_is_passed_over(url):
    with Database(url) as database, database.write() as connection:
        name = make_url(url).database
        connection.execute(text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
    with pytest.raises(DatabaseAway, match="read-only"):
        Database(url.replace(f"/{name}", f",127.0.0.1:{make_url(url).port}/{name}")).check()


@pytest.mark.parametrize(
    ("url", "password", "query"),
    [
        ("postgres://u:a,b@one/d", "a,b", {}),
        ("postgres://u:a,b/c@one/d", "a,b/c", {}),
        ("postgres://one,two", None, {"host": "one,two"}),
        (
            "postgresql://u:a,b@one:1,[::1]:2,three/d?sslmode=require",
            "a,b",
            {"host": "one,::1,three", "port": "1,2,", "sslmode": "require"},
        ),
    ],
)
def test_a_list_of_hosts_is_told_from_a_password_with_a_comma(url, password, query):
    parsed = parse_url(url)
    assert (parsed.password, parsed.query) == (password, query)
    assert "one" in describe(parsed) and "a,b" not in describe(parsed)
