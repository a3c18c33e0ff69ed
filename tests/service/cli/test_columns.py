from pathlib import Path

import numpy as np
import pytest

from tests.service.readers.samples import as_csv
from tests.service.samples import subject_batch


@pytest.fixture
def export(topictree):
    batch = subject_batch()
    rows = [
        (id, text, f"an answer to {id} from us", id.split("-")[0], "01/02/2026")
        for id, text in zip(batch.ids, batch.texts, strict=True)
    ]
    Path("a.csv").write_text(as_csv([("code", "ask", "answer", "queue", "when"), *rows]))
    np.save("a.npy", batch.vectors)
    return "a.csv", "--vectors", "a.npy"


def test_a_refusal_names_the_flag_that_answers_it_and_stores_nothing(topictree, export):
    assert topictree("build", *export).refusal.endswith("Use --text-column.")
    dated = topictree("build", *export, "--text-column", "ask", "--date-column", "when")
    assert dated.refusal.endswith("Use --day-first or --month-first.")
    labelled = topictree("build", *export, "--text-column", "ask", "--label-column", "code")
    assert "different values" in labelled.refusal
    assert not Path("topictree.db").exists()


def test_a_trees_columns_serve_its_next_add_and_route(topictree, export):
    columns = "--text-column", "ask", "--id-column", "code", "--date-column", "when", "--day-first"
    built = topictree("build", *export, *columns)
    assert "build with --label-column queue." in built.err
    added = topictree("add", *export, "--json")
    assert added.json["unchanged"] == 120
    assert "Dates are in 'when', day first." in added.err
    routed = topictree("route", "--file", *export, "--json")
    assert [result["id"] for result in routed.lines] == list(subject_batch().ids)


def test_labels_are_read_only_when_asked_for(topictree, export):
    first = topictree("add", *export, "--text-column", "ask", "--label-column", "queue")
    assert "Labels are in 'queue'." in first.err
    assert (
        "No labels were read. To read this file's too, give --label-column queue."
        in topictree("add", *export).err
    )


def test_auto_forgets_a_stored_count(topictree, corpus):
    topictree("build", *corpus(), "--topics", 7)
    assert "a number or 'auto'" in topictree("build", "--topics", "many").refusal
    view = topictree("build", "--topics", "auto", "--fresh", "--json").json
    assert view["options"]["topics"] is None


def test_unread_dates_are_pointed_out_until_they_are_read(topictree, export):
    assert "with --date-column when." in topictree("build", *export, "--text-column", "ask").err
    assert "With no date, 120 documents" in topictree("report").err
    assert "No dates" not in topictree("add", *export, "--date-column", "when", "--day-first").err
    dated = topictree("report", "--since", "2026-02", "--until", "2026-02", "--depth", 1)
    assert "2026-02" in dated.out and dated.err == ""
