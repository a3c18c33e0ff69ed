"""Admin endpoints: a file of documents, previewed and then added.

Each request carries the whole file, so that any server process can answer and none keeps it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Annotated, Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, Query, Request

from topictree.service.api.bodies import FILE_BODY, received_file
from topictree.service.api.fields import Label, TreeName
from topictree.service.api.runtime import Running, Runtime, Store
from topictree.service.documents.ingest import ImportReport, add_documents
from topictree.service.policy import get_columns, set_columns
from topictree.service.readers.account import Account
from topictree.service.readers.documents import read_documents
from topictree.service.readers.options import FORMATS, ReadOptions
from topictree.service.readers.preview import Preview, preview
from topictree.service.store.catalog import check_name

# A workbook is held whole while it is read, so a process reads one file at a time.
_ONE_AT_A_TIME = CapacityLimiter(1)

Result = TypeVar("Result")
Columns = Annotated[
    list[Label] | None, Query(description="Repeatable. A name, a dotted path, or a number from 1.")
]
Column = Annotated[Label | None, Query(description="A column, or `none`.")]


@dataclass(frozen=True)
class AddedFile:
    """`rows` says what became of each row of the file, and `imported` of each document."""

    imported: ImportReport
    rows: Account


def _read_options(
    database: Store,
    tree: TreeName,
    name: Annotated[Label, Query(description="The file's name.", examples=["tickets.csv"])],
    text_columns: Columns = None,
    id_column: Column = None,
    label_columns: Columns = None,
    date_column: Column = None,
    keep_columns: Columns = None,
    day_first: Annotated[bool | None, Query(description="How to read 01/02/2026.")] = None,
    format: Literal[FORMATS] | None = None,  # type: ignore[valid-type]
    encoding: Label | None = None,
    delimiter: Label | None = None,
    quote: Annotated[Label | None, Query(description="One character, or `none`.")] = None,
    header: Annotated[bool | None, Query(description="Whether a row names the columns.")] = None,
    sheet: Label | None = None,
    skip_bad_rows: bool = False,
) -> ReadOptions:
    check_name(tree)
    return ReadOptions(
        name=name,
        text_columns=tuple(text_columns or ()),
        id_column=id_column,
        label_columns=tuple(label_columns or ()),
        date_column=date_column,
        keep_columns=tuple(keep_columns or ()),
        day_first=day_first,
        format=format,
        encoding=encoding,
        delimiter="\t" if delimiter == "tab" else delimiter,
        quote="" if quote == "none" else quote,
        header=header,
        sheet=sheet,
        skip_bad_rows=skip_bad_rows,
        remembered=get_columns(database, tree),
    )


Reading = Annotated[ReadOptions, Depends(_read_options)]

endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Documents"])


@endpoints.post("/files/preview", openapi_extra=FILE_BODY)
async def preview_file(request: Request, runtime: Running, options: Reading) -> Preview:
    """How the file in the body would be read: its columns and first rows. Nothing is stored."""
    return await _with_file(request, runtime, lambda file: preview(file, options))


@endpoints.post("/files", openapi_extra=FILE_BODY)
async def add_file(
    request: Request,
    runtime: Running,
    tree: TreeName,
    options: Reading,
    overwrite: Annotated[bool, Query(description="Let most stored ids get another text.")] = False,
) -> AddedFile:
    """Add the documents of the file in the body, all or none, without building.

    Creates the tree if new. A refusal's `options` names the parameters that would answer it.
    """

    def add(file: IO[bytes]) -> AddedFile:
        with read_documents(file, options) as documents:
            report = add_documents(runtime.database, tree, documents, overwrite=overwrite)
            set_columns(runtime.database, tree, documents.reader.remembered)
            return AddedFile(report, documents.account)

    return await _with_file(request, runtime, add)


async def _with_file(
    request: Request, runtime: Runtime, read: Callable[[IO[bytes]], Result]
) -> Result:
    async with received_file(request, runtime.settings.max_upload_bytes) as file:
        return await to_thread.run_sync(read, file, limiter=_ONE_AT_A_TIME)
