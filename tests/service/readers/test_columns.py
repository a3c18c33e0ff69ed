import pytest

from tests.service.readers.samples import as_csv
from topictree.routing.errors import InvalidInput
from topictree.service.readers.columns import Choice
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.reader import open_corpus

LONG, OTHER = "my card has not arrived yet", "we have sent you another one"


@pytest.fixture
def choose(save):
    def choice(header, *rows, **options):
        path = save("a.csv", as_csv([header.split(","), *rows]))
        with open_corpus(path, ReadOptions(**options)) as reader:
            return reader.choice

    return choice


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("id,text,comment", (1, "hi", LONG), Choice(("text",), "id", unused=("comment",))),
        ("Ticket #,Description", (1, LONG), Choice(("Description",), "Ticket #")),
        ("subject,body", (OTHER, LONG), Choice(("body",), None, unused=("subject",))),
        ("customer_id,Anliegen", (1, LONG), Choice(("Anliegen",), None)),
        ("番号,問い合わせ", (1, "カードがまだ届いていません"), Choice(("問い合わせ",), None)),
        ("content,remark", ("text/html", LONG), Choice(("remark",), None)),
    ],
)
def test_plain_columns_are_found(choose, header, row, expected):
    assert choose(header, row) == expected


@pytest.mark.parametrize("header", ["id,description,comment", "id,question,answer", "id,text,text"])
def test_two_likely_texts_are_listed_and_asked_about(choose, header):
    with pytest.raises(InvalidInput, match=r"Its columns are: 1 'id', 2 .*--text-column"):
        choose(header, (1, LONG, OTHER))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("id,message,address", ("Payment failed for some reason", "{} High Street London")),
        ("id,title,author", ("Dune Messiah {}", "Frank Patrick Herbert {}")),
    ],
)
def test_a_telling_name_over_short_or_repeated_texts_is_not_passed_over(choose, header, cells):
    with pytest.raises(InvalidInput, match="the text could be in"):
        choose(header, *((n, *(cell.format(n) for cell in cells)) for n in range(40)))


def test_of_two_likely_ids_the_distinct_one_is_taken(choose):
    header = "ticket_id,message_id,text"
    assert choose(header, (1, 1, LONG), (1, 2, OTHER)).id == "message_id"
    with pytest.raises(InvalidInput, match="--id-column"):
        choose(header, (1, 1, LONG), (2, 2, OTHER))


def test_names_match_whatever_their_case_or_padding(choose):
    given = {"text_columns": ("SUBJECT", " first_reply"), "id_column": "ref"}
    choice = choose("Ref,Subject ,First Reply", (1, LONG, OTHER), **given)
    assert choice == Choice(("Subject", "First Reply"), "Ref")


def test_an_id_column_can_be_refused(choose):
    assert choose("id,text", (1, LONG), id_column="none").id is None


@pytest.mark.parametrize("missing", ["body", "0", "3"])
def test_a_missing_column_is_named_beside_those_there_are(choose, missing):
    with pytest.raises(InvalidInput, match=f"no column '{missing}'. Its columns are: 1 'id', 2"):
        choose("id,text", (1, LONG), text_columns=(missing,))
