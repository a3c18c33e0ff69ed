"""A file of documents, sent as a request's body."""

import gzip
import io
import zipfile

import openpyxl
import pytest

from tests.service.problems import problem_detail

ROWS = [["ref", "body", "opened", "team"]] + [
    [f"t-{n}", f"The parcel number {n} has not come yet", f"0{n}/02/2026", "north"] for n in (1, 2)
]
CSV = "".join(",".join(row) + "\n" for row in ROWS).encode()


def send(server, tree, content, path="files", name="tickets.csv", **options):
    address = f"/v1/admin/trees/{tree}/{path}"
    return server.admin.post(address, content=content, params={"name": name, **options})


def workbook():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


def archive():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as packed:
        packed.writestr("tickets.csv", CSV)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv.gz", gzip.compress(CSV)),
        ("a.xlsx", workbook()),
        ("a.zip", archive()),
    ],
    ids=["csv", "gzip", "workbook", "zip"],
)
def test_a_preview_shows_the_columns_and_stores_nothing(server, name, content):
    shown = send(server, "previewed", content, "files/preview", name).json()
    assert shown["choice"]["text"] == ["body"] and ROWS[1][1] in shown["rows"][0]
    assert server.client.get("/v1/trees/previewed").status_code == 404


def test_a_refusal_names_its_answer_and_the_columns_are_remembered(either_server):
    columns = {"id_column": "ref", "date_column": "opened", "keep_columns": "team"}
    asked = send(either_server, "uploaded", CSV, **columns)
    assert (asked.status_code, asked.json()["options"]) == (422, ["day_first"])
    added = send(either_server, "uploaded", CSV, **columns, day_first=True).json()
    assert (added["imported"]["added"], added["rows"]["read"]) == (2, 2)

    later = CSV.replace(b"t-", b"u-")
    assert send(either_server, "uploaded", later).json()["imported"]["documents"] == 4
    stored = either_server.admin.get("/v1/admin/trees/uploaded/documents/u-1").json()
    assert (stored["date"][:10], stored["fields"]) == ("2026-02-01", {"team": "north"})


def test_the_name_is_never_read_as_a_path(server, tmp_path):
    (tmp_path / "secret.csv").write_bytes(CSV)
    for name in (tmp_path, tmp_path / "secret.csv", "-"):
        assert "empty" in problem_detail(send(server, "pathless", b"", name=str(name)), 422)


def test_a_file_over_the_limit_is_refused_whether_or_not_it_says_its_size(server):
    for content in (CSV * 1000, iter([CSV] * 1000)):
        assert "100,000 bytes" in problem_detail(send(server, "large", content), 413)
