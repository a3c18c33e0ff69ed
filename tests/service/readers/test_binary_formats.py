import datetime
import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.service.readers.samples import DOCUMENTS, HEADER, RECORDS, ROWS, account, as_zip, read
from topictree.routing.errors import InvalidInput

NOTES = [("Notes",), ("Exported on Monday by the helpdesk",)]


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": [HEADER, *ROWS]},
        {"Data": [("Tickets",), (), HEADER, *ROWS[:2], (), *ROWS[2:]]},
        {"Data": [(), *((None, *row) for row in (HEADER, *ROWS))]},
        {"About": NOTES, "Data": [HEADER, *ROWS], "Blank": []},
    ],
)
def test_a_table_is_found_wherever_it_lies(workbook, sheets):
    assert read(workbook(**sheets)) == DOCUMENTS


def test_a_workbooks_numbers_are_ids_as_they_are_shown(workbook):
    rows = [("id", "text"), (7, "a"), (7.5, "b"), ("007", "c"), (datetime.date(2024, 1, 2), 12)]
    assert read(workbook(Data=rows)) == {"7": "a", "7.5": "b", "007": "c", "2024-01-02": "12"}


def test_rows_are_numbered_as_the_sheet_shows_them(workbook):
    rows = [(), (), (None, "id", "text"), (None, 1, "a"), (None, 2), (None, 3, "c")]
    assert account(workbook(Data=rows))["empty_rows"] == [5]


def test_two_tables_need_a_choice(workbook):
    path = workbook(March=[HEADER, *ROWS[:2]], April=[HEADER, *ROWS])
    with pytest.raises(InvalidInput, match=r"'March', 'April'.*Choose one"):
        read(path)
    assert read(path, sheet="april") == DOCUMENTS
    with pytest.raises(InvalidInput, match="no sheet 'May'"):
        read(path, sheet="May")


def test_a_legend_does_not_win_over_a_longer_table(workbook):
    data = [("Ref", "Problem"), *((n, f"parcel {n} has not come yet") for n in range(9))]
    path = workbook(Data=data, Legend=[("Field", "Description"), ("Ref", "The ticket's number")])
    with pytest.raises(InvalidInput, match=r"'Data', 'Legend'.*Choose one"):
        read(path)


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InvalidInput, match=r"limit of .* cells"):
        read(tmp_path / "a.xlsx")


def test_parquet_is_read_whatever_its_name_or_packing(tmp_path, save):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "part-0", row_group_size=2)
    assert read(tmp_path / "part-0") == DOCUMENTS
    assert read(save("a.gz", gzip.compress((tmp_path / "part-0").read_bytes()))) == DOCUMENTS


def test_parquet_has_nested_fields_and_large_numbers(tmp_path):
    records = [{"id": 2**62 + 1, "mail": {"body": "hello there"}}, {"id": 2, "mail": None}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == {str(2**62 + 1): "hello there"}


def test_damaged_and_foreign_files_get_a_sentence(tmp_path, save, workbook):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "whole.parquet")
    for path, cause in [
        (save("a.parquet", (tmp_path / "whole.parquet").read_bytes()[:-20]), "damaged"),
        (save("b.xlsx", workbook(Data=ROWS).read_bytes()[:-200]), "damaged"),
        (save("a.csv.gz", gzip.compress(b"id,text\n1,hello\n")[:-6]), "damaged"),
        (save("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "neither text"),
        (tmp_path / "absent.csv", "no file or folder"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            read(path)


def test_a_long_id_keeps_its_digits_or_breaks_its_row(workbook, save):
    path = workbook(Data=[("id", "text"), (11, "a"), (12, "b")])
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}

    def saved_as(number):
        return save("b.xlsx", as_zip({k: v.replace(b">11<", number) for k, v in parts.items()}))

    assert read(saved_as(b">1712345678901234567<")) == {"1712345678901234567": "a", "12": "b"}
    with pytest.raises(InvalidInput, match=r"Row 2 .* too long .* in 'id'"):
        read(saved_as(b">1.71234567890123E+18<"))


@pytest.mark.parametrize(("cell", "problem"), [("#NAME?", "#NAME"), ("=A2&A3", "never calculated")])
@pytest.mark.parametrize("row", [2, 3])
def test_an_error_or_uncalculated_formula_is_not_an_empty_text(workbook, cell, problem, row):
    rows = [["id", "text", "note"], [1, "a", cell], [2, "b", cell]]
    assert read(workbook(Data=rows)) == {"1": "a", "2": "b"}
    rows[row - 1][1] = cell
    with pytest.raises(InvalidInput, match=rf"Row {row} .*{problem}.* in 'text'"):
        read(workbook(Data=rows))


def test_times_that_python_cannot_hold_are_read_without_pandas(tmp_path):
    fine = pa.array([1772638200_123456789], pa.timestamp("ns", "UTC"))
    columns = {
        "text": ["a"],
        "when": fine,
        "whole": pa.array([1772638200_000000000], pa.timestamp("ns")),
        "never": pa.array([3_000_000], pa.date32()),
        "nested": pa.StructArray.from_arrays([fine], ["at"]),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    (tmp_path / "pandas.py").write_text("raise ModuleNotFoundError")
    script = """
import sys
sys.path.insert(0, sys.argv[2])
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.reader import open_corpus
with open_corpus(sys.argv[1], ReadOptions(date_column="when", keep_columns=("never",))) as reader:
    (rows,) = reader.batches(keep_cells=True)
print(rows.dates[0].isoformat(), rows.fields[0]["never"], rows.cells[0]["whole"].year)
"""
    command = [sys.executable, "-c", script, tmp_path / "a.parquet", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True)
    assert printed.stdout == "2026-03-04T15:30:00.123456+00:00 10183-09-21 2026\n", printed.stderr
