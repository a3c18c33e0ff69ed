"""Prometheus metrics. No label takes a value that a client can choose.

Several server processes add theirs up through files in the folder that PROMETHEUS_MULTIPROC_DIR
names, which must be set before they start.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing import parent_process
from pathlib import Path

import psutil
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from topictree.service.jobs.health import RetrainingHealth

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_own = CollectorRegistry()
REQUESTS = Counter(
    "topictree_http_requests", "Requests answered.", ["method", "route", "status"], registry=_own
)
LATENCY = Histogram(
    "topictree_http_request_seconds",
    "From a request's headers to the end of its reply.",
    ["method", "route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=_own,
)
DOCUMENTS = Counter(
    "topictree_documents_routed", "Routing results, by status.", ["tree", "status"], registry=_own
)
BATCH_SIZE = Histogram(
    "topictree_model_batch_documents",
    "Documents routed together in one turn of the model.",
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256, 512),
    registry=_own,
)
QUEUED = Gauge(
    "topictree_queued_requests",
    "Routing requests that are waiting or being routed.",
    ["lane"],
    multiprocess_mode="livesum",
    registry=_own,
)
ACTIVE_VERSION = Gauge(
    "topictree_active_version",
    "The version that routes a tree; the lowest, while processes differ.",
    ["tree"],
    multiprocess_mode="livemin",
    registry=_own,
)
DATABASE_UP = Gauge(
    "topictree_database_up",
    "1 while the database answers.",
    multiprocess_mode="livemin",
    registry=_own,
)


@dataclass(eq=False)
class _Retraining(Collector):
    """From the database, so it is the same whichever replica is scraped."""

    trees: Sequence[RetrainingHealth]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily(
            "topictree_jobs", "Build jobs on record, by result.", labels=["tree", "result"]
        )
        held = GaugeMetricFamily(
            "topictree_retraining_held_seconds",
            "How long retraining has waited for approval; 0 if it is not held.",
            labels=["tree"],
        )
        failing = GaugeMetricFamily(
            "topictree_retraining_failing_seconds",
            "How long builds have been failing; 0 if they are not.",
            labels=["tree"],
        )
        for health in self.trees:
            for result, count in health.jobs.items():
                jobs.add_metric([health.tree, result], count)
            held.add_metric([health.tree], health.held_seconds)
            failing.add_metric([health.tree], health.failing_seconds)
        yield from (jobs, held, failing)


def exposition(retraining: Sequence[RetrainingHealth]) -> bytes:
    registry = CollectorRegistry()
    if parent_process() and (folder := os.environ.get(SHARED_FOLDER)):
        _forget_dead_processes(Path(folder))
        multiprocess.MultiProcessCollector(registry)
    else:
        registry.register(_own)
    registry.register(_Retraining(retraining))
    return generate_latest(registry)


def _forget_dead_processes(folder: Path) -> None:
    """A process that was killed could not take back its own gauges."""
    for pid in {int(path.stem.rpartition("_")[2]) for path in folder.glob("gauge_live*.db")}:
        if not psutil.pid_exists(pid):
            multiprocess.mark_process_dead(pid)
