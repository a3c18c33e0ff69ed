"""What every request leaves behind: an id, a line in the log, a count and a latency."""

import logging
import re
import secrets
import time
from functools import cache
from http import HTTPMethod

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from topictree.service.api import metrics
from topictree.service.logs import request_id

_SOUND_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset(method.value for method in HTTPMethod)
_PROBES = ("/healthz", "/readyz", "/metrics")
_API_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]

logger = logging.getLogger("service.api.requests")


class Observer:
    """The outermost middleware. It logs a route's pattern, since a path may hold a document id."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        own_id = _request_id(scope)
        request_id.set(own_id.decode())
        added = [(b"x-request-id", own_id)]
        if scope["path"].startswith("/v1/"):
            added += _API_HEADERS
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except Exception:
            if status is None:
                raise
            # Starlette raises again what has already been logged and answered with a 500.
        finally:
            _record(scope, status or 500, time.perf_counter() - started)


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _SOUND_REQUEST_ID.fullmatch(value):
            return value
    return secrets.token_hex(8).encode()


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return metrics.REQUESTS.labels(method, route, status), metrics.LATENCY.labels(method, route)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in _METHODS else "other"
    route = getattr(scope.get("route"), "path_format", "other")
    count, latency = _series(method, route, status)
    count.inc()
    latency.observe(seconds)
    fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
    if status < 400 and (tree := scope.get("path_params", {}).get("tree")):
        fields["tree"] = tree
    level = logging.DEBUG if route in _PROBES and status != 500 else logging.INFO
    logger.log(level, "request", extra={"fields": fields})
