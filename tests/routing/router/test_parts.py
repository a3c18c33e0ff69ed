import csv
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree import TopicTree
from topictree.routing.router.offsets import Locator
from topictree.routing.router.part_boundaries import MOST_CUTS, likely_cuts, sentence_spans
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Router
from topictree.routing.text.cleaning import CleaningRules

with (Path(__file__).parents[3] / "examples/tickets.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))

WIFI = "My speaker will not connect to the wifi."
TWICE = "I was charged twice this month."
PASSWORD = "How do I reset my password?"


@pytest.fixture(scope="module")
def tree():
    subjects = {row["subject"] for row in ROWS}
    return TopicTree.from_texts([row["text"] for row in ROWS], topics=len(subjects))


def parts_of(tree, text, **options):
    """Each part as its leaf and its stretches of the text."""
    [result] = tree.route([text], multi=True, **options)
    return [
        (part.path[-1].id if part.path else None, [text[start:end] for start, end in part.spans])
        for part in result.parts
    ]


def alone(tree, *texts):
    results = tree.route(texts, force=True)
    return [(result.path[-1].id, [text]) for text, result in zip(texts, results, strict=True)]


@pytest.mark.parametrize(
    "form",
    [
        "{} {}",
        "  {} Also, {}",
        "Hi team,\r\n\r\n{}\r\n\r\n{}\r\n\r\nThanks so much,\r\nMaria Lopez",
        "Good morning! 😀\n{} {} Have a nice day. Best wishes",
        "<p>Hello&nbsp;there</p><p>{}</p><div>{}</div>",
    ],
)
def test_each_subject_gets_a_part_with_its_spans_in_the_text_as_given(tree, form):
    assert parts_of(tree, form.format(WIFI, TWICE), force=True) == alone(tree, WIFI, TWICE)


@pytest.mark.parametrize("join", [" ", " and ", ", also "])
def test_a_first_request_needs_no_full_stop(tree, join):
    first, second = WIFI.lower().rstrip("."), PASSWORD.lower().rstrip("?")
    assert parts_of(tree, first + join + second, force=True) == alone(tree, first, second)


def test_three_subjects_are_three_parts(tree):
    texts = WIFI, TWICE, PASSWORD
    assert parts_of(tree, " ".join(texts), force=True) == alone(tree, *texts)


def test_a_subject_that_comes_back_is_one_part_with_two_spans(tree):
    again = "The speaker cannot find my wifi network."
    found = parts_of(tree, f"{WIFI} {TWICE} {again}")
    assert [spans for _, spans in found] == [[WIFI, again], [TWICE]]


def test_an_announced_subject_that_the_tree_lacks_is_out_of_scope(tree):
    [result] = tree.route([f"{TWICE} By the way, is Saturn larger than Neptune?"], multi=True)
    assert [part.status for part in result.parts] == ["routed", "out_of_scope"]
    assert RouteResult.from_json(result.to_json()) == result


def test_a_text_on_one_subject_has_one_part_that_agrees_with_the_result(tree):
    long = " ".join(row["text"] for row in ROWS if row["subject"] == "student discount")
    texts = [long, *(row["text"] for row in ROWS[:40])]
    results = tree.route(texts, multi=True)
    whole = [r for r in results if len(r.parts) == 1]
    assert len(results[0].parts) == 1 and len(whole) >= 0.9 * len(texts)
    assert all((r.parts[0].status, r.parts[0].path) == (r.status, r.path) for r in whole)


def test_parts_come_only_on_request_and_only_for_what_was_scored(tree):
    empty, broken, vector, thanks = tree.route(["", [1.0], np.ones(384), "Thanks!"], multi=True)
    assert (empty.parts, broken.parts) == ((), ())
    assert [part.spans for part in (*vector.parts, *thanks.parts)] == [(), ((0, 7),)]
    assert "parts" not in tree.route([WIFI])[0].to_json()


def test_a_huge_text_is_read_a_bounded_number_of_times(tree, monkeypatch):
    read, route = [], Router.route

    def counting(self, documents, **options):
        read.extend(map(len, documents) if not options.get("multi") else ())
        return route(self, documents, **options)

    monkeypatch.setattr(Router, "route", counting)
    monkeypatch.setattr("topictree.routing.router.parts.READ_CHARACTERS", 600)
    tree.route([f"{WIFI} {TWICE} " * 3000], multi=True)
    assert 0 < sum(read) <= 20 * 600


def test_a_question_is_not_cut_before_its_verb():
    text = "what exchange rate do you use for euros?"
    assert all(not text[cut.start :].startswith("do you") for cut in likely_cuts(text))


WORDS = [
    "my",
    "card",
    "Also,",
    "and",
    "how",
    "Café",
    "e\u0301",
    "한글",
    "卡。",
    ".",
    "?",
    "\r\n",
    "  ",
]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join)


@given(TEXTS | st.text())
def test_cuts_are_few_and_leave_text_on_both_sides(text):
    text = CleaningRules().clean(text)
    cuts = likely_cuts(text)
    assert len(cuts) <= MOST_CUTS
    assert all(0 < cut.end <= cut.start < len(text) for cut in cuts)


@given(TEXTS)
def test_every_cleaned_sentence_is_found_in_the_text_as_given(text):
    def letters(text):
        return "".join(filter(str.isalpha, unicodedata.normalize("NFC", text)))

    cleaned, locator = CleaningRules().clean(text), Locator(text)
    for start, end in sentence_spans(cleaned):
        found = "".join(text[slice(*span)] for span in locator.spans([cleaned[start:end]]))
        assert letters(found) == letters(cleaned[start:end])
