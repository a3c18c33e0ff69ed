"""PDF, Word and bibliographies."""

import io

import docx
import pytest

from tests.service.readers.samples import account, as_pdf, as_zip, read, texts, whole
from topictree.routing.errors import InvalidInput
from topictree.service.readers.limits import MAX_DOCUMENT_BYTES


def as_word(text):
    document, stream = docx.Document(), io.BytesIO()
    document.add_paragraph(text).add_run(", in two runs")
    document.add_table(1, 1).cell(0, 0).text = "a cell"
    document.save(stream)
    return stream.getvalue()


def test_pdf_and_word_files_are_a_document_each(save, tmp_path):
    path = save("a.pdf", as_pdf("page one", "page two"))
    save("b.docx", as_word("Café"))
    save("c.pdf", as_pdf("no copying", password=""))
    assert read(path) == {"a.pdf": "page one\n\npage two"}
    assert texts(tmp_path)[1:] == ["Café, in two runs\na cell", "no copying"]


def test_scanned_and_encrypted_pdfs_are_counted_and_named(save, tmp_path):
    scan = save("scan.pdf", as_pdf(""))
    save("locked.pdf", as_pdf("secret", password="word"))
    save("a.pdf", as_pdf("one"))
    with pytest.raises(InvalidInput, match=r"scan\.pdf is a PDF with no text"):
        read(scan)
    with pytest.raises(InvalidInput, match=r"encrypted PDFs \(1\), such as locked\.pdf; scanned"):
        read(tmp_path)
    save("b.pdf", as_pdf("two"))
    assert account(tmp_path)["left_out"] == {"encrypted PDFs": 1, "scanned PDFs": 1}


def test_a_damaged_file_is_a_broken_row(save, tmp_path):
    save("a.pdf", as_pdf("one"))
    save("b.pdf", as_pdf("two")[:200])
    save("c.docx", as_word("three")[:-99])
    with pytest.raises(InvalidInput, match=r"\(b\.pdf\) is a damaged PDF"):
        read(tmp_path)
    assert account(tmp_path, skip_bad_rows=True)["skipped_rows"] == [2, 3]


def test_documents_past_a_limit_are_refused_before_they_are_parsed(save, monkeypatch):
    monkeypatch.setattr("topictree.service.readers.pdf.MAX_PDF_PAGES", 3)
    padded = {"[Content_Types].xml": "", "word/document.xml": " " * (MAX_DOCUMENT_BYTES + 1)}
    for content, limit in [
        (as_pdf(*"abcd"), "3 pages"),
        (as_pdf(*"abc", padding=MAX_DOCUMENT_BYTES // 3), "MB for one document"),
        (as_zip(padded), "MB for one document"),
    ]:
        with pytest.raises(InvalidInput, match=limit):
            read(save("paper", content))


RIS = """Provider: a library

TY  - JOUR
ID  - 1
T1  - Müller's cards
N2  - Why 50% of cards
      come late
DO  - 10.1/a
PY  - 2020
ER  -

TY  - BOOK
ID  - 2
TI  - On fees
DO  - 10.1/b
ER  -
"""
WEB_OF_SCIENCE = """\ufeffFN An index
VR 1.0
PT J
AU Lowe, A
   Kemp, B
TI Müller's
   cards
AB Why 50% of cards come late
DI 10.1/a
PY 2020
ER

PT B
TI On fees
DI 10.1/b
ER

EF
"""
BIBTEX = r"""% An export
@string{j = "A journal"}
@article{same, Title = {M{\"u}ller's {cards}}, journal = j, year = 2020,
  abstract = {Why 50% of \emph{cards}
     come late}, doi = {10.1/a}}
@book{same, title = "On fees", doi = {10.1/b}}
"""


@pytest.mark.parametrize("content", [RIS, WEB_OF_SCIENCE, BIBTEX], ids=["ris", "wos", "bibtex"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_reference_is_its_title_and_abstract(save, content, ending):
    rows = whole(save("export.txt", content.replace("\n", ending)), date_column="year")
    assert rows.ids == ["10.1/a", "10.1/b"]
    assert rows.texts == ["Müller's cards\n\nWhy 50% of cards come late", "On fees"]
    assert rows.dates[0].year == 2020


@pytest.mark.parametrize("content", [RIS[:-7], WEB_OF_SCIENCE[:-8], BIBTEX[:-9]])
def test_a_reference_that_is_cut_short_is_not_dropped_silently(save, content):
    with pytest.raises(InvalidInput, match="Record 2 of"):
        read(save("export.txt", content))
