import json
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.routing.api_server import api_server
from tests.routing.naming.test_names import filed, varied
from topictree.routing.naming.apply import EXAMPLE_CHARACTERS, EXAMPLES, apply_namer
from topictree.routing.naming.chat import ChatNamer, read_reply
from topictree.routing.naming.names import name_topics
from topictree.routing.tree.outline import Topic

TEXTS = {
    "a": varied("a refund to jo@example.com " + "of it " * 200),
    "b": varied("invoice, said Mr Okonkwo"),
    "c": varied("parcel"),
}
TOPICS = [Topic("up", None), Topic("a", "up"), Topic("b", "up"), Topic("c", None)]
OUTLINE, CORPUS, FILING = filed(TEXTS, TOPICS)
OWN = name_topics(OUTLINE, CORPUS, FILING)


def completion(reply):
    return 200, {}, {"choices": [{"message": {"role": "assistant", "content": reply}}]}


def by_keywords(body):
    """Names a topic by its keywords, as a model would in its own words."""
    question = body["messages"][-1]["content"]
    keywords = question.partition("keywords: ")[2].partition("\n")[0].split("; ")
    subject = " ".join(keywords[:2])
    return completion(f"Name: All about {subject}\nDescription: People write of {subject}.")


def configure(monkeypatch, server):
    monkeypatch.setenv("TOPICTREE_LLM_URL", server.url)
    monkeypatch.setenv("TOPICTREE_LLM_MODEL", "small")
    monkeypatch.setenv("TOPICTREE_LLM_API_KEY", "sk-secret")
    server.faults = [by_keywords] * 1000


@pytest.fixture
def server(monkeypatch):
    with api_server() as server:
        configure(monkeypatch, server)
        yield server


class Saying:
    def __init__(self, name, description="A line."):
        self.answer = name, description

    def name(self, topics):
        return [self.answer] * len(topics)


def ask(namer, asked=OWN.by_id, outline=OWN):
    named, notice = apply_namer(namer, outline, asked, CORPUS, FILING)
    return named.by_id, notice


def test_only_the_asked_topics_are_sent_with_siblings_and_a_few_short_examples(server):
    topics, notice = ask(ChatNamer(), {"a"})
    [(path, key, body)] = server.requests
    question = body["messages"][-1]["content"]
    examples = [json.loads(line) for line in question.splitlines() if line.startswith('"')]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer sk-secret", "small")
    assert "Other topics: invoice" in question and "example.com" not in question
    assert len(examples) == EXAMPLES and max(map(len, examples)) <= EXAMPLE_CHARACTERS
    assert (topics["a"].name, notice) == ("All about refund", None)
    assert topics["a"].description == "People write of refund."
    assert all(topics[other] == OWN.by_id[other] for other in ("up", "b", "c"))


def test_a_parent_is_asked_with_its_childrens_new_names(server):
    ask(ChatNamer(), {"up", "a", "b"})
    assert "subtopics: All about refund; All about invoice" in str(server.requests[-1])


@pytest.mark.parametrize(
    "answer", [(401, {}, {"error": "sk-secret"}), (200, {}, b"<html>"), (200, {}, {"choices": []})]
)
def test_a_failing_endpoint_is_asked_once_and_our_own_names_stay(server, answer):
    server.faults = [lambda _: answer] * 10
    topics, notice = ask(ChatNamer())
    assert topics == OWN.by_id and len(server.requests) == 1
    assert "0 of 4" in notice and "TOPICTREE_LLM_URL" in notice and "sk-secret" not in notice


def test_a_model_that_refuses_the_sampling_settings_is_asked_without_them(server):
    server.faults = [lambda b: (400, {}, {}) if "max_tokens" in b else by_keywords(b)] * 10
    assert ask(ChatNamer(), {"a", "b"})[1] is None


def test_a_namer_that_raises_is_reported_without_its_message():
    class Broken:
        def name(self, topics):
            raise RuntimeError(topics)

    topics, notice = ask(Broken())
    assert topics == OWN.by_id and "RuntimeError" in notice and "refund" not in notice


@pytest.mark.parametrize(
    "reply",
    [
        "Name: Late parcels\nDescription: They are late.",
        "Sure!\n\n**Name:** Late parcels\n**Description**: They are late.\n\nAnything else?",
        '```json\n{"name": "Late parcels", "description": "They are late."}\n```',
        "<think>Name: no</think>Late parcels\nThey are late.",
        "Name: Late parcels Description: They are late.",
    ],
)
def test_replies_are_read_in_the_forms_that_models_give(reply):
    assert [part.strip() for part in read_reply(reply)] == ["Late parcels", "They are late."]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ('## **"Late parcels"**.', "Late parcels"),
        ("=<b>Late</b>\n\x1b[31m[parcels](http://x.example)\u202e", "Late parcels"),
        ("Parcels of Okonkwo", "parcel"),
        ("Write to jo@example.com", "parcel"),
        ("Invoices", "parcel"),
        ("late " * 50, "parcel"),
    ],
)
def test_a_name_is_plain_short_distinct_and_impersonal_or_it_is_not_taken(written, kept):
    topics, notice = ask(Saying(written), {"c"})
    assert (topics["c"].name, notice is None) == (kept, kept != "parcel")


@given(st.text(max_size=80), st.text(max_size=600))
def test_whatever_a_namer_writes_is_one_bounded_line(name, description):
    topic = ask(Saying(name, description), {"c"})[0]["c"]
    assert 0 < len(topic.name) <= 60 and 0 < len(topic.description) <= 200
    for character in topic.name + topic.description:
        assert character not in "<>`" and unicodedata.category(character) not in ("Cc", "Zl")


def test_an_answer_that_quotes_a_document_is_not_taken():
    topic = ask(Saying("Refunds", "It says: of it of it of it."), {"a"})[0]["a"]
    assert (topic.name, topic.description) == ("Refunds", OWN.by_id["a"].description)


def test_the_users_own_words_are_never_touched():
    labelled = replace(OWN.by_id["b"], labelled=True)
    described = replace(OWN.by_id["c"], labelled=True, described=True, description="Mine.")
    outline = replace(OWN, topics=(*OWN.topics[:2], labelled, described))
    topics, _ = ask(Saying("Other"), {"b", "c"}, outline)
    assert (topics["b"].name, topics["b"].description) == (labelled.name, "A line.")
    assert topics["c"] == described
