import pytest

from tests.service.readers.samples import DOCUMENTS, HEADER, ROWS, as_csv, read, texts
from topictree.routing.errors import InvalidInput
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.preview import preview


@pytest.mark.parametrize(
    ("content", "called"),
    [
        ('<?xml version="1.0"?>\n<rss>\n<item>late</item>\n</rss>\n', "XML"),
        ("<tickets>\n  <ticket>late</ticket>\n</tickets>\n", "XML"),
        ("{\\rtf1\\ansi late}\n", "RTF"),
        ("BEGIN:VCALENDAR\nSUMMARY:late\n", "calendar"),
        ("PMID- 1\nOWN - NLM\nTI  - Late\n      cards\n", "tagged records"),
        ("%0 Journal Article\n%T Late cards\n%A Lowe\n", "tagged records"),
        ("- id: 1\n  text: late\n", "YAML"),
        ("-- A dump\n\nCREATE TABLE tickets (text);\n", "SQL"),
        ("From: a@example.com\nSubject: Late\n\nIt is late\n", "mail saved as text"),
    ],
)
def test_structured_text_that_is_not_understood_is_refused_by_name(save, content, called):
    path = save("export.txt", content)
    with pytest.raises(InvalidInput, match=rf"export\.txt is .*{called}"):
        read(path)
    assert texts(path, format="lines")[0] == content.partition("\n")[0]


def test_a_table_with_no_known_name_is_not_read_as_lines(save):
    rows = [(n, "offen", f"mein Paket {n} ist noch nicht da") for n in range(6)]
    assert texts(save("a.dat", as_csv(rows, delimiter=";"))) == [row[2] for row in rows]


def test_a_coloured_log_is_text(save, tmp_path):
    path = save("a.log", "\x1b[31mERROR\x1b[0m disk full\n")
    assert texts(path) == texts(tmp_path) == ["ERROR disk full"]


def test_a_preview_shows_the_columns_and_first_rows(save):
    shown = preview(save("upload", as_csv()), ReadOptions(name="tickets.csv"))
    assert (shown.name, shown.format) == ("tickets.csv", "CSV with commas, utf-8")
    assert (shown.columns, shown.rows) == (list(HEADER), list(map(list, ROWS)))
    assert (shown.choice.text, len(DOCUMENTS)) == (("text",), len(shown.rows))


def test_a_preview_gives_the_rows_with_the_question_that_they_raise(save):
    path = save("a.csv", "id,question,answer\n1,where is my card,it is on its way\n")
    shown = preview(path, ReadOptions())
    assert (shown.choice, shown.options, len(shown.rows)) == (None, ("text_columns",), 1)
    assert "--" not in shown.question.replace(str(path), "")
