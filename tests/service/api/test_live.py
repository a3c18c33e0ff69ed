"""Following the database: switches, restores and outages."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.service.problems import problem_detail
from tests.service.proxies import Relay
from tests.service.samples import plant_tree, subject_vector
from tests.service.servers import eventually, serve
from topictree.routing.edits.commands import Rename
from topictree.routing.errors import NotFound, Unavailable
from topictree.service.api import live
from topictree.service.api.live import MAX_REQUESTED, LiveVersions
from topictree.service.store.database import Database
from topictree.service.trees.catalog import delete_tree, show_tree
from topictree.service.versions.edits import edit_tree

BODY = {"vector": subject_vector(0).tolist(), "force": True}


def rename(database, name, tree="default"):
    edit_tree(database, tree, Rename(show_tree(database, tree).topics[0].id, name))


def first_name(router):
    return router.fitted.outline.topics[0].name


def following(database, scenario):
    async def run():
        versions = LiveVersions(database)
        task = asyncio.create_task(versions.run())
        try:
            await scenario(versions)
        finally:
            task.cancel()

    asyncio.run(run())


def test_a_switch_made_elsewhere_is_followed(either_server):
    tree = either_server.plant()

    def version():
        return either_server.client.post(f"/v1/trees/{tree}/route", json=BODY).json()["version"]

    assert version() == 1
    rename(either_server.database, "Renamed", tree)
    eventually(lambda: version() == 2)
    assert either_server.metric("topictree_active_version", tree=tree) == 2
    delete_tree(either_server.database, tree)
    eventually(lambda: either_server.client.post(f"/v1/trees/{tree}/route", json=BODY).is_error)


def test_numbers_used_again_after_a_restore_serve_the_new_versions(tmp_path):
    path, backup = tmp_path / "live.db", tmp_path / "backup.db"

    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    async def scenario(versions):
        assert first_name(await versions.router("default")) == "Lost 3"
        assert first_name(await versions.router("default", 2)) == "Lost 2"
        # With no await between these, the numbers look the same at every poll.
        copy(backup, path)
        rename(database, "New 2")
        rename(database, "New 3")
        await versions.catch_up("default")
        assert first_name(await versions.router("default")) == "New 3"
        assert first_name(await versions.router("default", 2)) == "New 2"

    with Database(f"sqlite:///{path}") as database:
        plant_tree(database)
        copy(path, backup)
        rename(database, "Lost 2")
        rename(database, "Lost 3")
        following(database, scenario)


def test_only_the_most_recently_requested_versions_stay_in_memory(database):
    async def scenario(versions):
        routers = [await versions.router("default", n) for n in range(1, MAX_REQUESTED + 2)]
        assert await versions.router("default", 2) is routers[1]
        assert await versions.router("default", 1) is not routers[0]
        with pytest.raises(NotFound):
            await versions.router("default", 99)

    plant_tree(database)
    for number in range(MAX_REQUESTED + 1):
        rename(database, f"Name {number}")
    following(database, scenario)


def test_a_version_serves_only_once_it_is_warm_and_the_old_one_until_then(database, monkeypatch):
    cold = {1, 2}

    class Router(live.Router):
        def warm(self):
            if self.version in cold:
                raise Unavailable("The model cannot be loaded.")

    async def routes_with(versions, number):
        async with asyncio.timeout(60):
            while "default" not in versions.active or (
                (await versions.router("default")).version != number
            ):
                await asyncio.sleep(0.05)

    async def scenario(versions):
        assert versions.why_not_ready()
        with pytest.raises(Unavailable, match="model"):
            await versions.router("default")
        assert versions.why_not_ready()
        cold.remove(1)
        await routes_with(versions, 1)

        rename(database, "Renamed")
        await versions.catch_up("default")
        assert (await versions.router("default")).version == 1
        assert versions.why_not_ready() is None
        cold.remove(2)
        await routes_with(versions, 2)

    monkeypatch.setattr(live, "Router", Router)
    plant_tree(database)
    following(database, scenario)


def test_routing_goes_on_while_the_database_is_stopped_and_recovers(private_postgres):
    url, route = private_postgres.create_database(), "/v1/trees/default/route"
    with Database(url) as database:
        plant_tree(database)
    with serve(url) as server:
        before = server.client.post(route, json=BODY).json()
        tree = server.client.get("/v1/trees/default").json()
        private_postgres.stop()
        eventually(lambda: server.metric("topictree_database_up") == 0)

        assert server.client.post(route, json=BODY).json() == before
        assert server.client.get("/v1/trees/default").json() == tree
        assert server.client.get("/readyz").json() == {"status": "stale"}
        problem_detail(server.admin.post("/v1/admin/trees/default/rebuild"), 503)
        problem_detail(server.client.post("/v1/trees/unseen/route", json=BODY), 503)

        private_postgres.start()
        with Database(url) as database:
            rename(database, "Renamed")
        eventually(lambda: server.client.post(route, json={**BODY, "version": 2}).is_success)
        eventually(lambda: server.metric("topictree_active_version") == 2)
        drift = "/v1/admin/trees/default/drift"
        eventually(lambda: server.admin.get(drift).json()["requests"] == 2)


def test_a_replica_that_is_cut_off_is_not_ready_and_catches_up(postgres):
    url, route = postgres.create_database(), "/v1/trees/default/route"
    with Database(url) as database, Relay(postgres.port) as relay:
        plant_tree(database)
        with serve(relay.url_for(url)) as server:
            relay.cut()
            rename(database, "Renamed")
            eventually(lambda: not server.is_ready())
            assert server.metric("topictree_database_up") == 0
            assert server.client.post(route, json=BODY).json()["version"] == 1

            relay.mend()
            eventually(lambda: server.client.post(route, json=BODY).json()["version"] == 2)
            assert server.client.get("/readyz").json() == {"status": "ok"}
