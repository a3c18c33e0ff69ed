import csv
import io

from tests.service.samples import subject_batch
from topictree.service.builds.run import build_tree


def post(server, tree, documents, **more):
    return server.admin.post(
        f"/v1/admin/trees/{tree}/documents", json={"documents": documents, **more}
    )


def test_posted_columns_are_listed_downloaded_and_counted_for_the_admin_only(either_server):
    server, batch = either_server, subject_batch([0], each=3)
    tree = server.plant()
    url = f"/v1/admin/trees/{tree}"
    details = {
        "label": "Billing",
        "date": "2026-01-31T23:30-02:00",
        "fields": {"n": 7, "f": "=1+1"},
    }
    documents = [
        {"id": i, "text": t, "vector": v, **details}
        for i, t, v in zip(batch.ids, batch.texts, batch.vectors.tolist(), strict=True)
    ]
    assert post(server, tree, documents).json()["changed"] == 3

    page = server.admin.get(f"{url}/documents", params={"where": "n=7", "limit": 2}).json()
    first = page["items"][0]
    assert (first["label"], first["fields"]) == (["Billing"], {"n": "7", "f": "=1+1"})
    assert first["date"].startswith("2026-02-01T01:30")
    wanted = {"where": "n=7", "topic": first["path"][0]["id"]}
    rest = server.admin.get(
        f"{url}/documents", params=wanted | {"after": page["next_after"]}
    ).json()
    assert sorted(each["id"] for each in page["items"] + rest["items"]) == batch.ids
    assert rest["next_after"] is None

    download = server.admin.get(f"{url}/documents.csv", params=wanted).content.decode("utf-8-sig")
    assert [row["f"] for row in csv.DictReader(io.StringIO(download))] == ["'=1+1"] * 3
    assert server.admin.get(f"{url}/documents.csv", params={"topic": "none"}).status_code == 404
    assert server.admin.get(f"{url}/report", params={"by": "n"}).json()["groups"] == {
        "": 117,
        "7": 3,
    }
    assert "2026-02" in server.admin.get(f"{url}/report.csv").text
    for path in "documents", "documents.csv", "report", "report.csv", "candidates":
        assert server.client.get(f"{url}/{path}").status_code in (401, 403)


def test_posts_that_count_from_one_again_are_stopped_and_can_be_undone(server):
    def day(name, ids=(1, 2, 3)):
        return [{"id": number, "text": f"{name} {number}"} for number in ids]

    url = "/v1/admin/trees/counted"
    assert post(server, "counted", day("monday", range(1, 21))).status_code == 200
    assert post(server, "counted", day("corrected", range(5, 21))).json()["replaced"] == 16
    assert post(server, "counted", day("tuesday")).status_code == 409
    assert post(server, "counted", day("tuesday"), overwrite=True).json()["replaced"] == 3
    assert server.admin.post(f"{url}/restore", json={"replaced": True}).json()["restored"] == 3
    assert server.admin.get(f"{url}/documents/1").json()["text"] == "monday 1"
    for date in "0001-01-01T00:00+05:00", "soon":
        assert post(server, "counted", [{"text": "text", "date": date}]).status_code == 422


def test_a_held_version_is_rejected_and_a_tree_pruned_and_deleted(server):
    tree = server.plant()
    url = f"/v1/admin/trees/{tree}"
    held = build_tree(server.database, tree, [subject_batch(range(2))], mode="replace").held_version
    stale = server.admin.post(f"{url}/versions/{held}/activate", json={"base_version": 9})
    assert stale.status_code == 409
    assert server.admin.post(f"{url}/versions/{held}/reject").json()["version"] == 1
    assert server.admin.post(f"{url}/versions/{held}/activate").status_code == 404
    assert server.admin.post(f"{url}/prune").json()["versions"] == []
    assert server.client.delete(url).status_code in (401, 403)
    assert server.admin.delete(url).json()["deleted"]
    assert server.client.get(f"/v1/trees/{tree}").status_code == 404
