import os
import sys
import threading
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from callbox.cli.local import check_worker_blob_store, exit_with_error, load_settings


class Queue(StrEnum):
    embed = "embed"
    learn = "learn"


# On shared cores, the web process has priority over retraining, and retraining over bulk jobs.
_NICENESS = {Queue.learn: 10, Queue.embed: 15}


def run_worker(
    queue: Annotated[Queue | None, typer.Option(help="Bulk work or short work. Default: both.")] = None,
    alive_file: Annotated[Path | None, typer.Option(help="A file to touch while the worker is connected.")] = None,
    parent: Annotated[int | None, typer.Option(hidden=True, help="End when this process has ended.")] = None,
) -> None:
    """Run a Celery worker."""
    import importlib
    import warnings

    from callbox.storage.database import UnsupportedDatabaseError, check_sqlite_version

    # Report an invalid setting here, before Celery fails on it.
    try:
        check_sqlite_version(load_settings().database)
    except UnsupportedDatabaseError as error:
        exit_with_error(str(error))
    if not parent:
        check_worker_blob_store()
    if parent:
        threading.Thread(target=_wait_for_parent_exit, args=(parent,), daemon=True).start()
        # The warning recommends an option that `serve` does not have.
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
    _set_low_priority(queue or Queue.learn)
    queues = [queue.value] if queue else [member.value for member in Queue]
    app = importlib.import_module("callbox_workers.app").app
    if alive_file:
        importlib.import_module("callbox_workers.healthcheck").install_healthcheck(app, alive_file)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={','.join(queues)}",
            f"--hostname={'+'.join(queues)}-{os.getpid()}@%h",
            "--loglevel=WARNING",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
            f"--pool={_choose_pool(is_supervised=bool(parent))}",
            f"--concurrency={len(queues)}",
        ]
    )


def _choose_pool(*, is_supervised: bool) -> str:
    """`serve` replaces its own children. Elsewhere the prefork pool does, but Celery does not support it on Windows."""
    if is_supervised:
        return "solo"
    return "threads" if sys.platform == "win32" else "prefork"


def _set_low_priority(queue: Queue) -> None:
    import psutil

    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.IDLE_PRIORITY_CLASS if queue == Queue.embed else psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        # Only root may reduce the niceness that a process inherited.
        process.nice(max(process.nice(), _NICENESS[queue]))


def _wait_for_parent_exit(parent: int) -> None:
    import psutil

    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(0)
