import json

import pytest

from tests.service.readers.samples import as_csv, whole
from topictree.routing.errors import InvalidInput

LEVELS = ("area", "queue")


@pytest.fixture
def labelled(save):
    def read(*labels, **options):
        rows = [(n, f"request {n}", *label) for n, label in enumerate(labels)]
        path = save("a.csv", as_csv([("id", "text", *LEVELS), *rows]))
        return whole(path, **{"label_columns": LEVELS, **options}).labels

    return read


def test_without_the_option_no_label_is_read(labelled):
    assert labelled(("Billing", "Refunds"), label_columns=()) is None


def test_a_blank_ends_a_label_but_only_whole_ones_are_scored(labelled):
    given = [(" Billing ", "Refunds"), ("Billing", ""), ("", "")]
    assert labelled(*given) == [("Billing", "Refunds"), ("Billing",), ()]
    assert labelled(*given, purpose="route") == [("Billing", "Refunds"), (), ()]


def test_a_cell_may_hold_the_levels_as_a_list(save):
    records = [{"text": "a", "path": ["x", 1]}, {"text": "b", "path": []}, {"text": "c"}]
    rows = whole(save("a.json", json.dumps(records)), label_columns=("path",))
    assert rows.labels == [("x", "1"), (), ()]


@pytest.mark.parametrize(
    ("labels", "sentence"),
    [
        ([("", "")] * 3, "'area' of .* is empty in every row"),
        ([("Billing", "")] * 3, "'queue' of .* is empty in every row"),
        ([("Billing", f"q{n}") for n in range(30)], "'queue' of .* 30 different values in 30 rows"),
        (
            [("Billing", "Other"), ("billing", "Fees"), ("Apps", "other ")],
            "Row 4 of .* in 'queue' as row 2, but under another parent in 'area'",
        ),
        ([("Billing", "x" * 5000)], "Row 2 of .* no usable label in 'area' or 'queue'"),
    ],
)
def test_labels_that_cannot_guide_a_build_are_refused_by_place(labelled, labels, sentence):
    with pytest.raises(InvalidInput, match=sentence):
        labelled(*labels)


def test_one_example_of_each_label_among_blanks_is_enough(labelled):
    labels = labelled(*[("Billing", f"q{n}") for n in range(30)], *[("", "")] * 30)
    assert len(set(labels)) == 31


@pytest.mark.parametrize(
    "options", [{"purpose": "correct"}, {"purpose": "route"}, {"remembered": {"labels": LEVELS}}]
)
def test_a_days_rows_may_each_have_another_label(labelled, options):
    assert len(labelled(*[("Billing", f"q{n}") for n in range(30)], **options)) == 30


def test_a_repeated_row_gives_its_label_to_the_first(save):
    path = save("a.csv", "text,queue\nwhere is it,\nhello,apps\nwhere is it,cards\nhello,\n")
    assert whole(path, label_columns=("queue",)).labels == [("cards",), ("apps",)]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Issue key,queue,why\nA-1,fees,the agent got it wrong\nA-2,apps,\nA-1,cards,\n", ["", ""]),
        ("id,text,queue\nA-1,,cards\nA-2,a new one,apps\n", ["", "a new one"]),
    ],
)
def test_corrections_need_no_text_and_the_last_one_counts(save, content, texts):
    rows = whole(save("a.csv", content), label_columns=("queue",), purpose="correct")
    assert (rows.ids, rows.texts, rows.labels) == (["A-1", "A-2"], texts, [("cards",), ("apps",)])
