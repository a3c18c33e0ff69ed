import io
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from tests.service.samples import subject_batch
from topictree import Client, InvalidInput, NotFound, RouteResult, TopicTree, Unavailable
from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.library.snapshot import read_snapshot, write_snapshot
from topictree.routing.text.pipeline import TextPipeline
from topictree.service.versions.importing import check_model, import_tree

BATCH = subject_batch(seed=3)


@pytest.fixture(scope="module")
def tree():
    return TopicTree.from_vectors(BATCH.vectors, BATCH.texts, topics=4)


@pytest.fixture
def content(tree, tmp_path):
    tree.save(tmp_path / "t.tree")
    return (tmp_path / "t.tree").read_bytes()


def send(server, name, content):
    return server.admin.post(f"/v1/admin/trees/{name}/import", content=content)


def test_a_saved_tree_is_served_at_once_and_gives_the_same_results(server, tree, content):
    assert send(server, "sent", content).json()["outcome"] == "activated"
    # More than one request may hold, and one that is larger than any may be.
    documents = [*np.tile(BATCH.vectors, (3, 1)), None, np.nan, [0.0] * 16, [0.1] * 99_999]
    with Client(server.url) as client:
        *served, too_large = client.route(documents, "sent", explain=True)
    local = tree.route(documents[:-1], explain=True)
    assert served == [replace(result, tree="sent") for result in local]
    assert too_large.status == "error" and "limit" in too_large.error

    returned = server.admin.get("/v1/admin/trees/sent/export").content
    assert read_snapshot(io.BytesIO(returned), "").tree.outline.topics == tree.topics


def test_a_file_that_is_refused_changes_nothing(server, content):
    refused = send(server, "refused", content[:-9])
    assert refused.status_code == 422 and "truncated" in refused.json()["detail"]
    assert send(server, "refused", bytes(400_001)).status_code == 413
    assert server.client.post("/v1/admin/trees/refused/import", content=content).status_code == 401
    with pytest.raises(NotFound):
        Client(server.url).route(["a text"], "refused")


def test_a_file_cannot_choose_the_model_that_the_server_loads(server, content, database, tmp_path):
    snapshot = read_snapshot(io.BytesIO(content), "")
    model = ModelIdentity(str(tmp_path / "model"), "a" * 64, 16, (1.0,), "a" * 64)

    def reading_with(model):
        return replace(snapshot, tree=replace(snapshot.tree, pipeline=TextPipeline(model=model)))

    write_snapshot(stream := io.BytesIO(), reading_with(model))
    refused = send(server, "foreign", stream.getvalue())
    assert refused.status_code == 422 and "ALLOWED_MODELS" in refused.json()["detail"]

    check_model(database, reading_with(model).tree, [model.name])
    import_tree(database, "first", reading_with(model))
    check_model(database, reading_with(model).tree, [])
    with pytest.raises(InvalidInput):
        check_model(database, reading_with(replace(model, revision="b" * 64)).tree, [])


def test_the_client_sends_its_token_and_tries_a_busy_server_again():
    statuses, tokens = [429, 503, 200, 503, 503], []
    result = RouteResult("default", 1, "empty")

    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            tokens.append(self.headers["Authorization"])
            self.send_response(statuses.pop(0))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps({"results": [result.to_json()], "detail": "Busy."}).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Busy) as busy:
        threading.Thread(target=busy.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{busy.server_port}"
        assert Client(url, "secret").route([""]) == [result]
        with pytest.raises(Unavailable, match="Busy"):
            Client(url, "secret", retries=1).route([""])
        busy.shutdown()
    assert tokens == ["Bearer secret"] * 5
