import csv
import datetime
import io
import json

import pyarrow.parquet as pq
import pytest

from topictree.routing.errors import InvalidInput
from topictree.routing.router.results import RouteResult, Step
from topictree.service.exports.routed_file import write_routes
from topictree.service.exports.spreadsheet import write_csv
from topictree.service.readers.rows import Rows

RESULT = RouteResult("t", 2, "routed", (Step("a", "=cards", 0.9), Step("b", "late", 0.8)))


def batches(*records):
    return [(Rows([1], ["1"], ["a"], cells=[record]), [RESULT]) for record in records]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "  =1", "\n=1"])
def test_a_formula_stays_text(text):
    stream = io.StringIO(newline="")
    write_csv(stream, [(text, "-5", -0.5, "a;=1")])
    assert stream.getvalue() == f'"\'{text}","-5",-0.5,"a;=1"\r\n'


def test_csv_has_every_column_that_any_row_has(tmp_path):
    routed = batches({"id": "007", "status": "open"}, {"id": "8", "tags": ["a", "é"]})
    write_routes(tmp_path / "a.csv", routed, ["id", "status"])
    first, second = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text("utf-8")))
    assert (first["id"], first["status"], second["tags"]) == ("007", "open", '["a", "é"]')
    assert (first["route_status"], first["route_path"]) == ("routed", "'=cards > late")


def test_the_inputs_own_columns_are_never_overwritten(tmp_path):
    write_routes(tmp_path / "a.jsonl", batches({"route": "by sea \ud83d"}), ["route"])
    assert json.loads((tmp_path / "a.jsonl").read_bytes()) == {
        "route": "by sea \ud83d",
        "route2": RESULT.to_json(),
    }


def test_parquet_keeps_types_and_makes_text_of_mixed_ones(tmp_path):
    day = datetime.date(2024, 1, 2)
    routed = batches({"n": 1, "mixed": 1, "bare": {}}, {"n": 2.5, "mixed": "a", "day": day})
    write_routes(tmp_path / "a.parquet", routed, [])
    columns = pq.read_table(tmp_path / "a.parquet").to_pydict()
    assert [columns[name] for name in ("n", "mixed", "day", "bare", "route_topic_id")] == [
        [1, 2.5],
        ["1", "a"],
        [None, day],
        ["{}", None],
        ["b", "b"],
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_failure_leaves_the_earlier_file(tmp_path, name):
    def failing():
        yield from batches({"id": "1"})
        raise InvalidInput("Broken.")

    path = tmp_path / name
    path.write_text("earlier")
    with pytest.raises(InvalidInput):
        write_routes(path, failing(), [])
    assert [each.read_text() for each in path.parent.iterdir()] == ["earlier"]
