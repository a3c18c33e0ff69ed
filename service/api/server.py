"""Running the app under uvicorn, in one process or several."""

import gc
import logging
import os
import signal
import socket
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from topictree.routing.errors import InvalidInput, Unavailable
from topictree.service.api.access import is_loopback
from topictree.service.api.app import create_app
from topictree.service.api.metrics import SHARED_FOLDER
from topictree.service.api.protocol import BoundedProtocol
from topictree.service.jobs.worker import Worker
from topictree.service.logs import log_config, start_logging
from topictree.service.settings import Settings, read_settings
from topictree.service.store.database import Database

# Under the 30 seconds that Kubernetes gives a process to end.
DRAIN_SECONDS = 25
# Longer than load balancers keep an idle connection, so that they never reuse one as it closes.
_KEEP_ALIVE_SECONDS = 75
# Importing PyTorch on a first start can hold a process's interpreter for many seconds.
_HUNG_AFTER_SECONDS = 120
# A short request waits this long for the interpreter, many times over, while another thread cleans
# a long text. Python's default is five times as long.
_SWITCH_SECONDS = 0.001

logger = logging.getLogger(__name__)


def run_server(settings: Settings, host: str, port: int, workers: int, builds: bool) -> None:
    """Serve until SIGTERM or Ctrl-C, then answer the requests in hand and return.

    Builds are watched from this process, so there is one builder however many workers there are.
    """
    if settings.api_token is None and not is_loopback(host):
        raise InvalidInput(
            f"Listening on {host} would let other machines in. Set TOPICTREE_API_TOKEN first."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    port = _claimable_port(host, port, family)
    start_logging(settings.log_level)
    with Database(settings.database_url) as database, ExitStack() as running:
        database.check()
        # uvicorn raises the signal again once it has drained, which would skip the clean-up here.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if workers > 1:
            folder = TemporaryDirectory(prefix="topictree-metrics-")
            os.environ[SHARED_FOLDER] = running.enter_context(folder)
        if builds:
            running.enter_context(Worker(database, settings))
        authority = f"[{host}]" if family == socket.AF_INET6 else host
        logger.info("The explorer is at http://%s:%d/ and the API at /docs.", authority, port)
        if settings.admin_token is None:
            logger.info("To add files, review and retrain there, set TOPICTREE_ADMIN_TOKEN.")
        uvicorn.run(
            f"{__name__}:start_process",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            http=BoundedProtocol,
            ws="none",
            log_config=log_config(settings.log_level),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
            timeout_worker_healthcheck=_HUNG_AFTER_SECONDS,
        )


def start_process() -> ASGIApp:
    """uvicorn calls this in each server process."""
    # Routing's products are small, and idle BLAS threads spin on cores that the model needs.
    threadpool_limits(1, "blas")
    sys.setswitchinterval(_SWITCH_SECONDS)
    app = create_app(read_settings())
    # Each full collection would otherwise stop every request to look through all that is imported.
    gc.collect()
    gc.freeze()
    return app


def _claimable_port(host: str, port: int, family: socket.AddressFamily) -> int:
    """Fail with a sentence before anything starts. Port 0 gives a free one."""
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise Unavailable(f"Cannot listen on {host}, port {port}: {cause}.") from None
