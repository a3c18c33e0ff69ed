from urllib.parse import quote

import pytest

from tests.service.problems import problem_detail
from tests.service.samples import subject_batch, subject_vector
from tests.service.servers import eventually
from topictree.routing.inputs import content_id
from topictree.service.records import to_json
from topictree.service.trees.catalog import show_tree


def as_documents(batch):
    rows = zip(batch.ids, batch.texts, batch.vectors.tolist(), strict=True)
    return [{"id": id, "text": text, "vector": vector} for id, text, vector in rows]


def routed(server, tree, subject=0, **options):
    body = {"vector": subject_vector(subject).tolist(), "force": True, **options}
    return server.client.post(f"/v1/trees/{tree}/route", json=body).json()


def leaf(server, tree, subject):
    return routed(server, tree, subject)["path"][-1]


def test_a_tree_is_shown_as_the_command_line_shows_it(either_server):
    shown = either_server.client.get("/v1/trees/default").json()
    assert shown == to_json(show_tree(either_server.database, "default"))


def test_a_tree_can_be_made_and_routed_over_http_alone(server):
    admin = "/v1/admin/trees/grown"
    added = server.admin.post(
        f"{admin}/documents", json={"documents": as_documents(subject_batch())}
    )
    assert added.json()["added"] == 120
    assert routed(server, "grown")["status"] == 404

    queued = server.admin.post(f"{admin}/rebuild", json={"topics": 4})
    assert (queued.status_code, queued.json()["state"]) == (202, "queued")
    watch = queued.headers["Location"]
    eventually(lambda: server.admin.get(watch).json()["finished_at"], 300)

    job = server.admin.get(watch).json()
    assert (job["state"], job["outcome"], job["version"]) == ("succeeded", "activated", 1)
    assert len({leaf(server, "grown", subject)["id"] for subject in range(4)}) == 4
    assert server.admin.get(f"{admin}/jobs").json()["items"] == [job]
    assert server.metric("topictree_jobs", tree="grown", result="activated") == 1
    problem_detail(server.admin.post(f"{watch}/cancel"), 409)


def test_a_server_with_no_builds_leaves_a_job_queued_until_it_is_cancelled(postgres_server):
    queued = postgres_server.admin.post(f"/v1/admin/trees/{postgres_server.plant()}/rebuild")
    cancelled = postgres_server.admin.post(f"{queued.headers['Location']}/cancel").json()
    assert (cancelled["state"], cancelled["started_at"]) == ("cancelled", None)


@pytest.mark.parametrize("option", ["model", "corpus", "path", "url", "vectors", "linkage"])
def test_a_rebuild_takes_no_path_url_or_model(server, option):
    response = server.admin.post("/v1/admin/trees/default/rebuild", json={option: "some/where"})
    assert option in problem_detail(response, 422)
    assert server.admin.get("/v1/admin/trees/default/jobs").json()["items"] == []


def test_any_string_is_a_document_id(either_server):
    ids = ["a", "a\n", "a\nb", "a/b", "/a//b/", "../a", "a b?c#d%2F", "請求/7", "007"]
    documents = "/v1/admin/trees/ids/documents"
    body = {"documents": [{"id": id, "text": f"text {n}"} for n, id in enumerate(ids)]}
    assert either_server.admin.post(documents, json=body).json()["added"] == len(ids)
    assert either_server.admin.post(documents, json=body).json()["unchanged"] == len(ids)
    assert either_server.admin.get(f"{documents}/a/b").json()["id"] == "a/b"

    for n, id in reversed(list(enumerate(ids))):
        path = f"{documents}/{quote(id, safe='')}"
        assert either_server.admin.get(path).json()["text"] == f"text {n}"
        assert either_server.admin.delete(path).json()["erased"] == 1
        problem_detail(either_server.admin.get(path), 404)
    problem_detail(either_server.admin.delete(f"{documents}/never"), 404)


def test_one_bad_document_stores_none_and_is_pointed_at(server):
    body = {"documents": [{"id": "a", "text": "fine"}, {"id": "b"}]}
    response = server.admin.post("/v1/admin/trees/unborn/documents", json=body)
    problem_detail(response, 422)
    assert response.json()["errors"][0]["pointer"] == "/body/documents/1"
    problem_detail(server.admin.get("/v1/admin/trees/unborn/documents"), 404)


def test_pages_give_each_document_once_and_bulk_erasure_removes_some(either_server):
    admin, ids = f"/v1/admin/trees/{either_server.plant()}", list(subject_batch().ids)
    erased = either_server.admin.post(f"{admin}/erase", json={"ids": [*ids[:20], "never"]}).json()
    assert (erased["erased"], erased["unknown"]) == (20, ["never"])

    pages, offset = [], 0
    while offset is not None:
        page = either_server.admin.get(f"{admin}/documents?limit=50&offset={offset}").json()
        pages.append([document["id"] for document in page["items"]])
        offset = page["next_offset"]
    assert len(pages) == 2 and sorted(pages[0] + pages[1]) == sorted(ids[20:])


def test_an_edit_routes_at_once_is_logged_and_can_be_rolled_back(either_server):
    server, tree = either_server, either_server.plant()
    admin, before = f"/v1/admin/trees/{tree}", leaf(server, tree, 0)
    rename = {"action": "rename", "topic": before["id"], "name": "<Cards>", "base_version": 1}

    assert server.admin.post(f"{admin}/edits", json=rename).json()["version"] == 2
    assert leaf(server, tree, 0)["name"] == "<Cards>"
    assert routed(server, tree, version=1)["path"][-1] == before
    problem_detail(server.admin.post(f"{admin}/edits", json=rename), 409)
    assert [e["action"] for e in server.admin.get(f"{admin}/edits").json()["items"]] == ["rename"]
    assert "<Cards>" in server.admin.get(f"{admin}/diff?from=1&to=2").text

    assert server.admin.post(f"{admin}/versions/1/activate").json()["active"]
    assert leaf(server, tree, 0) == before
    assert server.admin.patch(f"{admin}/versions/2", json={"kept": True}).json()["kept"]
    versions = server.admin.get(f"{admin}/versions").json()["items"]
    assert [(v["version"], v["active"]) for v in versions] == [(2, False), (1, True)]


def test_the_limit_on_a_name_is_the_one_that_the_schema_states(server):
    tree = server.plant()
    path = f"/v1/admin/trees/{tree}/edits"
    rename = {"action": "rename", "topic": leaf(server, tree, 0)["id"]}
    schemas = server.client.get("/openapi.json").json()["components"]["schemas"]
    assert schemas["Rename"]["properties"]["name"]["maxLength"] == 200
    assert server.admin.post(path, json=rename | {"name": "x" * 200}).is_success
    problem_detail(server.admin.post(path, json=rename | {"name": "x" * 201}), 422)


def test_every_kind_of_edit_reaches_the_tree(server):
    tree = server.plant()
    admin = f"/v1/admin/trees/{tree}"
    first, second, third = (leaf(server, tree, subject)["id"] for subject in range(3))

    def edit(action, **fields):
        server.admin.post(f"{admin}/edits", json={"action": action, **fields}).raise_for_status()

    def topic(id):
        return server.client.get(f"/v1/trees/{tree}/topics/{id}").json()

    def examples(id):
        found = server.admin.get(f"{admin}/topics/{id}/examples?limit=100").json()
        return [example["id"] for example in found["typical"] + found["borderline"]]

    edit("merge", topics=[first, second])
    assert topic(second)["retired"] and [t["id"] for t in topic(second)["successors"]] == [first]
    edit("split", topic=first)
    parts = [leaf(server, tree, subject)["id"] for subject in range(2)]
    assert parts[0] != parts[1]
    edit("move", topic=third, parent=first)
    assert topic(third)["parent"] == first
    document = examples(parts[0])[0]
    edit("pin", document=document, topic=third)
    assert document in examples(third)
    edit("unpin", document=document)
    assert document not in examples(third)
    edit("lock", topic=third)
    assert topic(third)["locked"]


def test_a_schedule_is_set_read_and_cleared(either_server):
    admin, path = either_server.admin, f"/v1/admin/trees/{either_server.plant()}/schedule"
    stored = admin.put(path, json={"cron": "0 3 29 2 *", "timezone": "Asia/Tokyo"}).json()
    assert "-02-28T18:00:00" in stored["next_run"]
    problem_detail(admin.put(path, json={"cron": "often"}), 422)
    problem_detail(admin.put(path, json={"cron": "@daily", "timezone": "Mars/Olympus"}), 422)
    assert admin.get(path).json() == stored
    assert admin.delete(path).status_code == 204
    assert admin.get(path).json()["cron"] is None


def test_only_the_settings_that_are_sent_change(either_server):
    admin, path = either_server.admin, f"/v1/admin/trees/{either_server.plant()}/settings"
    defaults = admin.get(path).json()
    admin.patch(path, json={"capture": True, "window_days": 30})
    assert admin.patch(path, json={"window_days": None}).json() == {**defaults, "capture": True}


def test_a_text_is_the_document_that_it_would_be_from_a_file(server):
    documents = "/v1/admin/trees/tidied/documents"
    server.admin.post(documents, json={"documents": [{"text": " cafe\u0301\r\nbill "}]})
    (stored,) = server.admin.get(documents).json()["items"]
    assert (stored["id"], stored["text"]) == (content_id("café\nbill"), "café\nbill")
