"""Each endpoint's first request to a running server."""

import json
from functools import partial
from typing import Any

from benchmarks.timings.table import BATCH, TREE, Sample, Table
from tests.service.servers import PATIENCE, Server, eventually
from topictree import Client


def leaves_of(tree: dict[str, Any]) -> list[str]:
    parents = {topic["parent"] for topic in tree["topics"]}
    return [topic["id"] for topic in tree["topics"] if topic["id"] not in parents]


def _ask(
    table: Table,
    server: Server,
    request: str,
    body: object = None,
    note: str = "",
    id_: object = "",
    tree: str = TREE,
) -> Any:
    method, path = request.split()
    url = path.replace("…", "/v1/admin/trees/{tree}").format(id=id_, tree=tree)
    given = {"content" if isinstance(body, bytes) else "json": body}
    call = partial(server.admin.request, method, url, **given)
    floor = None if path == "/healthz" else "`GET /healthz`"
    reply = table.time(f"`{request}`{note}", call, floor).raise_for_status()
    return reply.json() if reply.content.startswith(b"{") else reply.content


def time_endpoints(table: Table, server: Server, sample: Sample) -> None:
    ask, texts = partial(_ask, table, server), sample.texts[-BATCH:]
    server.admin.get("/healthz")
    for path in ("/healthz", "/readyz", "/metrics", "/", "/docs", "/openapi.json", "/v1/access"):
        ask(f"GET {path}")
    documents = [{"id": f"sent-{n}", "text": text} for n, text in enumerate(texts)]
    ask("POST /v1/trees/{tree}/route", {"text": texts[0]})
    ask("POST /v1/trees/{tree}/route", {"text": ". ".join(texts[:2]), "multi": True}, ", `multi`")
    batch = "/v1/trees/{tree}/route/batch"
    ask(f"POST {batch}", {"documents": documents}, f", {BATCH}")
    with Client(server.url) as client:
        routed = partial(client.route, texts, tree=TREE)
        table.time(f"`Client.route()`, {BATCH}", routed, f"`POST {batch}`, {BATCH}")
    ask("GET /v1/trees")
    leaf = leaves_of(ask("GET /v1/trees/{tree}"))[0]
    ask("GET /v1/trees/{tree}/topics/{id}", id_=leaf)
    ask("GET …/topics/{id}/examples", id_=leaf)
    ask("GET …/documents/{id}", id_=sample.ids[0])
    ask("GET …/documents?search={id}", id_=max(filter(str.isalpha, texts[0].split()), key=len))
    ask("GET …/documents.csv?topic={id}", id_=leaf)
    ask("PUT …/schedule", {"cron": "@yearly"})
    for path in ("documents", "report", "report.csv", "candidates", "schedule", "settings"):
        ask(f"GET …/{path}")
    for path in ("versions", "versions/1", "diff?from=1&to=2", "edits", "drift"):
        ask(f"GET …/{path}")
    ask("DELETE …/schedule")
    ask("PATCH …/settings", {"gate_budget": 0.2})
    ask("PATCH …/versions/1", {"kept": False})

    ask("POST …/import", ask("GET …/export"), tree="imported")
    file = "\n".join(map(json.dumps, documents)).encode()
    ask("POST …/files/preview?name=a.jsonl", file, f", {BATCH}", tree="imported")
    ask("POST …/files?name=a.jsonl", file, f", {BATCH}", tree="imported")
    ask("DELETE …", note=", the imported tree", tree="imported")

    ask("POST …/documents", {"documents": documents}, f", {BATCH}")
    version = ask("POST …/edits", {"action": "rename", "topic": leaf, "name": "Again"})["version"]
    # After a rollback a build is held, which gives something to reject.
    ask("POST …/versions/{id}/activate", id_=version - 1)
    job = ask("POST …/rebuild", {})["id"]
    table.time("That rebuild, by the server's `worker`", partial(_wait_for, server, job))
    ask("POST …/versions/{id}/reject", id_=version + 1)
    admin = f"/v1/admin/trees/{TREE}"
    server.admin.post(f"{admin}/versions/{version}/activate").raise_for_status()
    ask("GET …/jobs")
    ask("GET /v1/admin/jobs/{id}", id_=job)
    job = server.admin.post(f"{admin}/rebuild", json={}).json()["id"]
    ask("POST /v1/admin/jobs/{id}/cancel", id_=job)
    _wait_for(server, job)
    ask("POST …/restore")
    ask("POST …/prune")
    ask("DELETE …/documents/{id}", id_="sent-0")
    ask("POST …/erase", {"ids": [document["id"] for document in documents]}, f", {BATCH}")


def _wait_for(server: Server, job: str) -> None:
    eventually(lambda: server.admin.get(f"/v1/admin/jobs/{job}").json()["finished_at"], PATIENCE)


def time_label_endpoints(table: Table, server: Server, sample: Sample) -> None:
    ask, rows = partial(_ask, table, server), sample.unlabelled(1)
    for path in ("taxonomy", "review", "accuracy"):
        ask(f"GET …/{path}")
    unseen = zip(sample.texts[-BATCH:], sample.labels[-BATCH:], strict=True)
    tests = [{"text": text, "label": label} for text, label in unseen]
    ask("POST …/evaluate", {"documents": tests}, f", {BATCH}")
    stored = zip(sample.ids[rows], sample.labels[rows], strict=True)
    fixes = [{"id": id_, "label": label} for id_, label in stored]
    ask("POST …/corrections", {"documents": fixes}, f", {BATCH}")
