import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster import hierarchy

from tests.service.samples import subject_batch
from topictree import balancedness, cut, tree_height
from topictree.routing.hierarchy.merges import Layout
from topictree.routing.hierarchy.methods import METHODS
from topictree.routing.tree.outline import Outline, Topic
from topictree.routing.tree.tree import Dendrogram
from topictree.service.builds.run import build_tree
from topictree.service.documents.erase import erase_documents
from topictree.service.exports.formats import SUFFIXES
from topictree.service.exports.matrix import write_linkage
from topictree.service.store.database import Database

# The formats that a tree with no labels has.
UNLABELLED = {kind: suffix for kind, suffix in SUFFIXES.items() if kind != "taxonomy"}
BATCH = subject_batch(range(6), each=12)
BATCH = replace(BATCH, ids=["=1+1", *BATCH.ids[1:]])
TICKETS = Path(__file__).parents[3] / "examples" / "tickets.csv"


@pytest.fixture
def planted(topictree):
    with Database("sqlite:///topictree.db") as database:
        build_tree(database, "default", [BATCH], options={"levels": (2, 6)})
        yield database


@pytest.fixture
def corpus(topictree):
    """The arguments that name a labelled corpus with vectors."""
    with Path("corpus.csv").open("w", newline="") as file:
        rows = zip(BATCH.ids, BATCH.texts, np.repeat(list("abcdef"), 12), strict=True)
        csv.writer(file).writerows([("id", "text", "label"), *rows])
    np.save("vectors.npy", BATCH.vectors)
    return "corpus.csv", "--vectors", "vectors.npy"


def test_json_csv_newick_and_linkage_agree_with_show(topictree, planted):
    shown, exported = topictree("show", "--json").json, topictree("export", "--json").json
    paths = {entry["id"]: entry["path"] for entry in exported.pop("assignments")}
    assert exported == shown and sorted(paths) == sorted(BATCH.ids)

    rows = list(csv.DictReader(io.StringIO(topictree("export", "--format", "csv").out)))
    assert {row["id"]: row["topic_id"] for row in rows} == {
        name.replace("=", "'="): path[-1] for name, path in paths.items()
    }
    assert {row["level_1_id"] for row in rows} == {path[0] for path in paths.values()}

    done = topictree("export", "--output", "tree.npy", "--json").json
    merges, key = np.load("tree.npy"), json.loads(Path("tree.ids.json").read_text())
    assert done["files"] == ["tree.npy", "tree.ids.json"]
    assert hierarchy.is_valid_linkage(merges) and key["rows"] == list(range(72))
    layout = Layout.of(merges)
    for topic in shown["topics"]:
        under = {key["ids"][row] for row in layout.members(key["topics"][topic["id"]])}
        assert under == {name for name, path in paths.items() if topic["id"] in path}
        assert len(under) == topic["size"]

    tips = re.findall(r"[(,]'([^']*)'", topictree("export", "--format", "newick").out)
    assert tips == [key["ids"][row] for row in layout.order]


def test_a_chain_3000_deep_is_stored_cut_scored_and_exported(topictree):
    # Each gap along the arc is wider than the last, so single linkage takes one point at a time.
    angles = np.cumsum(np.linspace(1, 4, 3001)) / 3001
    np.save("arc.npy", np.c_[np.cos(angles), np.sin(angles)])
    Path("arc.csv").write_text("id,text\n" + "".join(f"{n},point {n}\n" for n in range(3001)))
    options = "--vectors", "arc.npy", "--linkage", "single", "--height", 1
    assert topictree("build", "arc.csv", *options).code == 0

    for kind, suffix in UNLABELLED.items():
        assert topictree("export", "--format", kind, "--output", f"chain{suffix}").code == 0
    merges = np.load("chain.npy")
    assert tree_height(merges) == 3000 and balancedness(merges) == pytest.approx(0)
    assert sorted(np.bincount(cut(merges, clusters=3))) == [1, 1, 2999]


def test_a_summarised_linkage_gives_each_document_its_row(tmp_path):
    dendrogram = Dendrogram(np.array([[0, 1, 1, 2.0]]), np.array([1, 0, 1]), np.array([2]))
    path = write_linkage(tmp_path / "t.npy", Outline((Topic("p", None),)), dendrogram, "abc")
    expected = {"ids": ["b", "a", "c"], "rows": [0, 1, 1], "topics": {"p": 2}}
    assert json.loads(path.read_text()) == expected


def test_no_export_holds_text_unless_asked_or_an_erased_document_at_all(topictree, planted):
    erase_documents(planted, "default", ["d3-11"])
    erased = BATCH.texts[BATCH.ids.index("d3-11")]
    for kind, suffix in UNLABELLED.items():
        for name in topictree("export", "-o", f"tree{suffix}", "--json").json["files"]:
            content = Path(name).read_bytes().decode("latin-1")
            assert not [text for text in ("d3-11", *BATCH.texts) if text in content], kind
    for kind, expected in (("csv", 71), ("json", 71), ("html", 18)):
        content = topictree("export", "--format", kind, "--with-text").out
        assert sum(text in content for text in BATCH.texts) == expected
        assert erased not in content


def test_a_bad_export_is_refused_and_writes_nothing(topictree, planted):
    before = set(Path().iterdir())
    for arguments, complaint in [
        ((), "Use --format."),
        (("--format", "pdf"), "no format 'pdf'"),
        (("--format", "png"), "needs a file. Use --output."),
        (("-o", "t.svg", "--with-text"), "can hold text"),
        (("-o", "nowhere/t.csv"), "Cannot write nowhere/t.csv"),
        (("--format", "csv", "-o", "."), "Cannot write ."),
        (("--format", "linkage", "-o", "."), "Cannot write ."),
        (("--format", "csv", "-o", "topictree.db"), "is the database"),
        (("-o", "t.csv", "--tree", "other"), "other"),
        (("-o", "t.csv", "--version", 9), "9"),
    ]:
        assert complaint in topictree("export", *arguments).refusal
    assert set(Path().iterdir()) == before


def test_raw_ids_never_reach_a_terminal(topictree, planted, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert "terminal" in topictree("export", "--format", "csv").refusal


def test_compare_scores_every_linkage_against_the_labels_and_stores_nothing(topictree, corpus):
    result = topictree("compare", *corpus, "--label-column", "label", "--json").json
    assert (result["documents"], result["topics"]) == (72, 6)
    assert {row["linkage"]: row["ari"] for row in result["linkages"]} == dict.fromkeys(METHODS, 1)
    assert not Path("topictree.db").exists()


def test_compare_prints_a_table_of_a_sample_and_draws_it(topictree, corpus):
    options = "--metric", "cosine", "--linkage", "chamfer,single", "--sample", 40, "--topics", 3
    run = topictree("compare", *corpus, *options, "--picture", "both.png")
    title, _, headings, *rows = run.out.splitlines()
    assert title == "40 documents in 3 topics" and "sample of 40 of the 72" in run.err
    assert "Silhouette" in headings and "ARI" not in headings
    assert [row.split()[0] for row in rows] == ["chamfer", "single"]
    assert Path("both.png").read_bytes().startswith(b"\x89PNG")


def test_compare_embeds_text(topictree):
    options = "--label-column", "area", "--linkage", "ward,single", "--sample", 150, "--json"
    ward, single = topictree("compare", TICKETS, *options).json["linkages"]
    assert ward["ari"] > single["ari"] and ward["largest_share"] < single["largest_share"]


def test_a_senseless_comparison_is_refused(topictree, corpus):
    for arguments, complaint in [
        (("--linkage", "ward", "--metric", "cosine"), "needs the euclidean metric"),
        (("--picture", "both.gif"), ".svg or .png"),
        (("--topics", 73), "from 1 to 72"),
    ]:
        assert complaint in topictree("compare", *corpus, *arguments).refusal
