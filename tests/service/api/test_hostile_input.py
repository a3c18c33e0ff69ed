"""Strings and numbers that one database or the other cannot hold."""

import json
from urllib.parse import quote

import pytest

from tests.service.problems import problem_detail
from tests.service.samples import subject_vector

JSON = {"Content-Type": "application/json"}
SECRET = "my PIN is 4921"
HOSTILE = ["a\0b", "a\ud83db"]
HUGE = pytest.param(10**400, id="huge")


def send(server, path, body, method="POST"):
    """As Python's json writes it: NaN and lone surrogates included."""
    return server.admin.request(method, path, content=json.dumps(body), headers=JSON)


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_is_routed(server, tickets, text):
    result = send(
        server, "/v1/trees/tickets/route", {"text": f"{tickets[0]} {text}", "force": True}
    )
    assert result.json()["path"]


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_is_cleaned_and_stored(either_server, text):
    documents = "/v1/admin/trees/hostile/documents"
    body = {"documents": [{"id": "x", "text": text}, {"text": text}]}
    assert send(either_server, documents, body).status_code == 200
    stored = either_server.admin.get(f"{documents}/x").json()["text"]
    assert (stored[0], stored[-1]) == ("a", "b") and text[1] not in stored


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_ids_and_names_are_refused(either_server, name):
    admin = "/v1/admin/trees/default"
    topic = either_server.client.get("/v1/trees/default").json()["topics"][0]["id"]
    for path, body in [
        (f"{admin}/documents", {"documents": [{"id": name, "text": "a"}]}),
        (f"{admin}/erase", {"ids": [name]}),
        (f"{admin}/edits", {"action": "rename", "topic": topic, "name": name}),
        (f"{admin}/edits", {"action": "lock", "topic": name}),
        (f"{admin}/edits", {"action": name}),
        (f"{admin}/rebuild", {"linkage": name}),
        (f"{admin}/rebuild", {"cut": name}),
        (f"{admin}/rebuild", {name: 1}),
        ("/v1/trees/default/route", {"id": name, "text": ""}),
        ("/v1/trees/default/route", {name: 1, "text": "", "force": name, "version": name}),
    ]:
        problem_detail(send(either_server, path, body), 422)


@pytest.mark.parametrize("segment", ["a%00b", "a%FFb", "%ED%A0%BD"])
def test_hostile_paths_are_refused(either_server, segment):
    for path in ("/v1/trees/", "/v1/admin/jobs/", "/v1/admin/trees/default/documents/"):
        problem_detail(either_server.admin.get(path + segment), 422)


@pytest.mark.parametrize("number", [float("nan"), float("inf"), HUGE, 2**63, -1])
def test_hostile_numbers_are_refused(either_server, number):
    admin = "/v1/admin/trees/default"
    for method, path, body in [
        ("POST", "/v1/trees/default/route", {"text": "", "version": number}),
        ("POST", f"{admin}/rebuild", {"topics": number}),
        ("POST", f"{admin}/rebuild", {"false_alarm_rate": number}),
        ("PATCH", f"{admin}/settings", {"capture_cap": number}),
        ("PATCH", f"{admin}/settings", {"window_days": number}),
        ("PATCH", f"{admin}/settings", {"gate_budget": number}),
    ]:
        problem_detail(send(either_server, path, body, method), 422)
    for path in (f"{admin}/versions/{number}", f"{admin}/jobs?offset={number}"):
        problem_detail(either_server.admin.get(path), 422)


@pytest.mark.parametrize("number", [float("nan"), float("-inf"), HUGE])
def test_vectors_that_are_not_finite_are_refused(either_server, number):
    document = {"vector": [number, *subject_vector(0).tolist()[1:]]}
    problem_detail(send(either_server, "/v1/trees/default/route", document), 422)
    body = {"documents": [document]}
    problem_detail(send(either_server, "/v1/admin/trees/default/documents", body), 422)


@pytest.mark.parametrize(
    "body",
    [
        b'{"text": "\xff"}',
        b'{"text": ',
        b"",
        b"[]",
        b"null",
        pytest.param(b"9" * 9999, id="digits"),
    ],
)
def test_malformed_bodies_are_refused(server, body):
    for path in ("/v1/trees/default/route", "/v1/admin/trees/default/documents"):
        problem_detail(server.admin.post(path, content=body, headers=JSON), 422)


def test_a_documents_text_is_in_no_error_and_no_log(server, tickets):
    route, admin = "/v1/trees/tickets/route", "/v1/admin/trees/default"
    responses = [
        send(server, path, body)
        for path, body in [
            (route, {"text": SECRET}),
            (route, {"text": SECRET, "force": SECRET, SECRET: SECRET}),
            (route, {"text": [SECRET]}),
            (route, {"text": SECRET * 2000}),
            (route, SECRET),
            (f"{route}/batch", {"documents": [SECRET, {"vector": SECRET}]}),
            (f"{admin}/documents", {"documents": [{"text": SECRET, "vector": [SECRET]}]}),
            (f"{admin}/edits", {"action": SECRET}),
        ]
    ]
    responses.append(server.client.post(route, content=f'{{"text": "{SECRET}', headers=JSON))
    responses.append(server.client.get(f"/v1/nowhere/{quote(SECRET)}?text={quote(SECRET)}"))
    assert not [response.text for response in responses if "PIN" in response.text]
    assert responses[-2].headers["X-Request-Id"] in server.log()
    assert "PIN" not in server.log()
