from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import select

from tests.service.samples import leaf_of, plant_tree, rows_of, subject_batch
from topictree.routing.edits.commands import Merge
from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import (
    cursor_of,
    every_document,
    get_document,
    list_documents,
)
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.restore import restore_texts
from topictree.service.documents.search import Filter
from topictree.service.documents.staging import Batch
from topictree.service.store import search_index
from topictree.service.store.digests import document_keys
from topictree.service.store.search_parts import read_entries
from topictree.service.store.tables import search_postings
from topictree.service.versions.approval import activate_version
from topictree.service.versions.edits import edit_tree

START = datetime(2026, 1, 1, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("topictree.service.store.filing_index._ENTRIES_IN_A_PART", 7)
    monkeypatch.setattr("topictree.service.documents.search._LARGEST_BATCH", 16)
    monkeypatch.setattr("topictree.service.documents.search._MOST_TRIED", 20)
    monkeypatch.setattr("topictree.service.documents.browse._PAGE", 11)
    for name, value in {"_BYTES_IN_A_PART": 900, "_TEXTS_AT_ONCE": 8, "_PARTS_AT_ONCE": 2}.items():
        monkeypatch.setattr(search_index, name, value)
    monkeypatch.setattr(search_index, "_PARTS_IN_A_TRANSACTION", 2)
    monkeypatch.setattr(search_index, "_MOST_UNINDEXED", 2)


def ids(database, **wanted):
    return [document.id for document in every_document(database, "default", Filter(**wanted))]


def test_any_filter_and_page_agrees_with_sifting_every_document(database):
    random = np.random.default_rng(0)
    dates = [START + timedelta(days=int(day)) for day in random.integers(9, size=120)]
    fields = [{"channel": str(each)} for each in random.choice(["chat", "Chat", "chats"], 120)]
    batch = replace(subject_batch(), dates=dates, fields=fields)
    build_tree(database, "default", [batch], options={"levels": [2, 4], "false_alarm_rate": 0.2})
    add_documents(database, "default", [subject_batch(each=2, prefix="late")])
    erase_documents(database, "default", ["d1-1"])
    everything = list(every_document(database, "default"))
    times = [each.date or each.added_at for each in everything]
    assert (len({each.id for each in everything}), times) == (127, sorted(times, reverse=True))
    leaves = [leaf_of(database, subject) for subject in range(4)]
    for each in everything:
        filed = [] if each.id.startswith("late") else [leaves[int(each.id[1])].id]
        assert [topic.id for topic in each.path[-1:]] == filed

    parts = {
        "topic": (leaves[0].parent, lambda d: leaves[0].parent in [t.id for t in d.path]),
        "status": ("routed", lambda d: d.status == "routed"),
        "search": ("E n", lambda d: "e" in d.text and "n" in d.text),
        "since": ("2026-01-03", lambda d: not d.date or d.date.day >= 3),
        "until": ("2026-01-07", lambda d: d.date and d.date.day <= 7),
        "where": (["channel=chat"], lambda d: d.fields == {"channel": "chat"}),
    }
    for names in [*([name] for name in parts), *(random.choice([*parts], 3) for _ in range(12))]:
        wanted = Filter(**{name: parts[name][0] for name in names})
        expected = [d for d in everything if all(parts[name][1](d) for name in names)]
        assert 0 < len(expected) < len(everything)
        assert list(every_document(database, "default", wanted)) == expected
        offset = int(random.integers(len(expected)))
        page = list_documents(database, "default", wanted, limit=13, offset=offset)
        assert page == expected[offset : offset + 13]


def test_a_cursor_outlives_its_document(database):
    plant_tree(database)
    wanted = Filter(topic=leaf_of(database, 2).id)
    listed = list_documents(database, "default", wanted)
    erase_documents(database, "default", [listed[9].id])
    after = cursor_of("default", listed[9])
    assert list_documents(database, "default", wanted, after) == listed[10:]


def test_the_listing_follows_edits_rollbacks_new_dates_and_new_texts(database):
    plant_tree(database)
    first, second = (leaf_of(database, subject).id for subject in (0, 1))
    edit_tree(database, "default", Merge((second,), into=first))
    assert len(ids(database, topic=first)) == 60
    activate_version(database, "default", 1)
    assert len(ids(database, topic=first)) == 30
    add_documents(database, "default", [replace(rows_of(subject_batch(), [20]), dates=[START])])
    assert ids(database, topic=first, until="2026-01-01") == ["d0-20"]
    assert get_document(database, "default", "d0-20").path[-1].id == first
    add_documents(database, "default", [subject_batch([0], each=1, seed=1)])
    assert "d0-0" not in ids(database, topic=first)


def test_searched_words_are_plain_text_in_any_case(database):
    texts = {"a": "100% ÉCHEC (ПЛАТЕЖ)", "b": "1000 échecs a_b", "c": "axb \\ [é]"}
    add_documents(database, "default", [Batch(list(texts), list(texts.values()))])
    for words, found in {
        "100%": "a",
        "a_b": "b",
        "e\u0301chec": "ba",
        "(платеж": "a",
        "\\ [É]": "c",
        "é.*": "",
    }.items():
        assert ids(database, search=words) == list(found), words


def test_a_search_finds_what_the_texts_hold_after_any_changes(database):
    random = np.random.default_rng(1)
    words = ["".join(random.choice(list("abcÉé語"), 4)) for _ in range(40)]

    def batch(numbers):
        texts = [" ".join(random.choice(words, 8)) for _ in numbers]
        dates = [START + timedelta(days=int(day)) for day in random.integers(5, size=len(texts))]
        fields = [{"by": str(word)} for word in random.choice(words, len(texts))]
        return [Batch([f"n{n}" for n in numbers], texts, dates=dates, fields=fields)]

    add_documents(database, "other", batch(range(20)))
    add_documents(database, "default", batch(range(120)))
    for step in range(8):
        numbers = random.choice(150, random.choice([2, 20]), replace=False)
        if step % 4 < 2:
            add_documents(database, "default", batch(numbers), overwrite=True)
        elif step % 4 == 2:
            restore_texts(database, "default")
        else:
            erase_documents(database, "default", [f"n{n}" for n in numbers])
        everything = list(every_document(database, "default"))
        for word in map(str, random.choice(words, 2)):
            holding = [d.id for d in everything if word[1:].lower() in d.text.lower()]
            assert holding and ids(database, search=word[1:].upper()) == holding
            by = [d.id for d in everything if d.fields["by"] == word]
            assert ids(database, where=[f"by={word}"]) == by


def test_the_index_leads_straight_to_a_rare_word_and_forgets_it_on_erasure(database):
    batch = subject_batch()
    texts = [text + " Zygote" * (row == 7) for row, text in enumerate(batch.texts)]
    build_tree(database, "default", [replace(batch, texts=texts)])
    key, trigrams = document_keys("default", batch.ids)[7], Filter(search="zygote").trigrams

    def indexed():
        with database.read() as connection:
            parts = read_entries(connection)
            found = search_index._places(connection, list(parts), trigrams)
            owners = set(connection.scalars(select(search_postings.c.part)))
        assert owners <= set(parts)
        matches = [k for part, places in found.items() for k in parts[part]["key"][places]]
        return matches, any(key in entries["key"] for entries in parts.values())

    assert indexed() == ([key], True)
    assert ids(database, search="zygote", topic=leaf_of(database, 0).id) == [batch.ids[7]]
    erase_documents(database, "default", [batch.ids[7]])
    assert indexed() == ([], False)


def test_each_case_of_any_letter_is_indexed_alike():
    letters = [chr(code) for code in range(0x1F000) if not 0xD800 <= code < 0xE000]
    spellings = (" ".join(map(case, letters)) for case in (str, str.lower, str.upper))
    assert len(set(map(search_index._fold, spellings))) == 1


def test_a_filter_that_cannot_be_meant_is_refused(database):
    plant_tree(database)
    for wanted in {"status": "lost"}, {"since": "1/2/26"}, {"where": ["x"]}, {"search": "a " * 99}:
        with pytest.raises(InvalidInput):
            ids(database, **wanted)
    with pytest.raises(NotFound, match="topic"):
        ids(database, topic="nowhere")
    with pytest.raises(InvalidInput, match="cursor"):
        list_documents(database, "default", after="abcd")
