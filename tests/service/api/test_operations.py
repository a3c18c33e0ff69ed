import json
import logging
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.samples import plant_tree, subject_vector
from tests.service.servers import eventually, raw_post, refusal_to_serve, serve
from topictree.routing.errors import InvalidInput
from topictree.service.logs import JsonLines
from topictree.service.settings import read_settings
from topictree.service.store.database import Database
from topictree.service.trees.drift import drift_report

ROUTE = "/v1/trees/default/route"
BODY = {"vector": subject_vector(0).tolist()}


def log_lines(server):
    return [json.loads(line) for line in server.log().rpartition("\n")[0].splitlines()]


@pytest.fixture
def planted_url(tmp_path):
    with Database(f"sqlite:///{tmp_path}/trees.db") as database:
        plant_tree(database)
        return database.url


def test_a_request_is_logged_under_the_id_that_it_came_with(server):
    response = server.client.post(ROUTE, json=BODY, headers={"X-Request-Id": "trace-7"})
    assert response.headers["X-Request-Id"] == "trace-7"
    [line] = eventually(lambda: [x for x in log_lines(server) if x.get("request_id") == "trace-7"])
    assert (line["route"], line["tree"], line["status"]) == (
        "/v1/trees/{tree}/route",
        "default",
        200,
    )


def test_an_unsound_request_id_is_replaced(server):
    response = server.client.get("/healthz", headers={"X-Request-Id": 'a "b" <c>'})
    assert response.headers["X-Request-Id"].isalnum()


def test_an_unexpected_error_is_logged_by_type_and_place_but_not_message():
    try:
        int("my PIN is 4921")
    except ValueError:
        record = logging.makeLogRecord({"msg": "Failed.", "levelname": "ERROR"})
        record.exc_info = sys.exc_info()
    line = JsonLines().format(record)
    assert "ValueError" in line and __file__ in line and "PIN" not in line


def test_metrics_count_requests_and_statuses(server):
    def counts():
        return [
            server.metric("topictree_documents_routed_total", tree="default", status="empty"),
            server.metric("topictree_documents_routed_total", tree="default", status="error"),
            server.metric(
                "topictree_http_request_seconds_count", route="/v1/trees/{tree}/route/batch"
            ),
        ]

    before = counts()
    server.client.post(f"{ROUTE}/batch", json={"documents": [{"text": ""}, {"text": ""}, {}]})
    assert [after - was for after, was in zip(counts(), before, strict=True)] == [2, 1, 1]


def test_nothing_that_a_client_makes_up_becomes_a_label(server):
    server.client.post("/v1/trees/invented/route", json=BODY)
    server.client.request("PURGE", "/invented")
    scraped = server.client.get("/metrics").text
    assert "invented" not in scraped and "PURGE" not in scraped


def test_several_workers_add_up_their_metrics_and_a_killed_one_is_replaced(planted_url):
    def workers():
        loaded = [line for line in log_lines(server) if line.get("version") == 1]
        return [line["process"] for line in loaded]

    def route(_):
        return server.client.post(ROUTE, json=BODY, headers={"Connection": "close"}).status_code

    def routed_by():
        with ThreadPoolExecutor(4) as pool:
            statuses.extend(pool.map(route, range(20)))
        return {line["process"] for line in log_lines(server) if line.get("status") == 200}

    statuses = []
    with serve(planted_url, "--workers", "2") as server:
        eventually(lambda: len(routed_by()) == 2)
        os.kill(workers()[0], signal.SIGKILL)
        eventually(lambda: len(workers()) == 3)

        assert set(statuses) == {200}
        assert server.metric("topictree_documents_routed_total") == len(statuses)
        assert server.metric("topictree_active_version", tree="default") == 1
    assert server.process.returncode == 0


def test_sigterm_lets_a_request_in_hand_finish_and_saves_its_count(planted_url):
    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(server.address) != 0

    request = raw_post(ROUTE, json.dumps(BODY).encode())
    with serve(planted_url) as server, socket.create_connection(server.address) as connection:
        connection.sendall(request[:-5])
        assert server.is_ready()
        server.process.terminate()
        eventually(refuses_connections)
        connection.sendall(request[-5:])
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(60) == 0
    with Database(planted_url) as database:
        assert drift_report(database, "default").requests == 1


def test_a_port_in_use_is_a_sentence(server):
    assert "in use" in refusal_to_serve(server.database.url, "--port", str(server.address[1]))


@pytest.mark.parametrize(
    ("variable", "value"), [("TOPICTREE_MAX_BODY_BYTES", "plenty"), ("TOPICTREE_API_TOKEN", " ")]
)
def test_a_wrong_setting_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InvalidInput, match=variable):
        read_settings()


def test_the_server_starts_without_importing_what_only_builds_need():
    script = "import sys, topictree.service.api.server; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    unused = {"torch", "numba", "scipy", "sklearn", "matplotlib", "pyarrow", "alembic"}
    assert unused & set(imported.stdout.decode().split()) == set()
