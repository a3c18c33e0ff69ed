"""Random histories on both databases. `TOPICTREE_TEST_SEEDS=5-60` runs more of them."""

import os
from contextlib import ExitStack
from dataclasses import replace

import pytest

from tests.routing.api_server import api_server
from tests.service.histories import STARTS, Deployment, History, Stems
from tests.service.servers import serve
from topictree import Client, RouteResult
from topictree.routing.dask_executor import connect
from topictree.service.store.database import Database
from topictree.service.trees.catalog import delete_tree

STEPS = 8
FIRST, LAST = map(int, os.environ.get("TOPICTREE_TEST_SEEDS", f"0-{len(STARTS) - 1}").split("-"))


@pytest.fixture(scope="module")
def endpoint():
    with api_server() as model, pytest.MonkeyPatch.context() as patch:
        model.model = Stems()
        patch.setenv("TOPICTREE_EMBEDDINGS_URL", model.url)
        yield {"TOPICTREE_EMBEDDINGS_URL": model.url}


@pytest.fixture(scope="module")
def deployments(endpoint, postgres, tmp_path_factory):
    urls = f"sqlite:///{tmp_path_factory.mktemp('sqlite') / 'a.db'}", postgres.create_database()
    with ExitStack() as stack:
        yield [
            Deployment(
                url,
                stack.enter_context(Database(url)),
                stack.enter_context(serve(url, "--no-builds", env=endpoint)),
            )
            for url in urls
        ]


@pytest.fixture(scope="module")
def cluster(endpoint):
    """Its worker is a thread of this process, reached over loopback."""
    from distributed import LocalCluster

    how = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "memory_limit": 0}
    with (
        LocalCluster(n_workers=1, dashboard_address="127.0.0.1:0", **how) as dask,
        connect(dask.scheduler_address) as executor,
    ):
        yield executor


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_promises_hold_through_any_history(deployments, cluster, seed, tmp_path):
    # Each start meets both databases as the seeds go on.
    home, away = deployments[:: (-1) ** seed]
    history = History(home, cluster, seed, tmp_path)
    for _ in range(STEPS):
        history.step()
    # Whatever was drawn, every history takes an imported tree through an erasure and a rebuild.
    for step in (history.move_by_file, history.erase, history.build):
        history.step(step)
    history.check_forgotten(home.stored_bytes())
    history.check_exports()

    tree, version, probes = history.tree, history.active.number, history.probes
    expected = history.library_tree().route(probes, multi=True)
    assert [replace(result, parts=None) for result in expected] == history.answers[version]
    away.command("import", tmp_path / "saved.tree", "--tree", tree)
    (file := tmp_path / "probes.txt").write_text("\n".join(probes))
    for deployment, number in (home, version), (away, 1):
        named = [replace(result, tree=tree, version=number) for result in expected]
        with Client(deployment.server.url) as client:
            assert client.route(probes, tree, multi=True, version=number) == named
        printed = deployment.command("route", "--file", file, "--multi", "--tree", tree)
        assert list(map(RouteResult.from_json, printed)) == named
        delete_tree(deployment.database, tree)
