"""What may stand between a client and the tests' PostgreSQL, on loopback."""

import os
import selectors
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import make_url

from tests.service.servers import eventually, free_port


class Relay:
    """A TCP proxy. Once cut it passes nothing on, not even a close, and those connections stay
    dead after it is mended.
    """

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._peers = [self._listener], {}
        self._is_cut = self._is_closed = False
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_error):
        self._is_closed = True
        self._thread.join()
        for each in self._sockets:
            each.close()

    def url_for(self, url):
        return str(make_url(url).set(port=self._listener.getsockname()[1]))

    def cut(self):
        self._is_cut, self._peers = True, {}

    def mend(self):
        self._is_cut = False

    def _run(self):
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            while not self._is_closed:
                for key, _ in selector.select(0.05):
                    if key.fileobj is self._listener:
                        self._accept(selector)
                    elif not self._forward(key.fileobj):
                        selector.unregister(key.fileobj)

    def _accept(self, selector):
        client, _ = self._listener.accept()
        self._sockets.append(client)
        if not self._is_cut:
            self._sockets.append(server := socket.create_connection(self._target))
            self._peers.update({client: server, server: client})
            selector.register(client, selectors.EVENT_READ)
            selector.register(server, selectors.EVENT_READ)

    def _forward(self, source):
        with suppress(OSError, KeyError):
            if data := source.recv(2**16):
                self._peers[source].sendall(data)
                return True
            self._peers[source].shutdown(socket.SHUT_WR)
        return False


@contextmanager
def pgbouncer(postgres):
    """The port of a PgBouncer in transaction mode, whose clients all share two sessions."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PgBouncer is missing")
    port = free_port()
    config = postgres.folder / f"pgbouncer-{port}.ini"
    config.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "--quiet", config], user=postgres.user) as process:
        try:
            eventually(is_listening)
            yield port
        finally:
            process.kill()
