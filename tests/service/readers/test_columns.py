import json

import pytest

from tests.service.readers.samples import as_csv, texts, whole
from topictree.routing.errors import InvalidInput
from topictree.service.readers.columns import ColumnChoice
from topictree.service.readers.errors import ReadError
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


def many(*cells, rows=40):
    return [[cell.format(n=n, few=n % 4) for cell in cells] for n in range(rows)]


@pytest.mark.parametrize(
    ("header", "row", "text", "id"),
    [
        ("id,text,comment", (1, "hi", LONG), ("text",), "id"),
        ("id,headline,text", (1, OTHER, LONG), ("text",), "id"),
        ("Ticket #,Description", (1, LONG), ("Description",), "Ticket #"),
        ("subject,body", (OTHER, LONG), ("subject", "body"), None),
        ("id,description,comment", (1, LONG, OTHER), ("description",), "id"),
        ("customer_id,Anliegen", (1, LONG), ("Anliegen",), None),
        ("番号,問い合わせ", (1, "カードがまだ届いていません"), ("問い合わせ",), None),
        ("content,remark", ("text/html", LONG), ("remark",), None),
        ("title,summary", (OTHER, LONG), ("title", "summary"), None),
        (
            "Ticket Subject,Ticket Description",
            (OTHER, LONG),
            ("Ticket Subject", "Ticket Description"),
            None,
        ),
        (
            "Summary,Issue key,Issue id,Description,Comment",
            (OTHER, "A-1", 9, "", LONG),
            ("Summary", "Description"),
            "Issue key",
        ),
        (
            "number,caller_id,short_description,description,close_notes",
            ("INC001", 7, OTHER, LONG, LONG),
            ("short_description", "description"),
            "number",
        ),
        (
            "Vorgang,Betreff,Anliegen",
            ("HILFE-1", "Karte fehlt noch", LONG + " " + OTHER),
            ("Betreff", "Anliegen"),
            "Vorgang",
        ),
    ],
)
def test_plain_columns_are_found(choose, header, row, text, id):
    choice = choose(header, row)
    assert (choice.text, choice.id) == (text, id)


def test_other_columns_of_prose_are_pointed_out(choose):
    assert choose("id,text,comment", (1, "hi", LONG)).unused == ("comment",)


@pytest.mark.parametrize("header", ["id,review,comment", "id,question,answer", "id,text,text"])
def test_two_likely_texts_are_listed_and_asked_about(choose, header):
    with pytest.raises(ReadError, match=r"Its columns are: 1 'id', 2") as refusal:
        choose(header, (1, LONG, OTHER))
    assert refusal.value.options == ("text_columns",)


def test_a_telling_name_over_repeated_texts_is_not_passed_over(choose):
    with pytest.raises(InvalidInput, match="the text could be in"):
        choose("id,message,where", *many("{n}", "Payment failed again", "{n} miles up the road"))


@pytest.mark.parametrize("people", ["author", "Wer"])
def test_names_of_people_are_not_the_text(choose, people):
    rows = many("Frank van Herbert{n}; Ann Marie Lowe", "Dune Messiah {n}")
    assert choose(f"{people},title", *rows).text == ("title",)
    with pytest.raises(InvalidInput, match="cannot tell which column"):
        choose(f"id,{people}", *many("{n}", "Ann Marie Lowe{n}"))


def test_a_subject_that_repeats_is_a_category_and_no_title(choose):
    rows = many("late parcel {few}", LONG + " {n}", "{few}")
    choice = choose("subject,body,stars", *rows)
    assert (choice.text, choice.categories) == (("body",), ("subject",))
    assert choose("subject,body,stars", *rows, label_columns=("subject",)).categories == ()


def test_a_row_with_only_a_title_is_a_document(save):
    rows = [("Title", "Abstract"), ("On cards", "[No abstract available]"), ("On fees", LONG)]
    assert texts(save("a.csv", as_csv(rows))) == ["On cards", f"On fees\n\n{LONG}"]


def test_the_id_is_the_first_key_that_is_filled_and_unique(choose):
    rows = many("{few}", "10.1/{n}", "e{n}", "k{n}", LONG + " {n}")
    rows[30][1] = ""
    assert choose("ticket_id,DOI,EID,key,text", *rows).id == "EID"
    assert choose("id,text", *many("{few}", LONG + " {n}")).id is None


def test_a_key_that_repeats_far_down_is_not_the_id(choose):
    rows = many("{n}", "word " * 100 + "{n}", rows=3000)
    assert choose("number,text", *rows, rows[0]).id == "number"
    assert choose("number,text", *rows, (0, OTHER)).id is None


def test_names_match_whatever_their_case_or_padding(choose):
    given = {"text_columns": ("SUBJECT", " first_reply"), "id_column": "ref"}
    choice = choose("Ref,Subject ,First Reply", (1, LONG, OTHER), **given)
    assert (choice.text, choice.id) == (("Subject", "First Reply"), "Ref")


def test_an_id_column_can_be_refused(choose):
    assert choose("id,text", (1, LONG), id_column="none").id is None


@pytest.mark.parametrize("missing", ["body", "0", "3"])
def test_a_missing_column_is_named_beside_those_there_are(choose, missing):
    with pytest.raises(InvalidInput, match=f"no column '{missing}'. Its columns are: 1 'id', 2"):
        choose("id,text", (1, LONG), text_columns=(missing,))


class TestRemembering:
    @pytest.fixture
    def after(self, save):
        def remembered(header, *rows, **options):
            path = save("first.csv", as_csv([header.split(","), *rows]))
            with open_corpus(path, ReadOptions(**options)) as reader:
                return json.loads(json.dumps(reader.remembered))

        return remembered

    @pytest.fixture
    def first(self, after):
        return after(
            "code,ask,text,queue,when,Plan",
            ("a", LONG, OTHER, "cards", "13/01/2026", "free"),
            text_columns=("2",),
            id_column="code",
            label_columns=("queue",),
            date_column="when",
            keep_columns=("plan",),
        )

    def test_the_next_file_is_read_alike_but_for_its_labels(self, save, first):
        content = f"PLAN,when,queue,text,ask,code\npaid,01/02/2026,fees,{OTHER},{LONG},b\n"
        rows = whole(save("b.csv", content), remembered=first)
        assert (rows.ids, rows.texts, rows.labels) == (["b"], [LONG], None)
        assert (rows.dates[0].month, rows.fields) == (2, [{"Plan": "paid"}])

    def test_missing_columns_are_named_and_not_forgotten(self, choose, after, first):
        choice = choose("id,body", (1, LONG), remembered=first)
        assert (choice.text, choice.id) == (("body",), "id")
        assert set(choice.missing) == {"ask", "code", "when", "Plan"}
        later = after("id,body", (1, LONG), remembered=first)
        assert later == {**first, "text": ["body"], "id": "id"}

    def test_routing_needs_only_the_text_and_the_id(self, choose, first):
        choice = choose("code,ask,when", ("b", LONG, "soon"), remembered=first, purpose="route")
        assert choice == ColumnChoice(("ask",), "code")

    def test_none_forgets_the_date_and_kept_columns(self, after, first):
        given = {"date_column": "none", "keep_columns": ("none",), "remembered": first}
        later = after("code,ask,when,Plan", ("b", LONG, "soon", "paid"), **given)
        assert ("date" in later, later["keep"]) == (False, [])

    def test_a_small_file_does_not_change_what_a_large_one_showed(self, choose, after):
        header, rows = "ticket_id,subject,body", many("{few}", "late parcel {few}", LONG + " {n}")
        choice = choose(header, *rows[:3], remembered=after(header, *rows))
        assert (choice.text, choice.id) == (("body",), None)


@pytest.mark.parametrize(
    ("name", "cell", "is_date"),
    [
        ("opened", "31/01/2026 09:30", True),
        ("opened", "2026-01-31T09:30:00Z", True),
        ("opened", "Jan 31, 2026", True),
        ("created_at", "1769851800", True),
        ("postcode", "46052", False),
        ("version", "1.2.3", False),
        ("phone", "020 7946 0000", False),
    ],
)
def test_a_column_of_dates_is_pointed_out_but_not_read(save, name, cell, is_date):
    rows = [("text", name), *((f"my parcel number {n} is late", cell) for n in range(3))]
    with open_corpus(save("a.csv", as_csv(rows)), ReadOptions()) as reader:
        assert (reader.choice.date, reader.choice.dates) == (None, (name,) * is_date)
