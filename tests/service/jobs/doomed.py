"""Builders that are killed at a chosen moment, which a signal from outside could not hit."""

import multiprocessing
import os
import signal

from topictree.service.builds.run import build_tree
from topictree.service.jobs import leases
from topictree.service.store.database import Database

COMMITTING = "committing"

# Forking from a process that has done the imports saves seconds for each builder.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["topictree.service.builds.run", "topictree.service.jobs.leases"])


def kill_a_builder(database, stage, *, after=0):
    """Run the queued job as a worker would, and have it killed once `after` items of the stage are
    done. At `COMMITTING`, everything is written and nothing committed. The lease is left expired.
    """
    process = _context.Process(target=_build, args=(database.url, stage, after))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL, f"The build never came to {stage!r}."


def _build(url, fatal_stage, after):
    def progress(stage, done=0, total=0):
        if stage == fatal_stage and done >= after:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_publish(*published):
        leases.succeed(lease, *published)
        progress(COMMITTING)

    database = Database(url)
    lease = leases.claim_job(database, seconds=0)
    build_tree(database, "default", progress=progress, on_publish=on_publish)
