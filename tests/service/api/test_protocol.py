"""The HTTP layer below the endpoints, with an app that echoes each body."""

import socket
import threading
from http.client import HTTPResponse

import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from tests.service.servers import eventually
from topictree.service.api import protocol

OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
SIZED = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"
START = b"POST / HTTP/1.1\r\nHost: localhost\r\n"


async def echo(scope, receive, send):
    body = b"refused" if scope["path"] == "/refused" else await Request(scope, receive).body()
    await Response(body)(scope, receive, send)


@pytest.fixture(scope="module")
def address():
    config = uvicorn.Config(
        echo, http=protocol.BoundedProtocol, ws="none", lifespan="off", log_config=None
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.fixture
def connection(address):
    with socket.create_connection(address, timeout=30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield connection


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(protocol, "HEADER_SECONDS", 0.5)


def reply(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


@pytest.mark.parametrize("body", [SIZED, CHUNKED])
def test_an_offer_to_upgrade_keeps_its_body_wherever_the_packets_divide(connection, body):
    request = START + OFFER + body
    for cut in range(len(request)):
        connection.sendall(request[:cut])
        connection.sendall(request[cut:])
        assert reply(connection) == (200, b"hello")


def test_pipelined_offers_are_each_answered_once(connection):
    last = START + OFFER + b"Connection: close\r\n" + SIZED
    connection.sendall(2 * (START + OFFER + SIZED) + last)
    replies = connection.makefile("rb").read()
    assert replies.count(b"HTTP/1.1 ") == replies.count(b"\r\n\r\nhello") == 3


def test_a_tunnel_is_refused(connection):
    connection.sendall(b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert reply(connection)[0] == 400


def test_a_connection_that_sends_nothing_is_closed(impatient, connection):
    assert connection.recv(1) == b""


def test_headers_that_stop_get_408_in_a_later_request_too(impatient, connection):
    connection.sendall(START + SIZED)
    assert reply(connection)[0] == 200
    connection.sendall(START)
    assert reply(connection)[0] == 408


@pytest.mark.parametrize(("length", "filler"), [(0, b"\r\n"), (99, b"more")])
def test_bytes_that_begin_no_request_do_not_keep_it_open(impatient, connection, length, filler):
    connection.sendall(b"POST /refused HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % length)
    assert reply(connection) == (200, b"refused")
    connection.sendall(filler)
    assert connection.recv(1) == b""


def test_a_slow_body_is_not_taken_for_slow_headers(impatient, connection, address):
    connection.sendall(START + SIZED[:-1])
    with socket.create_connection(address, timeout=30) as later:
        assert later.recv(1) == b""
    connection.sendall(SIZED[-1:])
    assert reply(connection) == (200, b"hello")
