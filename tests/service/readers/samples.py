"""One small corpus, and ways to save it and read it back."""

import csv
import io

from topictree.service.readers.documents import read_documents
from topictree.service.readers.options import ReadOptions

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
    with read_documents(path, ReadOptions(**options)) as documents:
        return documents.whole()


def texts(path, **options):
    return list(read(path, **options).values())


def account(path, **options):
    with read_documents(path, ReadOptions(**options)) as documents:
        return documents.account.to_json()
