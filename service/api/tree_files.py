"""Admin endpoints: a tree as a file, out and in."""

import io
from typing import Annotated, BinaryIO

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from topictree.routing.library.snapshot import read_snapshot, write_snapshot
from topictree.service.api.bodies import FILE, FILE_BODY, FILE_TYPE, received_file
from topictree.service.api.fields import AtVersion, TreeName
from topictree.service.api.runtime import Running, Store
from topictree.service.exports.tree_file import snapshot_of
from topictree.service.versions import importing
from topictree.service.versions.loading import load_build

endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Versions"])


@endpoints.get("/export", response_class=Response, responses={200: FILE})
def export_tree(
    database: Store,
    tree: TreeName,
    version: AtVersion = None,
    with_text: Annotated[bool, Query(description="Add the documents.")] = False,
) -> Response:
    """The active version, or another, as a tree file."""
    stream, stored = io.BytesIO(), load_build(database, tree, version)
    write_snapshot(stream, snapshot_of(database, stored, with_text=with_text))
    return Response(stream.getbuffer(), media_type=FILE_TYPE)


@endpoints.post("/import", openapi_extra=FILE_BODY)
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
        snapshot = read_snapshot(file, "The upload")
        importing.check_model(runtime.database, snapshot.tree, runtime.settings.allowed_models)
        report = importing.import_tree(runtime.database, tree, snapshot, overwrite=overwrite)
        runtime.follow(tree)
        return report

    async with received_file(request, runtime.settings.max_tree_file_bytes) as file:
        return await to_thread.run_sync(publish, file)
