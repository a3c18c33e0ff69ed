"""Routing through a running `topictree serve`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Self
from urllib.parse import quote

import numpy as np

from topictree.routing.errors import Conflict, InvalidInput, NotFound, TopicTreeError, Unavailable
from topictree.routing.inputs import documents_of
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Document

# A request is a second or so of a server's work, and far below its default limits.
BATCH_DOCUMENTS = 256
BATCH_BYTES = 2**20

_ERRORS = {404: NotFound, 409: Conflict, 413: InvalidInput, 422: InvalidInput}
_TOO_LARGE = 413


class Client:
    """A busy or unreachable server is tried `retries` more times, waiting as it asks or else twice
    as long each time. `timeout` is in seconds, for each request. Threads can share a client.
    """

    def __init__(
        self, url: str, token: str | None = None, *, timeout: float = 120, retries: int = 6
    ) -> None:
        import urllib3

        if not url.startswith(("http://", "https://")):
            raise InvalidInput("The server's URL must start with http:// or https://.")
        headers = {"Content-Type": "application/json"}
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise InvalidInput("A token can hold only printable ASCII.")
            headers["Authorization"] = f"Bearer {token}"
        retry = urllib3.Retry(
            retries,
            allowed_methods=None,
            status_forcelist=(429, 502, 503, 504),
            backoff_factor=0.25,
            raise_on_status=False,
        )
        self._url = url.rstrip("/")
        self._pool = urllib3.PoolManager(headers=headers, timeout=timeout, retries=retry, maxsize=8)

    def route(
        self,
        documents: Iterable[Document],
        tree: str = "default",
        *,
        force: bool = False,
        explain: bool = False,
        multi: bool = False,
        version: int | None = None,
    ) -> list[RouteResult]:
        """A result for each text or vector, in order. An invalid one gets the status `error`.

        Many documents take several requests. Name a `version` to have one answer them all.
        """
        walk = {"force": force, "explain": explain, "multi": multi, "version": version}
        batches = _batches(map(_encoded, documents_of(documents)))
        return [result for batch in batches for result in self._route(batch, tree, walk)]

    def _route(self, batch: list[str], tree: str, walk: dict[str, Any]) -> list[RouteResult]:
        body = f'{json.dumps(walk).removesuffix("}")}, "documents": [{",".join(batch)}]}}'
        status, reply = self._post(f"/v1/trees/{quote(tree, safe='')}/route/batch", body)
        if status == _TOO_LARGE and len(batch) > 1:
            halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
            return [result for half in halves for result in self._route(half, tree, walk)]
        if status == 200 and len(reply.get("results", ())) == len(batch):
            return list(map(RouteResult.from_json, reply["results"]))
        detail = reply.get("detail", f"The server's reply, with status {status}, has no results.")
        if status == _TOO_LARGE and batch != [empty := _encoded("")]:
            # An empty document finds out which version is routing.
            [blank] = self._route([empty], tree, walk)
            return [RouteResult(blank.tree, blank.version, "error", error=detail)]
        unavailable = status == 429 or status >= 500
        raise _ERRORS.get(status, Unavailable if unavailable else TopicTreeError)(detail)

    def _post(self, path: str, body: str) -> tuple[int, dict[str, Any]]:
        from urllib3.exceptions import HTTPError

        try:
            response = self._pool.request(
                "POST", self._url + path, body=body.encode(), redirect=False
            )
        except HTTPError as error:
            cause = type(getattr(error, "reason", error)).__name__
            raise Unavailable(f"The server cannot be reached ({cause}).") from error
        is_json = "json" in response.headers.get("Content-Type", "")
        return response.status, response.json() if is_json else {}

    def close(self) -> None:
        self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def _encoded(document: Any) -> str:
    if isinstance(document, str):
        return json.dumps({"text": document})
    try:
        return json.dumps({"vector": np.asarray(document, np.float64).tolist()})
    except (TypeError, ValueError, OverflowError):
        return "{}"  # The server gives this one the status `error`.


def _batches(documents: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for document in documents:
        if batch and (len(batch) == BATCH_DOCUMENTS or size + len(document) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(document)
        size += len(document)
    if batch:
        yield batch
