import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.service.problems import problem_detail
from tests.service.samples import subject_vector
from tests.service.servers import eventually, raw_post
from topictree.service.api.bodies import MAX_NESTING

ROUTE = "/v1/trees/default/route"
DOCUMENTS = "/v1/admin/trees/default/documents"
JSON = {"Content-Type": "application/json"}
SINGLE = {"vector": subject_vector(0).tolist()}


@pytest.mark.parametrize("path", [ROUTE, DOCUMENTS])
def test_a_chunked_body_over_the_limit_is_refused(server, path):
    chunks = (b" " * 10_000 for _ in range(31))
    assert "300,000" in problem_detail(server.admin.post(path, content=chunks, headers=JSON), 413)


def test_a_body_declared_too_large_is_refused_before_it_is_sent(server):
    with socket.create_connection(server.address) as connection:
        connection.sendall(raw_post(ROUTE, b"", length=10**10))
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (f"{ROUTE}/batch", {"documents": [{"text": "a"}] * 201}),
        (DOCUMENTS, {"documents": [{"text": "a"}] * 201}),
        ("/v1/admin/trees/default/erase", {"ids": ["a"] * 201}),
    ],
)
def test_too_many_documents_are_refused(server, path, body):
    assert "200" in problem_detail(server.admin.post(path, json=body), 413)


def test_headers_that_never_end_are_cut_off(server):
    with socket.create_connection(server.address) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nCookie: ")
        for _ in range(64):
            connection.sendall(b"a" * 2**20)
    assert server.client.get("/healthz", headers={"Cookie": "a" * 60_000}).is_success


def test_what_is_not_http_gets_a_problem_too(server):
    with socket.create_connection(server.address) as connection:
        connection.sendall(b"hello there\r\n\r\n")
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert b"application/problem+json" in head and json.loads(body)["status"] == 400


def test_nesting_is_taken_up_to_the_limit_and_no_further(server):
    def nested(depth):
        note = "[" * (depth - 3) + "]" * (depth - 3)
        body = f'{{"documents": [{{"text": "", "note": {note}}}, {{"text": ""}}]}}'
        return server.client.post(f"{ROUTE}/batch", content=body, headers=JSON)

    assert nested(MAX_NESTING).status_code == 200
    for depth in (MAX_NESTING + 1, 100_000):
        assert "nested" in problem_detail(nested(depth), 422)


def test_brackets_in_a_text_are_not_nesting(server, tickets):
    assert server.client.post("/v1/trees/tickets/route", json={"text": "[{" * 99}).is_success


def test_overload_gets_429_spares_single_requests_and_passes(server, tickets):
    route = "/v1/trees/tickets/route"
    batch = {"documents": [{"text": text} for text in tickets[:40]]}
    with ThreadPoolExecutor(12) as pool:
        sent = [pool.submit(server.client.post, f"{route}/batch", json=batch) for _ in range(12)]
        assert server.client.post(route, json={"text": tickets[0]}).status_code == 200
    responses = [each.result() for each in sent]

    assert {response.status_code for response in responses} == {200, 429}
    refused = next(response for response in responses if response.status_code == 429)
    assert "queue" in problem_detail(refused, 429) and int(refused.headers["Retry-After"]) > 0
    assert server.client.post(f"{route}/batch", json=batch).status_code == 200


def test_bodies_that_fill_memory_shut_out_large_ones_only_until_they_go(server):
    def large():
        body = json.dumps(SINGLE) + " " * 200_000
        return server.client.post(ROUTE, content=body, headers=JSON).status_code

    def refused_after_one_more_unfinished_body():
        connection = connections.enter_context(socket.create_connection(server.address))
        connection.sendall(raw_post(ROUTE, b" " * 299_999, length=300_000))
        return large() == 429

    with ExitStack() as connections:
        eventually(refused_after_one_more_unfinished_body, seconds=15)
        assert server.client.post(ROUTE, json=SINGLE).status_code == 200
    eventually(lambda: large() == 200)


def test_work_is_dropped_when_its_client_has_gone(server, tickets):
    def embedded():
        return server.metric("topictree_model_batch_documents_sum")

    before = embedded()
    body = json.dumps({"documents": [{"text": " ".join(tickets)[:1400]}] * 200}).encode()
    with socket.create_connection(server.address) as connection:
        connection.sendall(raw_post("/v1/trees/tickets/route/batch", body))
        eventually(lambda: embedded() > before)
    eventually(lambda: server.metric("topictree_queued_requests", lane="batch") == 0)

    assert embedded() - before < 200
    route = "/v1/trees/{tree}/route/batch"
    assert server.metric("topictree_http_requests_total", route=route, status="499") == 1
