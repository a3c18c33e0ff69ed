"""Calling an OpenAI-compatible HTTP API: authentication, retries and timeouts.

Errors never quote a response, which may repeat the request's text or its key.
"""

import os
import re
from dataclasses import dataclass
from functools import cache
from http.client import responses
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from topictree.routing.errors import Unavailable

CONNECT_SECONDS = 5.0
READ_SECONDS = 60.0
# Waits of 0, 1, 2 and 4 seconds, unless the server names its own.
RETRIES = 4
BACKOFF_SECONDS = 0.5
# Rate limits are counted by the minute. A longer Retry-After is a spent quota, and fails at once.
LONGEST_WAIT_SECONDS = 60
_PASSING_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_REJECTING_STATUSES = (400, 413, 422)


class Rejected(Unavailable):
    """The endpoint is up but will not take this request, as when it is over a size limit."""


@dataclass(frozen=True)
class Endpoint:
    """The API at `{variables}_URL`, with the key in `{variables}_API_KEY` if there is one.

    Both are read for each request, so no object that is stored or sent to a worker holds them.
    """

    variables: str

    def post(self, route: str, body: dict[str, Any]) -> Any:
        """The JSON answer of a route such as "embeddings". Any thread may call this."""
        try:
            response = _session(os.getpid()).post(
                self._url(route),
                data=orjson.dumps(body),
                headers={"Content-Type": "application/json"},
                auth=self._authorise,
                timeout=(CONNECT_SECONDS, READ_SECONDS),
                # A redirect would take the text, and perhaps the key, to a place nobody chose.
                allow_redirects=False,
            )
        except requests.exceptions.SSLError:
            raise self.failure("has no TLS certificate that this machine trusts") from None
        except (requests.RequestException, ValueError):
            raise self.failure("cannot be reached, or did not answer in time") from None
        if (status := response.status_code) != 200:
            problem = f"answered {status} {responses.get(status, '')}".strip()
            if status in (401, 403):
                problem += f". Check {self.variables}_API_KEY"
            raise self.failure(problem, Rejected if status in _REJECTING_STATUSES else Unavailable)
        try:
            return orjson.loads(response.content)
        except orjson.JSONDecodeError:
            raise self.failure("did not answer in JSON") from None

    def failure(self, problem: str, kind: type[Unavailable] = Unavailable) -> Unavailable:
        return kind(f"The endpoint at {self.variables}_URL {problem}.")

    def _url(self, route: str) -> str:
        base = urlsplit(os.environ.get(f"{self.variables}_URL", "").strip())
        if base.scheme not in ("http", "https") or not base.hostname:
            raise Unavailable(
                f"Set {self.variables}_URL to the base URL of an OpenAI-compatible API, "
                "such as https://models.example.com/v1."
            )
        path = base.path.rstrip("/").removesuffix(f"/{route}")
        return base._replace(path=f"{path}/{route}").geturl()

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if key := os.environ.get(f"{self.variables}_API_KEY", "").strip():
            if not (key.isascii() and key.isprintable()):
                raise Unavailable(f"{self.variables}_API_KEY holds characters that no key has.")
            request.headers["Authorization"] = f"Bearer {key}"
        return request


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        # Some gateways send fractions of a second, which the standard does not allow.
        is_number = re.fullmatch(r"\d+\.?\d*", retry_after.strip())
        return float(retry_after) if is_number else super().parse_retry_after(retry_after)

    def increment(self, *arguments: Any, **named: Any) -> Any:
        response = named.get("response")
        if response and (self.get_retry_after(response) or 0) > LONGEST_WAIT_SECONDS:
            return Retry.increment(self.new(total=0), *arguments, **named)
        return super().increment(*arguments, **named)


@cache
def _session(process: int) -> requests.Session:
    """One for each process, since a forked child must not use its parent's connections."""
    retry = _Retry(
        total=RETRIES,
        connect=2,
        read=1,
        other=0,
        allowed_methods=["POST"],
        status_forcelist=_PASSING_STATUSES,
        backoff_factor=BACKOFF_SECONDS,
        backoff_jitter=BACKOFF_SECONDS / 2,
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session
