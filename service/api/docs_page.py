"""Swagger UI at `/docs`, and the OpenAPI document that it shows."""

from copy import deepcopy
from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from topictree.service.api import openapi

# Every address is relative, so the page works under whatever path a proxy serves it.
# Without `validatorUrl: null`, Swagger UI would send the page's address to an online validator.
_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>topictree API</title>
<link rel="icon" href="swagger/favicon.png">
<link rel="stylesheet" href="swagger/swagger-ui.css">
<div id="api"></div>
<script src="swagger/swagger-ui-bundle.js"></script>
<script type="module">
  const spec = await (await fetch("openapi.json")).json();
  spec.servers = [{ url: new URL(".", location).href }];
  SwaggerUIBundle({ spec, dom_id: "#api", deepLinking: true, validatorUrl: null });
</script>
</html>
"""


def mount_docs(app: FastAPI) -> None:
    @cache
    def document() -> dict[str, Any]:
        return openapi.complete(deepcopy(app.openapi()))

    # Not a coroutine, since generating the document would hold up the event loop.
    @app.get("/openapi.json", include_in_schema=False)
    def openapi_document() -> JSONResponse:
        return JSONResponse(document())

    @app.get("/docs", include_in_schema=False)
    async def docs_page() -> HTMLResponse:
        return HTMLResponse(_PAGE)

    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
