"""A light load generator: it shares the machine with the server that it measures."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import uvloop

from tests.service.servers import raw_post


@dataclass
class Tally:
    """Latencies are those of the 200s. Status 0 is a connection that broke."""

    seconds: float = 0
    statuses: Counter[int] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.statuses[200] / self.seconds

    def milliseconds(self, percentile: float) -> float:
        return 1000 * float(np.percentile(self.latencies or [np.nan], percentile))


def post(path: str, body: object) -> bytes:
    return raw_post(path, json.dumps(body).encode())


def apply_load(
    port: int, requests: Iterator[bytes], clients: int, seconds: float, tally: Tally | None = None
) -> Tally:
    """Each client keeps one connection, and sends its next request when the last is answered."""
    tally = tally or Tally()

    async def run() -> None:
        deadline = time.perf_counter() + seconds
        await asyncio.gather(*(_client(port, requests, deadline, tally) for _ in range(clients)))

    started = time.perf_counter()
    uvloop.run(run())
    tally.seconds += time.perf_counter() - started
    return tally


async def _client(port: int, requests: Iterator[bytes], deadline: float, tally: Tally) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        while (sent := time.perf_counter()) < deadline:
            writer.write(next(requests))
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(_header(head, b"content-length")))
            status = int(head[9:12])
            tally.statuses[status] += 1
            if status == 200:
                tally.latencies.append(time.perf_counter() - sent)
            elif status == 429:
                await asyncio.sleep(int(_header(head, b"retry-after")))
    except (ConnectionError, asyncio.IncompleteReadError):
        tally.statuses[0] += 1
    finally:
        writer.close()


def _header(head: bytes, name: bytes) -> bytes:
    return head.partition(b"\r\n" + name + b":")[2].partition(b"\r\n")[0]
