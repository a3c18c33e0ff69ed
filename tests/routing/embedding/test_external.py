import json
import threading
import traceback
from dataclasses import replace

import numpy as np
import pytest

from tests.routing.api_server import WordHasher, api_server
from topictree.routing import endpoint
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.errors import InvalidInput, Unavailable

TEXTS = [f"ticket {number} about a card" for number in range(300)]
KEY = "key-that-stays-secret"


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr("topictree.routing.embedding.encoder._encoders", {})
    monkeypatch.setattr("topictree.routing.embedding.external._objects", {})


@pytest.fixture
def server(monkeypatch):
    with api_server() as running:
        monkeypatch.setenv("TOPICTREE_EMBEDDINGS_URL", running.url)
        monkeypatch.setenv("TOPICTREE_EMBEDDINGS_API_KEY", KEY)
        yield running


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", asked.append)
    return asked


@pytest.fixture
def encoder(server, waits):
    encoder = load_encoder(identify_model("api:words"))
    server.requests.clear()
    return encoder


def test_an_object_embeds_and_is_found_again_once_it_is_passed(monkeypatch):
    stored = json.dumps(identify_model(WordHasher()).to_json())
    monkeypatch.setattr("topictree.routing.embedding.external._objects", {})
    identity = ModelIdentity.from_json(json.loads(stored))
    assert identify_model(WordHasher(seed=1)).key != identity.key
    with pytest.raises(Unavailable, match=r"Python object \(WordHasher\).*model="):
        load_encoder(identity)
    assert identify_model(WordHasher()) == identity
    embedded = load_encoder(identity).encode([*TEXTS, "word " * 2000])
    assert np.allclose(embedded.vectors[:-1], unit(WordHasher().encode(TEXTS)), atol=1e-6)
    assert np.flatnonzero(embedded.truncated).tolist() == [len(TEXTS)]


def test_an_object_that_has_changed_since_is_refused():
    model = WordHasher()
    identity = identify_model(model)
    model.seed = 1
    with pytest.raises(Unavailable, match="not the one that this tree was built with"):
        load_encoder(identity).encode(["card"])


def test_objects_that_know_no_word_of_the_probes_are_kept_apart():
    class Counter:
        def __init__(self, *words):
            self.words = words

        def encode(self, texts):
            return [[text.count(word) for word in self.words] for text in texts]

    first, second = identify_model(Counter("ox", "yak")), identify_model(Counter("yak", "ox"))
    assert load_encoder(first).encode(["ox"]).vectors.tolist() == [[1, 0]]
    assert load_encoder(second).encode(["ox"]).vectors.tolist() == [[0, 1]]


@pytest.mark.parametrize("output", [None, [1, 2, 3, 4], [[1.0]], [[np.nan]] * 4, [["a"]] * 4])
def test_an_object_that_gives_no_vectors_is_refused(output):
    model = WordHasher()
    model.encode = lambda texts: output
    with pytest.raises(Unavailable, match="python:WordHasher"):
        identify_model(model)


@pytest.mark.parametrize("model", [7, WordHasher, b"name"])
def test_what_cannot_encode_is_refused(model):
    with pytest.raises(InvalidInput, match=r"encode\(texts\)"):
        identify_model(model)


def test_an_endpoints_results_are_ordered_by_index_and_its_key_is_not_recorded(server, encoder):
    assert np.allclose(encoder.encode(TEXTS).vectors, unit(server.model.encode(TEXTS)), atol=1e-6)
    sent = {(path, key, body["model"]) for path, key, body in server.requests}
    assert sent == {("/v1/embeddings", f"Bearer {KEY}", "words")}
    recorded = json.dumps(identify_model("api:words").to_json())
    assert KEY not in recorded
    assert "127.0.0.1" not in recorded


@pytest.mark.parametrize("most", [1, 10])
def test_a_limit_on_a_requests_texts_is_learned(server, encoder, most):
    server.most_texts = most
    expected = unit(server.model.encode(TEXTS[:40]))
    assert np.allclose(encoder.encode(TEXTS[:40]).vectors, expected, atol=1e-6)
    server.requests.clear()
    encoder.encode(TEXTS[:40])
    assert max(len(body["input"]) for *_, body in server.requests) <= most


def test_a_text_over_the_token_limit_is_read_in_parts_whatever_its_companions(server, encoder):
    server.most_words = 50
    text = " ".join(f"w{number}" for number in range(300))
    among = encoder.encode([*TEXTS[:5], text])
    assert np.allclose(among.vectors[-1], unit(server.model.encode([text]))[0], atol=1e-5)
    assert np.array_equal(among.vectors[-1:], encoder.encode([text]).vectors)
    assert not among.truncated.any()


def test_passing_failures_are_retried_after_the_wait_that_is_asked(server, encoder, waits):
    server.faults += [
        lambda _: (429, {"Retry-After": "7"}, {}),
        lambda _: (503, {"Retry-After": "0.25"}, {}),
        lambda _: (500, {}, {}),
    ]
    assert encoder.encode(["card"]).vectors.shape == (1, 48)
    assert waits[:2] == [7, 0.25]


def test_a_wait_of_an_hour_fails_at_once(server, encoder, waits):
    server.faults.append(lambda _: (429, {"Retry-After": "3600"}, {}))
    with pytest.raises(Unavailable, match="429"):
        encoder.encode(["card"])
    assert (waits, len(server.requests)) == ([], 1)


@pytest.mark.parametrize(
    ("status", "answer", "problem"),
    [
        (500, None, "500 Internal Server Error"),
        (400, None, "400 Bad Request"),
        (401, None, "Check TOPICTREE_EMBEDDINGS_API_KEY"),
        (200, b"<html>", "JSON"),
        (200, [], "one embedding for each"),
        (200, {"data": [{"index": 0, "embedding": [1]}] * 2}, "one embedding for each"),
        (200, {"data": [{"index": n, "embedding": [None]} for n in (0, 1)]}, "NaN"),
    ],
)
def test_a_failure_shows_neither_text_nor_key(server, encoder, caplog, status, answer, problem):
    caplog.set_level("DEBUG")
    server.faults += [lambda body: (status, {}, [body, KEY] if answer is None else answer)] * 9
    text = "a private matter"
    with pytest.raises(Unavailable, match=problem) as raised:
        encoder.encode([text])
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert KEY not in shown
    assert text not in shown
    server.faults.clear()
    assert encoder.encode([text]).vectors.any()


def test_an_endpoint_that_never_answers_times_out(server, encoder, monkeypatch):
    monkeypatch.setattr(endpoint, "READ_SECONDS", 0.05)
    over = threading.Event()
    server.faults += [lambda _: (over.wait(), (200, {}, {}))[1]] * 9
    with pytest.raises(Unavailable, match="in time"):
        encoder.encode(["card"])
    over.set()


def test_a_redirect_is_not_followed(server, encoder):
    with api_server() as other:
        server.faults.append(lambda _: (307, {"Location": f"{other.url}/embeddings"}, {}))
        with pytest.raises(Unavailable, match="307"):
            encoder.encode(["card"])
        assert not other.requests


@pytest.mark.parametrize("other", [WordHasher(seed=1), WordHasher(width=64)])
def test_another_model_behind_the_name_is_caught_at_start_and_while_running(server, other):
    identity = identify_model("api:words")
    running = load_encoder(identity)
    original, server.model = server.model, other
    with pytest.raises(Unavailable, match="not the one"):
        running.encode(["card"])
    with pytest.raises(Unavailable, match="not the one"):
        load_encoder(replace(identity, max_tokens=500))
    assert identify_model("api:words").key != identity.key
    server.model = original
    assert running.encode(["card"]).vectors.any()


@pytest.mark.parametrize(
    ("variable", "value"), [("URL", ""), ("URL", "models/v1"), ("API_KEY", "two\nlines")]
)
def test_a_bad_setting_is_named(server, monkeypatch, variable, value):
    monkeypatch.setenv(f"TOPICTREE_EMBEDDINGS_{variable}", value)
    with pytest.raises(Unavailable, match=f"TOPICTREE_EMBEDDINGS_{variable}"):
        identify_model("api:words")


def test_a_model_that_needs_a_prefix_gets_it_from_an_endpoint_too(server):
    load_encoder(identify_model("api:intfloat/multilingual-e5-large")).encode(["card"])
    assert server.requests[-1][2]["input"][0] == "query: card"
