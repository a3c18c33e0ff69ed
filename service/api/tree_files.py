"""Admin endpoints: a tree as a file, out and in."""

import asyncio
import io
import tempfile
from typing import Annotated, BinaryIO

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Query, Request, Response

from topictree.routing.library.snapshot import read_snapshot, write_snapshot
from topictree.service.api.bodies import STALL_SECONDS
from topictree.service.api.fields import TreeName
from topictree.service.api.runtime import Running, Store
from topictree.service.exports.tree_file import snapshot_of
from topictree.service.store.catalog import LARGEST_NUMBER
from topictree.service.versions import importing
from topictree.service.versions.loading import load_build

MEDIA_TYPE = "application/octet-stream"
_FILE = {"content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}

endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Versions"])


@endpoints.get("/export", response_class=Response, responses={200: _FILE})
def export_tree(
    database: Store,
    tree: TreeName,
    version: Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER, examples=[1])] = None,
    with_text: Annotated[bool, Query(description="Add the documents.")] = False,
) -> Response:
    """The active version, or another, as a tree file."""
    stream, stored = io.BytesIO(), load_build(database, tree, version)
    write_snapshot(stream, snapshot_of(database, stored, with_text=with_text))
    return Response(stream.getbuffer(), media_type=MEDIA_TYPE)


@endpoints.post("/import", openapi_extra={"requestBody": {"required": True, **_FILE}})
async def import_tree(
    request: Request,
    runtime: Running,
    tree: TreeName,
    overwrite: Annotated[bool, Query(description="Let most stored ids get another text.")] = False,
) -> importing.ImportedTree:
    """Publish a tree file as the next version. Over a tree that exists, the gate may hold it.

    Its model must be a default one, in use here, or named in `TOPICTREE_ALLOWED_MODELS`.
    """

    def publish(file: BinaryIO) -> importing.ImportedTree:
        snapshot = read_snapshot(file, "The body")
        importing.check_model(runtime.database, snapshot.tree, runtime.settings.allowed_models)
        report = importing.import_tree(runtime.database, tree, snapshot, overwrite=overwrite)
        runtime.follow(tree)
        return report

    with tempfile.TemporaryFile(prefix="topictree-") as file:
        await _receive(request, file, runtime.settings.max_tree_file_bytes)
        return await to_thread.run_sync(publish, file)


async def _receive(request: Request, file: BinaryIO, limit: int) -> None:
    too_large = HTTPException(413, f"The file is over the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async with asyncio.timeout(STALL_SECONDS) as deadline:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > limit:
                    raise too_large
                file.write(chunk)
                deadline.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
    except TimeoutError:
        raise HTTPException(408, "The body stopped arriving.", {"Connection": "close"}) from None
