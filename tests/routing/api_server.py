"""An OpenAI-compatible embeddings server on loopback, with limits and faults to order."""

import json
import threading
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


class WordHasher:
    """A model that gives each word a random direction of its own."""

    def __init__(self, seed=0, width=48):
        self.seed, self.width = seed, width

    def encode(self, texts):
        return np.array([sum(map(self._direction, text.split())) for text in texts])

    def _direction(self, word):
        return np.random.default_rng([self.seed, zlib.crc32(word.encode())]).normal(size=self.width)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        status, headers, answer = (
            self.server.faults.pop(0)(body) if self.server.faults else self._embed(body["input"])
        )
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def _embed(self, texts):
        if len(texts) > self.server.most_texts:
            return 413, {}, {"error": "too many inputs"}
        if not all(0 < len(text.split()) <= self.server.most_words for text in texts):
            return 400, {}, {"error": f"bad input: {texts}"}
        vectors = self.server.model.encode(texts).tolist()
        data = [{"index": row, "embedding": vector} for row, vector in enumerate(vectors)]
        return 200, {}, {"data": data[::-1]}

    def log_message(self, *_):
        pass


@contextmanager
def api_server():
    """`faults` holds functions from a request's body to (status, headers, answer), used once."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.model, server.most_texts, server.most_words = WordHasher(), 2048, 8192
        server.requests, server.faults = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
