"""uvicorn's HTTP protocol, with limits on headers, problem documents, and upgrades declined."""

import asyncio
from http import HTTPStatus

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from topictree.service.api.problems import MEDIA_TYPE, Problem

MAX_HEADER_BYTES = 64 * 1024
# From a connection's opening, or a later request's first byte, to the end of the headers.
HEADER_SECONDS = 20.0


class BoundedProtocol(HttpToolsProtocol):
    """Headers are read before any token is checked, so anyone could fill memory with them, or hold
    sockets open by never finishing them.
    """

    # None once the headers are complete. The read in which they begin is not counted, since it may
    # hold the end of the previous request.
    _header_bytes: int | None = None
    _header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers(HEADER_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if self._header_timer is None and self.cycle and self.cycle.response_complete:
            self._await_headers(HEADER_SECONDS)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        try:
            self._parse(data)
        except HttpParserError:
            self._refuse(400, "The request is not valid HTTP.")
        if (self._header_bytes or 0) > MAX_HEADER_BYTES:
            self._refuse(431, f"The headers are over the limit of {MAX_HEADER_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        if not self.parser.should_upgrade():
            self._stop_timer()
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        if self.cycle.response_complete:
            # The request was refused before its body had come. Only now is the connection idle.
            self._await_headers(self.timeout_keep_alive)

    def _parse(self, data: bytes) -> None:
        """The parser skips the body of a request that offers another protocol, as Java's HttpClient
        and `curl --http2` do. Such a request is parsed again without the offer.
        """
        while True:
            try:
                return self.parser.feed_data(data)
            except HttpParserUpgrade as upgrade:
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)

    def _head_without_upgrade(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            raise HttpParserError
        headers = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(headers))

    def _await_headers(self, seconds: float) -> None:
        self._stop_timer()
        self._header_timer = self.loop.call_later(seconds, self._give_up)

    def _stop_timer(self) -> None:
        if self._header_timer is not None:
            self._header_timer.cancel()
            self._header_timer = None

    def _give_up(self) -> None:
        if self._header_bytes is not None and not self.transport.is_closing():
            self._refuse(408, "The headers stopped arriving.")
        self.transport.close()

    def _refuse(self, status: int, detail: str) -> None:
        self._header_bytes = None
        self._stop_timer()
        body = Problem.of(status, detail, None).encoded()
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {MEDIA_TYPE}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
