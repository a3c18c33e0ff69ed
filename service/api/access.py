"""Who may ask for what. It is decided from the path and headers, before a body is read."""

import hashlib
import hmac
import os
from functools import lru_cache
from ipaddress import ip_address
from typing import Literal
from urllib.parse import unquote_to_bytes, urlsplit

from fastapi import Response
from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from topictree.service.api.problems import problem
from topictree.service.settings import Settings

Role = Literal["none", "client", "admin"]


def role_needed(path: str) -> Role:
    if path.startswith("/v1/admin"):
        return "admin"
    if path.startswith(("/v1/", "/metrics")) and path != "/v1/access":
        return "client"
    return "none"


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Middleware that refuses what the sender may not ask, and leaves its role in the state."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._admin_digest = _digest_of(settings.admin_token)
        self._api_digest = _digest_of(settings.api_token)
        self._allowed_hosts = settings.allowed_hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        needed = role_needed(scope["path"])
        if self._api_digest is None and (reason := self._why_foreign(headers, needed)):
            return problem(403, reason)
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        role = self._role(token.strip() if scheme.lower() == b"bearer" else b"")
        scope["state"]["role"] = role
        if needed == "admin" and self._admin_digest is None:
            return problem(
                403,
                "The admin endpoints are off. To turn them on, set TOPICTREE_ADMIN_TOKEN and "
                "start the server again.",
            )
        if needed == "admin" and role == "client" and self._api_digest is not None:
            return problem(403, "This needs the admin token, not the API token.")
        if needed not in ("none", role) and role != "admin":
            name = "admin" if needed == "admin" else "API"
            return problem(
                401,
                f"Send the {name} token as 'Authorization: Bearer TOKEN'.",
                {"WWW-Authenticate": "Bearer"},
            )
        if not _is_readable(scope["raw_path"]):
            return problem(422, "The path must be UTF-8, with no NUL.")
        return None

    def _role(self, token: bytes) -> Role:
        # Digests are of one length, so the time taken does not give a token's length away either.
        digest = hashlib.sha256(token).digest()
        if self._admin_digest and hmac.compare_digest(digest, self._admin_digest):
            return "admin"
        if self._api_digest is None or hmac.compare_digest(digest, self._api_digest):
            return "client"
        return "none"

    def _why_foreign(self, headers: dict[bytes, bytes], needed: Role) -> str | None:
        """With no token, any page open in the user's browser could otherwise reach the server."""
        host = headers.get(b"host", b"").lower()
        name = _host_name(host)
        if name not in self._allowed_hosts and not is_loopback(name):
            return (
                "This server answers only to loopback names. Set TOPICTREE_API_TOKEN, or add the "
                "name to TOPICTREE_ALLOWED_HOSTS."
            )
        if b"origin" in headers:
            origin = headers[b"origin"].lower().partition(b"://")[2]
            is_foreign = origin != host and _host_name(origin) not in self._allowed_hosts
        else:
            site = headers.get(b"sec-fetch-site")
            is_foreign = needed != "none" and site in (b"cross-site", b"same-site")
        return "Pages from other origins may not use this server." if is_foreign else None


def _digest_of(token: SecretStr | None) -> bytes | None:
    return hashlib.sha256(os.fsencode(token.get_secret_value())).digest() if token else None


@lru_cache(maxsize=16)
def _host_name(authority: bytes) -> str:
    try:
        return urlsplit("//" + authority.decode("ascii")).hostname or ""
    except ValueError:
        return ""


def _is_readable(raw_path: bytes) -> bool:
    """uvicorn puts U+FFFD in place of bad bytes, which could name another document."""
    try:
        return "\0" not in unquote_to_bytes(raw_path).decode()
    except UnicodeDecodeError:
        return False
