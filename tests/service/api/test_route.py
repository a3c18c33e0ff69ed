import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.problems import problem_detail
from tests.service.samples import subject_vector
from tests.service.servers import eventually
from topictree.routing.router.router import Router
from topictree.service.versions.loading import load_version

ROUTE = "/v1/trees/default/route"
VECTOR = subject_vector(0).tolist()
JSON = {"Content-Type": "application/json"}


def leaf(result):
    return result["path"][-1]["id"]


def test_a_vector_gets_the_result_that_the_library_gives(server):
    expected = Router(load_version(server.database, "default").fitted).route([VECTOR])[0]
    assert expected.path
    assert server.client.post(ROUTE, json={"vector": VECTOR}).json() == expected.to_json()


def test_texts_reach_the_same_leaf_alone_in_a_batch_and_among_other_clients(server, tickets):
    route, texts = "/v1/trees/tickets/route", tickets[::2]

    def alone(text):
        return leaf(server.client.post(route, json={"text": text, "force": True}).json())

    documents = [{"id": f"a/{row}", "text": text} for row, text in enumerate(texts)]
    batch = server.client.post(f"{route}/batch", json={"documents": documents, "force": True})
    results = batch.json()["results"]
    with ThreadPoolExecutor(16) as pool:
        crowded = list(pool.map(alone, texts))

    assert [result["id"] for result in results] == [document["id"] for document in documents]
    assert len(set(crowded)) > 1
    assert [leaf(result) for result in results] == crowded == list(map(alone, texts))


def test_explain_gives_one_fork_for_each_step(server, tickets):
    body = {"text": tickets[0], "force": True, "explain": True}
    result = server.client.post("/v1/trees/tickets/route", json=body).json()
    assert [fork["candidates"][0]["id"] for fork in result["explanation"]] == [
        step["id"] for step in result["path"]
    ]


@pytest.mark.parametrize("text", ["", "  \n", None])
def test_no_text_is_empty_and_no_error(server, text):
    result = server.client.post(ROUTE, json={"text": text}).json()
    assert (result["status"], result["path"]) == ("empty", [])


INVALID = {
    "Give a text or a vector": {"id": 1},
    "takes 16": {"id": 2, "vector": [1.0, 2.0]},
    "all zeros": {"id": 3, "vector": [0] * 16},
    "valid string": {"id": 4, "text": 7},
    "valid number": {"id": 5, "vector": ["1"] * 16},
    "vectors only": {"id": 6, "text": "some words"},
    "20,000 characters": {"id": 7, "text": "x" * 20_001},
}


@pytest.mark.parametrize("cause", INVALID)
def test_an_invalid_document_alone_is_refused_with_its_cause(server, cause):
    assert cause in problem_detail(server.client.post(ROUTE, json=INVALID[cause]), 422)


def test_invalid_documents_in_a_batch_fail_alone(server):
    stranger = [{"vector": [float("nan")] * 16}, {"id": "\ud83d", "vector": VECTOR}, "text", None]
    documents = [{"vector": VECTOR}, *INVALID.values(), *stranger, {"id": "z", "vector": VECTOR}]
    body = json.dumps({"documents": documents})
    first, *invalid, last = server.client.post(f"{ROUTE}/batch", content=body, headers=JSON).json()[
        "results"
    ]

    assert first["path"] and leaf(last) == leaf(first) and last["id"] == "z"
    assert [(each["status"], each["path"]) for each in invalid] == [("error", [])] * 11
    for (cause, document), result in zip(INVALID.items(), invalid, strict=False):
        assert cause in result["error"] and result["id"] == document["id"]


def test_an_empty_batch_has_no_results(server):
    assert server.client.post(f"{ROUTE}/batch", json={"documents": []}).json() == {"results": []}


def test_a_misspelt_option_is_named(server):
    response = server.client.post(ROUTE, json={"vector": VECTOR, "froce": True})
    assert "froce" in problem_detail(response, 422)


def test_unknown_trees_versions_and_paths_are_problems(server):
    assert "'oak'" in problem_detail(
        server.client.post("/v1/trees/oak/route", json={"text": "a"}), 404
    )
    assert "9" in problem_detail(server.client.post(ROUTE, json={"text": "a", "version": 9}), 404)
    problem_detail(server.client.get("/v2/nothing"), 404)
    problem_detail(server.client.get(ROUTE), 405)


def test_traffic_is_counted_and_text_is_kept_only_with_capture_on(server, tickets):
    admin, route = "/v1/admin/trees/tickets", "/v1/trees/tickets/route"

    def requests():
        return server.admin.get(f"{admin}/drift").json()["requests"]

    def captured():
        stored = server.admin.get(f"{admin}/documents?limit=1000").json()["items"]
        return [document["text"] for document in stored if document["captured"]]

    before = requests()
    server.client.post(route, json={"text": "Sent before capture was on"})
    server.client.post(route, json={"text": "A pinned request is no traffic", "version": 1})
    assert requests() == before + 1

    server.admin.patch(f"{admin}/settings", json={"capture": True})
    text = "Sent with capture on"
    eventually(lambda: server.client.post(route, json={"text": text}) and captured())
    server.admin.patch(f"{admin}/settings", json={"capture": False})
    assert captured() == [text]
