"""Traffic: recorded in this process, or sent to a server while a drill goes on."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.service.samples import subject_batch, subject_vector
from tests.service.servers import eventually
from topictree.routing.router.router import Router
from topictree.service.jobs.recorder import TrafficRecorder
from topictree.service.versions.loading import load_version

ROUTE = "/v1/trees/default/route"
ADMIN = "/v1/admin/trees/default"


def active_router(database):
    version = load_version(database, "default")
    return Router(version.fitted, version.tree, version.number)


def record_traffic(database, *counts):
    """Route so many new documents of each subject."""
    with TrafficRecorder(database) as recorder:
        for subject, count in enumerate(counts):
            if count:
                vectors = subject_batch([subject], count, seed=9).vectors
                recorder.record(active_router(database).route(vectors), vectors)


def route(server, subject, **body):
    vector = subject_vector(subject).tolist()
    return server.client.post(ROUTE, json={"vector": vector, "force": True, **body})


def await_version(server, number):
    eventually(lambda: route(server, 0).raise_for_status().json()["version"] == number)


@contextmanager
def routing_load(server, clients=2):
    """Gives a growing list with the results of each batch. Any failure fails the test."""
    body = {"documents": [{"vector": subject_vector(s).tolist()} for s in range(4)], "force": True}
    replies, done = [], threading.Event()

    def keep_routing():
        while not done.wait(0.02):
            reply = server.client.post(f"{ROUTE}/batch", json=body).raise_for_status()
            replies.append(reply.json()["results"])

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(keep_routing) for _ in range(clients)]
        try:
            await_more(replies)
            yield replies
            await_more(replies)
        finally:
            done.set()
            for client in running:
                client.result()
    assert all(result["path"] for results in replies for result in results)
    assert all(len({result["version"] for result in results}) == 1 for results in replies)


def await_more(replies, count=5):
    wanted = len(replies) + count
    eventually(lambda: len(replies) >= wanted)


def versions_seen(replies):
    return {results[0]["version"] for results in replies}
