"""ZIP archives, and folders of tables."""

import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.service.readers.samples import (
    DOCUMENTS,
    HEADER,
    RECORDS,
    ROWS,
    account,
    as_csv,
    as_zip,
    read,
    texts,
    whole,
)
from topictree.routing.errors import InvalidInput
from topictree.service.readers.limits import ALWAYS_UNPACKED_BYTES


def test_an_archive_reads_as_its_folder_would(save):
    entries = {"all/a/1.txt": "one", "all/2.md": "two", "__MACOSX/all/._2.md": b"\0\5"}
    assert read(save("a.zip", as_zip(entries))) == {"2.md": "two", "a/1.txt": "one"}


def test_the_one_table_in_an_archive_is_the_corpus(save):
    path = save("a.zip", as_zip({"tickets.csv": as_csv(), "README.txt": "An export. " * 200}))
    assert read(path) == DOCUMENTS
    assert account(path)["left_out"] == {"notes": 1}


def test_no_entry_is_written_under_its_own_name(save, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    link = zipfile.ZipInfo("link.txt")
    link.external_attr = 0o120777 << 16
    path = save("a.zip", as_zip({"../up.txt": "one", f"{tmp_path}/root.txt": "two", link: "a.zip"}))
    assert sorted(texts(path)) == ["one", "two"]
    assert {each.name for each in tmp_path.rglob("*")} == {"a.zip", "scratch"}


def test_archives_past_a_limit_or_damaged_are_refused(save, monkeypatch):
    monkeypatch.setattr("topictree.service.readers.archive.MAX_ARCHIVE_ENTRIES", 3)
    for content, cause in [
        (as_zip({f"{n}.txt": "a" for n in range(4)}), "limit of 3 entries"),
        (as_zip({"a.txt": b" " * (ALWAYS_UNPACKED_BYTES + 1)}), "unpacks to over"),
        (as_zip({"a.txt": "a"}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (as_zip({"a.txt": "a"})[:-9], "damaged"),
        (as_zip({"a.txt": "hello"}, zipfile.ZIP_STORED).replace(b"hello", b"jello"), "damaged"),
        (as_zip({"inner.zip": as_zip({"a.txt": "a"})}), r"archives \(1\)"),
        (as_zip({"[Content_Types].xml": "", "ppt/a.xml": ""}), "presentation"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            read(save("a.zip", content))


def test_entries_are_counted_across_the_edges_of_chunks(save, monkeypatch):
    monkeypatch.setattr("topictree.service.readers.archive.MAX_ARCHIVE_ENTRIES", 3)
    monkeypatch.setattr("topictree.service.readers.archive.CHUNK", 3)
    assert len(read(save("a.zip", as_zip({f"{n}.txt": "a" for n in range(3)})))) == 3
    with pytest.raises(InvalidInput, match="limit of 3 entries"):
        read(save("b.zip", as_zip({f"{n}.txt": "a" for n in range(4)})))


def test_parquet_parts_are_one_table(save, tmp_path):
    save("_SUCCESS", "")
    for n in range(3):
        pq.write_table(pa.Table.from_pylist(RECORDS[n::3]), tmp_path / f"part-{n}.snappy.parquet")
    assert read(tmp_path) == DOCUMENTS


def test_a_chat_export_is_its_messages_and_not_its_lists_of_people(save, tmp_path):
    people = [{"id": n, "profile": {"title": f"Head of team {n}"}} for n in range(50)]
    save("users.json", json.dumps(people))
    save("help/1.json", json.dumps([{"text": "one", "ts": "1772638200.1"}]))
    save("help/2.json", "[]")
    save("sales/1.json", json.dumps([{"text": "two", "reactions": [{"name": "ok"}]}]))
    rows = whole(tmp_path, label_columns=("folder",), date_column="ts")
    assert (rows.texts, rows.labels) == (["one", "two"], [("help",), ("sales",)])


def test_a_fault_is_placed_in_its_own_file(save, tmp_path):
    save("a.csv", as_csv())
    save("b.csv", as_csv([HEADER, ("1", "sound", "x"), (ROWS[0][0], "another", "x")]))
    with pytest.raises(InvalidInput, match=r"Row 3 of .*/b\.csv .* as row 2 of .*/a\.csv does"):
        read(tmp_path)


def test_two_corpora_of_different_shapes_are_not_mixed(save, tmp_path):
    save("tickets.csv", as_csv())
    save("replies.csv", as_csv([("id", "text", "agent"), *ROWS]))
    with pytest.raises(InvalidInput, match="one table at a time"):
        read(tmp_path)
