import csv
import json
import os
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.service.samples import subject_vector


@pytest.fixture
def incoming(built):
    """Five rows: sound, empty, broken, with a bad vector, and with an id used before."""
    Path("new.csv").write_text(
        "id,text,status\n007,=an invoice,open\n2,,open\n3,a,b,c\n4,lost,open\n007,a parcel,shut\n"
    )
    vectors = np.array([subject_vector(subject) for subject in (0, 0, 0, 0, 2)])
    vectors[3] = np.nan
    np.save("new.npy", vectors)
    return "--file", "new.csv", "--vectors", "new.npy", "--force"


def test_each_row_gets_one_result_in_order(topictree, incoming):
    results = topictree("route", *incoming, "--json").lines
    assert [result["id"] for result in results] == ["007", "2", "3", "4", "007"]
    assert [result["status"] for result in results[1:4]] == ["empty", "error", "error"]
    assert "Row 4 of new.csv has 4 fields" in results[2]["error"]
    assert results[0]["path"][-1]["id"] != results[4]["path"][-1]["id"]
    assert len(topictree("route", *incoming).out.splitlines()) == 5


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_output_keeps_the_inputs_columns(topictree, incoming, suffix):
    path = Path(f"routes.{suffix}")
    assert topictree("route", *incoming, "--output", path, "--json").json["rows"] == 5
    if suffix == "parquet":
        rows = pq.read_table(path).to_pylist()
    else:
        lines = path.read_text("utf-8").splitlines()
        rows = list(csv.DictReader(lines) if suffix == "csv" else map(json.loads, lines))
    leaf = topictree("route", *incoming, "--json").lines[0]["path"][-1]["id"]
    first = rows[0]
    assert (len(rows), first["id"], first["status"]) == (5, "007", "open")
    assert first["text"] == "'" * (suffix == "csv") + "=an invoice"
    assert (first.get("route_topic_id") or first["route"]["path"][-1]["id"]) == leaf


def test_what_cannot_be_routed_is_refused_before_any_result(topictree, incoming):
    np.save("long.npy", np.ones((6, 16)))
    np.save("narrow.npy", np.ones((5, 3)))
    for arguments, cause in [
        (["some text"], "vectors only"),
        (["--file", "new.csv"], "to route text. Use --vectors or --model."),
        (["--file", "new.csv", "--vectors", "long.npy"], "6 vectors"),
        (["--file", "new.csv", "--vectors", "narrow.npy"], "width of 3"),
        ([*incoming, "--output", "new.csv"], "is the input"),
        ([*incoming, "--output", "routes.pdf"], ".parquet"),
        ([*incoming, "--output", "absent/routes.csv"], "Cannot write"),
        ([*incoming, "--version", 9], "no version 9"),
        ([*incoming, "--tree", "absent"], "absent"),
        ([*incoming, "some text"], "either"),
        ([], "either"),
    ]:
        failed = topictree("route", *arguments)
        assert cause in failed.refusal
        assert failed.out == ""


def test_a_cluster_gives_the_same_results(topictree, incoming, monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = topictree("route", *incoming, "--json").lines
    monkeypatch.setattr("topictree.service.readers.reader.BATCH_ROWS", 2)
    monkeypatch.setattr("os.environ", os.environ.copy())  # Its worker sets the thread count.
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.setenv("TOPICTREE_DASK_SCHEDULER", cluster.scheduler_address)
        assert topictree("route", *incoming, "--json").lines == alone
        assert cluster.scheduler.n_tasks >= 3


def test_an_earlier_version_can_be_named(topictree, built, incoming):
    topictree("build", "--topics", 2)
    assert topictree("route", *incoming, "--json").lines[0]["version"] == 2
    assert topictree("route", *incoming, "--json", "--version", 1).lines[0]["version"] == 1


@pytest.mark.parametrize("way", [(), ("--greedy",)])
def test_evaluate_scores_held_out_documents(topictree, corpus, built, way):
    arguments = ("evaluate", *corpus("test", seed=1), "--label-column", "label", *way)
    scores = topictree(*arguments, "--json").json
    assert (scores["documents"], scores["ari"], scores["coverage"][-1]["error"]) == (120, 1, 0)
    assert "ARI 1.000" in topictree(*arguments).out


def test_evaluate_needs_labels(topictree, corpus, built):
    assert "--label-column" in topictree("evaluate", *corpus()).refusal
    assert "no column" in topictree("evaluate", *corpus(), "--label-column", "kind").refusal
