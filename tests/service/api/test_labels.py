import pytest

from tests.service.problems import problem_detail
from tests.service.samples import subject_batch, subject_vector
from tests.service.servers import eventually


def labelled(subjects, each=2):
    return [{"id": f"d{s}-{n}", "label": ["All", f"S{s}"]} for s in subjects for n in range(each)]


def test_a_tree_is_reviewed_corrected_and_scored_over_http(server):
    tree = server.plant()
    admin, vector = f"/v1/admin/trees/{tree}", subject_vector(0).tolist()
    assert server.admin.get(f"{admin}/accuracy").status_code == 409
    items = server.admin.get(f"{admin}/review?limit=4").json()["items"]
    assert len(items) == 4 and items[0]["suggested"][0].keys() == {
        "id",
        "name",
        "label",
        "confidence",
    }

    documents = [*labelled(range(4)), {"id": "new", "vector": vector, "label": "S0"}]
    body = {"documents": documents, "base_version": 1}
    report = server.admin.post(f"{admin}/corrections", json=body).json()
    assert (report["outcome"], report["corrected"], report["added"]) == ("activated", 9, 1)
    assert len(report["topics_made"]) == 5 and report["accuracy_after"] == 1
    assert server.admin.post(f"{admin}/corrections", json=body).status_code == 409
    routed = server.client.post(f"/v1/trees/{tree}/route", json={"vector": vector}).json()
    assert routed["label"] == ["All", "S0"]

    assert server.admin.get(f"{admin}/accuracy").json()["documents"] == 9
    test = [{"vector": vector, "label": label} for label in ("all", "s0", "S1", ["All", "S0"])]
    scores = server.admin.post(f"{admin}/evaluate", json={"documents": test}).json()
    assert scores["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("document", "status", "sentence"),
    [
        ({"id": "nobody", "label": "A"}, 404, "index 1 has no text"),
        ({"id": "d0-2", "label": " "}, 422, "blank"),
        ({"label": "A"}, 422, "an id or a text"),
        ({"text": "no model reads this", "label": "A"}, 422, "no vector"),
        ({"id": "new", "vector": [1.0], "label": "A"}, 422, "dimensions"),
    ],
)
def test_bad_corrections_change_nothing(server, document, status, sentence):
    body = {"documents": [{"id": "d0-1", "label": "A"}, document]}
    refused = server.admin.post("/v1/admin/trees/default/corrections", json=body)
    assert sentence in problem_detail(refused, status)
    assert server.client.get("/v1/trees/default").json()["version"] == 1


def test_a_queued_build_reads_posted_labels_a_taxonomy_and_a_target(server):
    admin, batch = "/v1/admin/trees/queues", subject_batch(range(2))
    rows = zip(batch.ids, batch.vectors.tolist(), strict=True)
    documents = [{"id": id, "vector": vector, "label": id[:2]} for id, vector in rows]
    server.admin.post(f"{admin}/documents", json={"documents": documents})
    broken = server.admin.post(f"{admin}/rebuild", json={"taxonomy": [{"children": []}]})
    assert "Topic 1" in problem_detail(broken, 422)

    taxonomy = [
        {"name": "All", "children": [{"name": "d0", "description": "Bills"}, {"name": "d1"}]}
    ]
    body = {"taxonomy": taxonomy, "discover": False, "precision": 0.99}
    watch = server.admin.post(f"{admin}/rebuild", json=body).headers["Location"]
    eventually(lambda: server.admin.get(watch).json()["finished_at"], 300)
    assert server.admin.get(watch).json()["outcome"] == "activated"
    assert server.admin.get(f"{admin}/taxonomy").json() == {"taxonomy": taxonomy}
    assert "300 are needed" in server.client.get("/v1/trees/queues").json()["labels"]["warning"]


def test_a_created_topic_is_given_back_by_its_id(server, tickets):
    admin = "/v1/admin/trees/tickets"
    body = {"action": "create", "name": "Privacy", "examples": ["Delete all my personal data"]}
    made = server.admin.post(f"{admin}/edits", json=body).json()
    routed = server.client.post("/v1/trees/tickets/route", json={"text": body["examples"][0]})
    server.admin.post(f"{admin}/versions/{made['base']}/activate")
    assert routed.json()["path"][0]["id"] == made["topic"]
