import gzip
import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.service.readers.samples import account, read, texts, whole
from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import content_id
from topictree.service.readers.limits import MAX_NESTING, MAX_ROW_CHARACTERS

MIXED = "id,text\n1,first\n2,\n1,first\n3,a,b\n4,first\n"


def test_every_row_is_accounted_for(save):
    assert account(save("a.csv", MIXED), skip_bad_rows=True) == {
        "read": 5,
        "documents": 2,
        "empty": 1,
        "repeated": 1,
        "skipped": 1,
        "empty_rows": [3],
        "repeated_rows": [4],
        "skipped_rows": [5],
        "left_out": {},
    }


def test_one_id_with_two_texts_is_found_however_far_apart(save):
    rows = "".join(f"{n},text {n}\n" for n in range(20_000))
    path = save("a.csv", f"id,text\n{rows}5,another\n")
    with pytest.raises(InvalidInput, match=r"Row 20002 .* id '5', as row 7 does"):
        read(path)
    kept = read(path, skip_bad_rows=True)
    assert (len(kept), kept["5"]) == (20_000, "text 5")


def test_an_id_comes_from_the_content_in_any_format(save):
    expected = {content_id("two\nlines"): "two\nlines"}
    assert read(save("a.csv", 'text\r\n"two\r\nlines "\r\n')) == expected
    assert read(save("a.jsonl", json.dumps({"id": None, "text": "two\r\nlines"}))) == expected


def test_ids_from_content_never_change():
    assert content_id("café") == "c890e37a8f1c079835e4e553"


class TestVectors:
    @pytest.fixture
    def paired(self, save, tmp_path):
        def pair(vectors, content=MIXED, **options):
            np.save(tmp_path / "v.npy", vectors)
            return whole(save("a.csv", content), vectors=tmp_path / "v.npy", **options)

        return pair

    @pytest.mark.parametrize("arrange", [np.float16, np.int64, np.asfortranarray])
    def test_they_are_paired_before_any_row_is_skipped(self, paired, arrange):
        vectors = arrange(np.array([[1, 1], [0, 0], [3, 3], [4, 4], [5, 6]]))
        rows = paired(vectors, skip_bad_rows=True)
        assert (rows.ids, rows.vectors.tolist()) == (["1", "4"], [[1, 1], [5, 6]])
        assert rows.vectors.dtype == np.float32

    def test_ids_alone_are_enough(self, paired):
        rows = paired(np.eye(2), "id\na\nb\n")
        assert (rows.ids, rows.texts) == (["a", "b"], ["", ""])
        with pytest.raises(InvalidInput, match="different content"):
            paired(np.eye(2), "id\na\na\n")

    @pytest.mark.parametrize(
        ("vectors", "cause"),
        [
            (np.ones((1, 3)), "1 vectors but .* 2 rows"),
            (np.ones((3, 3)), "3 vectors but .* 2 rows"),
            (np.ones(2), "shape"),
            (np.array([["a"], ["b"]]), "numbers"),
            (np.array([[1, 1], [1, np.nan]]), "Row 3 .* NaN"),
            (np.array([[1, 1], [1, 1e300]]), "Row 3 .* infinity"),
            (np.array([[0, 0], [1, 1]]), "Row 2 .* zeros"),
            (np.array([[{}], [{}]]), "Pickles"),
        ],
    )
    def test_unusable_ones_are_refused(self, paired, vectors, cause):
        with pytest.raises(InvalidInput, match=cause):
            paired(vectors, "id,text\n1,a\n2,b\n")

    def test_a_pickle_is_not_loaded(self, save):
        with pytest.raises(InvalidInput, match="Pickles"):
            read(save("a.txt", "one"), vectors=save("v.npy", pickle.dumps([[1.0]])))


class TestLimits:
    @pytest.mark.parametrize(
        ("name", "layout"),
        [
            ("a.txt", "first\n%s\nlast\n"),
            ("a.csv", "text\nfirst\n%s\nlast\n"),
            ("a.jsonl", '{"text":"first"}\n{"text":"%s"}\n{"text":"last"}\n'),
        ],
    )
    def test_a_row_that_is_too_long_is_refused_or_skipped(self, save, name, layout):
        path = save(name, layout % ("x" * (MAX_ROW_CHARACTERS + 1)))
        with pytest.raises(InvalidInput, match="longer than the limit"):
            read(path)
        assert texts(path, skip_bad_rows=True) == ["first", "last"]

    @pytest.mark.parametrize("name", ["a.json", "folder/a.txt"])
    def test_so_is_a_record_or_a_file(self, save, name):
        path = save(name, json.dumps([{"text": "x" * (MAX_ROW_CHARACTERS + 1)}]))
        with pytest.raises(InvalidInput, match="longer than the limit"):
            read(path if name == "a.json" else path.parent)

    @pytest.mark.parametrize("depth", [MAX_NESTING, 100_000])
    @pytest.mark.parametrize(("name", "layout"), [("a.jsonl", "%s\n"), ("a.json", "[%s]")])
    def test_deep_nesting_is_refused(self, save, name, layout, depth):
        record = '{"text": "a", "x": ' + "[" * depth + "]" * depth + "}"
        with pytest.raises(InvalidInput, match="nested more than"):
            read(save(name, layout % record))

    def test_gzip_that_unpacks_without_end_is_refused(self, save):
        with pytest.raises(InvalidInput, match="unpacks to over"):
            read(save("a.txt.gz", gzip.compress(b"a" * 2**24) * 1000))

    def test_so_is_parquet_that_repeats_one_large_value(self, tmp_path):
        column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["word " * 200_000])
        pq.write_table(pa.table({"text": column}), tmp_path / "a.parquet", store_schema=False)
        with pytest.raises(InvalidInput, match="unpacks to over"):
            read(tmp_path / "a.parquet")
