import gzip
import json

import pytest

from tests.service.readers.samples import DOCUMENTS, RECORDS, account, read, texts
from topictree.routing.errors import InvalidInput

LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FORMS = {
    "lines": LINES,
    "lines with gaps": "\n" + LINES.replace("}\n", "}\r\n  \r\n"),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"message": "ok", "tags": ["a"], "tickets": RECORDS}, indent=1),
    "wrapped twice": json.dumps({"data": {"tickets": RECORDS}}, indent=1),
    "with NaN": json.dumps([{**record, "score": float("nan")} for record in RECORDS]),
    "nested": json.dumps([{"id": r["id"], "fields": {"body": r["text"]}} for r in RECORDS]),
    "keys in changing case": LINES.replace('"text"', '"Text"', 2),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["a.json", "a.JSONL", "export"])
def test_every_form_gives_the_same_documents(save, form, name):
    assert read(save(name, FORMS[form])) == DOCUMENTS


@pytest.mark.parametrize("form", ["lines", "array"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_encoding_may_be_gzipped(save, form, encoding):
    assert read(save("a.json.gz", gzip.compress(FORMS[form].encode(encoding)))) == DOCUMENTS


def test_numbers_become_ids_as_typed(save):
    ids = ["7", "8.0", "123456789012345678901234567890", "0"]
    content = "".join(f'{{"id": {id}, "text": "text {id}"}}\n' for id in ids)
    assert list(read(save("a.jsonl", content))) == ["7", "8", ids[2], "0"]


def test_paths_reach_into_objects_and_lists(save):
    record = {"ticket": {"id": 4, "Subject": "Hi"}, "replies": [{"body": "one"}, {"body": "two"}]}
    path = save("a.jsonl", json.dumps(record))
    assert read(path, text_columns=("ticket.subject", "replies.body")) == {"4": "Hi\n\none\n\ntwo"}
    assert texts(path, text_columns=("replies.1.body",)) == ["two"]


def test_bare_strings_are_documents(save):
    assert texts(save("a.json", '["first one", null, "second one"]')) == ["first one", "second one"]


def test_the_lists_in_a_record_are_not_taken_for_the_records(save):
    assert read(save("a.json", '{"id": "a", "tags": ["x", "y"], "body": "hi"}')) == {"a": "hi"}
    records = [{"id": id, "files": [{"name": "x"}], "body": "hi"} for id in "ab"]
    content = "".join(json.dumps(record, indent=1) for record in records)
    assert read(save("b.json", content)) == {"a": "hi", "b": "hi"}


@pytest.mark.parametrize(("key", "item"), [("message", str), ("text", lambda text: {"text": text})])
def test_a_wrappers_own_text_does_not_hide_its_list(save, key, item):
    lines = ["my card has not arrived", "I was charged twice"]
    wrapper = {key: "June export", "data": list(map(item, lines))}
    assert texts(save("a.json", json.dumps(wrapper))) == lines
    path = save("b.json", json.dumps({"id": 1, **wrapper}))
    with pytest.raises(InvalidInput, match=r"'data'.*Choose one.*one document"):
        read(path)
    assert texts(path, sheet="data") == lines


def test_two_lists_of_records_need_a_choice(save):
    path = save("a.json", json.dumps({"tickets": RECORDS, "users": [{"id": 1}]}))
    with pytest.raises(InvalidInput, match=r"'tickets', 'users'.*Choose one"):
        read(path)
    assert read(path, sheet="tickets") == DOCUMENTS


def test_an_array_larger_than_the_window_loses_nothing(save):
    records = [{"id": n, "text": f"é {n} " + "word " * (n % 500) + "end"} for n in range(2500)]
    records[1200]["text"] = "long " * 700_000 + "end"
    assert read(save("a.json", json.dumps(records))) == {str(r["id"]): r["text"] for r in records}


@pytest.mark.parametrize(
    "line", ['{"id": 2, "text": "cut', "12", '{"id": 2, "text": {"a": 1}}', '{"id":[2],"text":"b"}']
)
def test_a_broken_line_is_named_or_skipped(save, line):
    path = save("a.jsonl", f'{{"id": 1, "text": "a"}}\n\n{line}\n{{"id": 3, "text": "c"}}\n')
    with pytest.raises(InvalidInput, match="Line 3 of"):
        read(path)
    assert account(path, skip_bad_rows=True)["skipped_rows"] == [3]


def test_an_array_cut_short_is_refused_with_its_line(save):
    with pytest.raises(InvalidInput, match=r"Line 9 of .* not valid JSON"):
        read(save("a.json", "\n".join(FORMS["indented array"].splitlines()[:9])))


def test_nul_and_half_an_emoji_are_made_storable(save):
    assert texts(save("a.jsonl", r'{"text": "a\u0000b \ud83d"}')) == ["ab \ufffd"]
