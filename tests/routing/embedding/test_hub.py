"""Downloads from a stand-in for the hub, which serves one folder on loopback."""

import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.routing.embedding.tiny_models import save_tiny_model
from topictree.routing.embedding.encoder import identify_model
from topictree.routing.errors import Unavailable

COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        path = self.server.folder / name
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(503 if name == self.server.failing else 200 if content else 404)
        # Some mirrors never send this, so here only some answers do.
        if not content and "token" in name:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", sha1(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, export_cache, restart, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
        monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
        server.folder = save_tiny_model(tmp_path / "model", prompts={"passage": "doc: "})
        server.failing = None
        restart()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_failed_request_for_one_file_gives_no_other_model(
    hub, export_cache, restart, monkeypatch
):
    for name in (
        "modules.json",
        "config_sentence_transformers.json",
        "sentence_bert_config.json",
        "tokenizer_config.json",
        "1_Pooling/config.json",
    ):
        hub.failing = name
        with pytest.raises(Unavailable, match="the hub answered 503"):
            identify_model("example/tiny")
        with monkeypatch.context() as offline, pytest.raises(Unavailable):
            offline.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
            identify_model("example/tiny")
    hub.failing = None
    identity = identify_model("example/tiny")
    assert (identity.revision, identity.key) == (COMMIT, identify_model(str(hub.folder)).key)

    restart()
    export_cache.rename(export_cache.with_name("cleared"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert identify_model("example/tiny") == identity
