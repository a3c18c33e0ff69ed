"""One small corpus, and ways to save it and read it back."""

import csv
import io
import zipfile

import numpy as np
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from topictree.service.readers.documents import read_documents
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.rows import Rows

HEADER = ("id", "text", "area")
ROWS = (
    ("007", "My card hasn't arrived, and it’s been two weeks", "cards"),
    ("008", "Café refund of £20 — still waiting; please help", "refunds"),
    ("009", 'He said "reset the PIN"\nbut the app crashes', "app"),
    ("010", "NA", "other"),
    ("011", "Überweisung für Müller failed with a €5 fee", "transfers"),
    ("012", "null", "other"),
)
DOCUMENTS = {id: text for id, text, _ in ROWS}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return stream.getvalue()


def read(path, **options):
    """Each document's text by its id."""
    with read_documents(path, ReadOptions(**options)) as documents:
        return {i: t for rows in documents for i, t in zip(rows.ids, rows.texts, strict=True)}


def whole(path, **options):
    """All the documents as one batch."""
    with read_documents(path, ReadOptions(**options)) as documents:
        parts = list(documents)

    def joined(column):
        return [
            value for rows in parts if (some := getattr(rows, column)) is not None for value in some
        ]

    optional = {name: joined(name) or None for name in ("labels", "dates", "fields")}
    vectors = np.array(joined("vectors")) if "vectors" in options else None
    return Rows(joined("numbers"), joined("ids"), joined("texts"), vectors, **optional)


def texts(path, **options):
    return list(read(path, **options).values())


def account(path, **options):
    with read_documents(path, ReadOptions(**options)) as documents:
        return documents.account.to_json()


def as_zip(entries, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return stream.getvalue()


def as_pdf(*pages, password=None, padding=0):
    """A page for each text. An empty one is blank, as a scan is to a reader of text."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    for text in pages:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = _pdf_object({"/Font": {"/F1": font}})
        drawing = DecodedStreamObject()
        drawing.set_data(f"BT /F1 9 Tf ({text}) Tj ET".encode() + b" " * padding)
        page.replace_contents(drawing.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    stream = io.BytesIO()
    writer.write(stream)
    return stream.getvalue()


def _pdf_object(value):
    if isinstance(value, str):
        return NameObject(value)
    return DictionaryObject({NameObject(key): _pdf_object(item) for key, item in value.items()})
