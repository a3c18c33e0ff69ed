from pathlib import Path

import pytest

from tests.routing.api_server import api_server
from tests.routing.naming.test_namer import configure
from topictree import TopicTree


@pytest.fixture
def chat(topictree, monkeypatch):
    with api_server() as server:
        configure(monkeypatch, server)
        yield server


def names(topictree):
    return {topic["id"]: topic["name"] for topic in topictree("show", "--json").json["topics"]}


def test_a_language_model_names_each_topic_once_and_its_key_is_not_stored(topictree, corpus, chat):
    assert topictree("build", *corpus(), "--topics", 4, "--names", "llm").code == 0
    first = names(topictree)
    assert all(name.startswith("All about") for name in first.values())
    assert "People write of" in topictree("topic", next(iter(first))).out
    assert len(chat.requests) == len(first)

    assert topictree("build", "--fresh").code == 0
    assert names(topictree) == first and len(chat.requests) == len(first)
    assert topictree("split", list(first)[-1]).code == 0
    assert len(chat.requests) == len(first) + 2
    assert not any(b"sk-secret" in file.read_bytes() for file in Path().glob("topictree.db*"))


def test_a_failing_endpoint_leaves_our_own_names_until_they_are_asked_for(topictree, corpus, chat):
    chat.faults.insert(0, lambda _: (401, {}, {}))
    run = topictree("build", *corpus(), "--topics", 4, "--names", "llm")
    assert run.code == 0 and "TOPICTREE_LLM_API_KEY" in run.out + run.err
    own = names(topictree)
    assert not any(name.startswith(("All about", "topic ")) for name in own.values())

    assert topictree("build", "--names", "llm-all").code == 0
    assert names(topictree).keys() == own.keys()
    assert all(name.startswith("All about") for name in names(topictree).values())


def test_nothing_is_sent_unless_it_is_asked_for(topictree, chat, built):
    run = topictree("build", "--names", "llm")
    assert not chat.requests and "llm-all" in run.out + run.err


def test_a_tree_file_does_not_decide_whether_text_is_sent(topictree, corpus, chat):
    topictree("build", *corpus(), "--topics", 4, "--names", "llm")
    topictree("export", "--format", "tree", "--with-text", "-o", "t.tree")
    asked, leaf = len(chat.requests), list(names(topictree))[-1]
    TopicTree.load("t.tree").split(leaf)
    assert topictree("import", "t.tree", "--tree", "other").code == 0
    assert topictree("split", leaf, "--tree", "other").code == 0
    assert len(chat.requests) == asked

    assert topictree("import", "t.tree").code == topictree("split", leaf).code == 0
    assert len(chat.requests) == asked + 2
