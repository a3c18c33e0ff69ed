"""Real `topictree serve` processes on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

ADMIN_TOKEN = "admin-token-for-tests"
COMMAND = (sys.executable, "-c", "from service.cli.main import main; main()", "serve")
# Long enough for a first start on a busy machine, which downloads and exports the model.
PATIENCE = 300


@dataclass(frozen=True)
class Server:
    """`client` sends the API token if there is one, and `admin` the admin token."""

    url: str
    client: httpx.Client
    admin: httpx.Client
    process: subprocess.Popen
    log: Callable[[], str]

    @property
    def address(self) -> tuple[str, int]:
        return "127.0.0.1", self.client.base_url.port

    def is_ready(self, path="/readyz") -> bool:
        assert self.process.poll() is None, f"The server exited:\n{self.log()}"
        with suppress(httpx.TransportError):
            return self.client.get(path).status_code == 200
        return False


def eventually(check, seconds=60):
    """The first truthy value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} seconds."
        time.sleep(0.05)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(database_url, admin_token=None, api_token=None) -> dict[str, str]:
    """This process's environment with only these topictree settings in it."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("TOPICTREE_")},
        "TOPICTREE_DATABASE_URL": str(database_url),
        "TOPICTREE_ADMIN_TOKEN": admin_token or "",
        "TOPICTREE_API_TOKEN": api_token or "",
    }


@contextmanager
def serve(
    database_url: str,
    *arguments: str,
    admin_token: str | None = ADMIN_TOKEN,
    api_token: str | None = None,
    env: Mapping[str, str] | None = None,
    wait_for: str = "/readyz",
) -> Iterator[Server]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.NamedTemporaryFile("ab") as log,
        _client(url, api_token) as client,
        _client(url, admin_token) as admin,
    ):
        process = subprocess.Popen(
            [*COMMAND, "--port", str(port), *arguments],
            env={**environment(database_url, admin_token, api_token), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        server = Server(url, client, admin, process, Path(log.name).read_text)
        try:
            eventually(lambda: server.is_ready(wait_for), PATIENCE)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def _client(url: str, token: str | None) -> httpx.Client:
    return httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=PATIENCE,
        trust_env=False,
        verify=False,  # There is no TLS here, and loading certificates is slow.
    )
