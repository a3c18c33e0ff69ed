import csv
from pathlib import Path

import numpy as np
import pytest

TICKETS = Path(__file__).parents[3] / "examples" / "tickets.csv"


def leaves(tree):
    parents = {topic["parent"] for topic in tree["topics"]}
    return [topic for topic in tree["topics"] if topic["id"] not in parents]


def test_a_build_prints_the_tree_and_says_how_it_read_the_file(topictree, corpus):
    done = topictree("build", *corpus(), "--topics", 4)
    shown = topictree("show", "--json").json
    assert (shown["tree"], shown["version"], shown["documents"]) == ("default", 1, 120)
    assert [leaf["size"] for leaf in leaves(shown)] == [30] * 4
    assert all(f"{t['id']}  " in done.out and t["name"] in done.out for t in shown["topics"])
    assert done.out == topictree("show").out
    for said in ("column 'text' and the id in 'id'", "Read 120 lines", "120 added, 0 changed"):
        assert said in done.err


def test_text_from_standard_input_is_built_and_routed_with_the_default_model(topictree):
    with TICKETS.open(encoding="utf-8", newline="") as file:
        rows = [r for r in csv.DictReader(file) if r["subject"] in ("free trial", "customs")]
    lines = "\n".join(" ".join(row["text"].split()) for row in rows)
    assert topictree("build", "-", "--topics", 2, stdin=lines).code == 0
    trial, customs = (
        topictree("route", text, "--force", "--json").json["path"][-1]["id"]
        for text in ("When does my free trial end?", "Customs wants import duty for my parcel")
    )
    assert trial != customs
    explained = topictree("route", "When does my free trial end?", "--explain").out
    assert f"({trial})" in explained
    assert "Keywords in the text" in explained
    assert topictree("route", " ", "--json").json["status"] == "empty"


def test_levels_bind_and_options_are_stored(topictree, corpus):
    options = ("--levels", "2,4", "--linkage", "average", "--metric", "cosine")
    tree = topictree("build", *corpus(), *options, "--tree", "other", "--json").json
    assert (sum(t["parent"] is None for t in tree["topics"]), len(leaves(tree))) == (2, 4)
    again = topictree("build", "--tree", "other", "--json").json
    assert (again["outcome"], again["options"]["metric"]) == ("unchanged", "cosine")


def test_documents_that_the_corpus_lacks_need_a_choice(topictree, corpus, built):
    part = corpus("part", subjects=[0])
    assert "--add" in topictree("build", *part).refusal
    assert "--yes" in topictree("build", *part, "--replace").refusal
    assert topictree("build", *part, "--add", "--json").json["documents"] == 120
    replaced = topictree("build", *part, "--replace", "--yes", "--fresh", "--topics", 1)
    assert "Dropped 90 documents" in replaced.err
    assert topictree("restore", "--json").json["documents"] == 120


def test_a_held_build_exits_with_3_and_waits(topictree, corpus, built):
    topictree("build", "--fresh", "--topics", 3)
    assert "rollback" in topictree("activate", 1).err
    held = topictree("build", *corpus(each=40))
    assert held.code == 3
    assert "topictree activate 3" in held.err
    assert topictree("show", "--json").json["version"] == 1
    assert "Version 3 is held" in topictree("versions").out
    assert topictree("activate", 3, "--json").json["active"]


def test_bad_input_gets_a_sentence_and_changes_nothing(topictree, corpus, built):
    file, _, vectors = good = corpus("next", each=31)
    Path("empty.csv").write_text("id,text\n")
    Path("broken.csv").write_text("id,text\n1,fine\n2,one,too many\n")
    whole = np.load(vectors)
    np.save("short.npy", whole[1:])
    np.save("nan.npy", np.where(whole > 0.9, np.nan, whole))
    np.save("narrow.npy", whole[:, :8])
    before = topictree("trees", "--json").json
    for arguments, cause in [
        (["absent.csv"], "no file or folder at absent.csv"),
        ([*good, "--text-column", "body"], "no column 'body'"),
        (["empty.csv"], "empty"),
        (["broken.csv", "--add"], "Row 3"),
        ([*good, "--topics", 500], "500"),
        ([*good, "--topics", 0], "at least 1"),
        ([*good, "--levels", "4,2"], "rise"),
        ([*good, "--levels", "few"], "--levels"),
        ([*good, "--linkage", "ward", "--metric", "manhattan"], "euclidean"),
        ([*good, "--model", "./no-such-folder"], "no-such-folder"),
        ([*good, "--add", "--replace"], "not both"),
        ([file, "--vectors", "short.npy"], "123 vectors"),
        ([file, "--vectors", "nan.npy"], "NaN"),
        ([*corpus("few", prefix="n"), "--vectors", "narrow.npy", "--add"], "vectors"),
        ([*corpus("thin", prefix="n", width=8), "--add"], "16"),
        (["--vectors", vectors], "need a CORPUS"),
        (["--tree", "absent"], "absent"),
        ([*good, "--tree", "a/b"], "name"),
    ]:
        assert cause in topictree("build", *arguments).refusal
    assert topictree("trees", "--json").json == before


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_tiny_corpus_gives_a_valid_tree(topictree, corpus, count):
    tree = topictree("build", *corpus(subjects=range(count), each=1), "--json").json
    assert sum(leaf["size"] for leaf in leaves(tree)) == count


def test_sixty_identical_documents_are_one_topic(topictree):
    Path("a.csv").write_text("id,text\n" + "".join(f"{n},out of office\n" for n in range(60)))
    np.save("a.npy", np.ones((60, 8)))
    tree = topictree("build", "a.csv", "--vectors", "a.npy", "--json").json
    assert [topic["size"] for topic in tree["topics"]] == [60]
