import datetime
import gzip

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.service.readers.samples import DOCUMENTS, HEADER, RECORDS, ROWS, account, read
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
