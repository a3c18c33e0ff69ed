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
from prometheus_client.parser import text_string_to_metric_families

ADMIN_TOKEN = "admin-token-for-tests"
COMMAND = (sys.executable, "-c", "from topictree.service.cli.main import main; main()", "serve")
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

    def metric(self, name, **labels) -> float:
        """The sum of the samples with this name and at least these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.client.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


def raw_post(path: str, body: bytes, length: int | None = None) -> bytes:
    """A request's bytes, for those who hold the socket. `length` may promise more than is sent."""
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body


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


def refusal_to_serve(database_url: str, *arguments: str) -> str:
    """The sentence with which the command declines to start."""
    refused = subprocess.run(
        [*COMMAND, *arguments],
        env=environment(database_url, ADMIN_TOKEN),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert refused.returncode == 1 and "Traceback" not in refused.stderr, refused.stderr
    return refused.stderr


def _client(url: str, token: str | None) -> httpx.Client:
    return httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=PATIENCE,
        trust_env=False,
        verify=False,  # There is no TLS here, and loading certificates is slow.
    )
