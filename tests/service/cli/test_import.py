import csv
import unicodedata
from pathlib import Path

import pytest

from topictree import TopicTree


def test_the_same_texts_give_the_same_tree_as_in_python(topictree, monkeypatch):
    # Fewer than the corpus, so that it matters which texts the cleaning rules are learned from.
    monkeypatch.setattr("topictree.routing.corpus.gather.SAMPLE_SIZE", 40)
    with (Path(__file__).parents[3] / "examples/tickets.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)][::5]
    texts = [
        text + f"\r\n\r\nThis message {number % 3} and any attachment is meant for its reader alone"
        for number, text in enumerate(texts)
    ]
    texts += [texts[0], "", "<p></p>", unicodedata.normalize("NFD", " Où est ma carte ? ")]
    with Path("texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([text] for text in ["text", *reversed(texts)])
    assert topictree("build", "texts.csv", "--topics", 6).code == 0
    assert topictree("export", "--output", "cli.tree").code == 0

    here, there = TopicTree.from_texts(texts, topics=6), TopicTree.load("cli.tree")
    assert there.topics == here.topics
    assert dict(zip(there.ids, there.paths, strict=True)) == {
        name: path for name, path in zip(here.ids, here.paths, strict=True) if name
    }
    assert there.route(texts[::9]) == here.route(texts[::9])


def test_an_exported_tree_is_imported_under_another_name(topictree, built):
    assert "--with-text" in topictree("export", "--format", "tree", "--output", "t").err
    done = topictree("import", "t", "--tree", "copy", "--json")
    assert "holds no documents" in done.err
    imported = done.json
    assert (imported["outcome"], imported["topics"]) == ("activated", built["topics"])
    for kind in ("tree", "json", "csv", "newick", "linkage", "html"):
        assert topictree("export", "--tree", "copy", "--format", kind, "-o", "again").code == 0


def test_an_import_that_is_held_says_how_to_approve_it(topictree, built, corpus):
    topictree("build", *corpus("other", seed=1), "--tree", "other", "--topics", 4)
    topictree("export", "--tree", "other", "-o", "other.tree")
    held = topictree("import", "other.tree")
    assert held.code == 3 and "topictree activate 2" in held.err


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 and no more"])
def test_a_bad_file_is_refused_by_name_and_makes_no_database(topictree, content):
    Path("bad.tree").write_bytes(content)
    assert "bad.tree" in topictree("import", "bad.tree").refusal
    assert not Path("topictree.db").exists()
