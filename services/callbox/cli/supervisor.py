"""Laptop mode's workers: one child process per queue, replaced when it exits or its lease expires."""

import logging
import os
import secrets
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import get_args

import psutil
from filelock import FileLock, Timeout
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from callbox.errors import ConflictError
from callbox.jobs.lease_monitor import LeaseMonitor
from callbox.jobs.leases import release_jobs
from callbox.jobs.notifier import create_celery_app
from callbox.jobs.tables import Job, QueueName
from callbox.storage.backend import Backend

_POLL_INTERVAL_S = 0.5
_PRUNE_INTERVAL_S = 3600

logger = logging.getLogger(__name__)


class WorkerProcess:
    """A worker, identified by name: on Windows, `sys.executable` is a launcher whose child has another PID."""

    def __init__(self, queue: QueueName) -> None:
        self.name = f"{queue}-{secrets.token_hex(8)}"
        # -P prevents importing a user's `random.py` or `callbox/` from the working directory.
        command = [sys.executable, "-P", "-m", "callbox", "worker", f"--queue={queue}", f"--parent={os.getpid()}"]
        # A separate process group keeps Ctrl-C from reaching the child before its parent. In a separate session, Linux
        # would give it as much CPU time as the web process, whatever its niceness.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"CALLBOX_WORKER_NAME": self.name},
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        """Kill the process and its descendants."""
        if not self.has_exited():
            with suppress(psutil.NoSuchProcess):
                for descendant in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        descendant.kill()
            self._process.kill()
        self._process.wait()


@contextmanager
def run_supervised_workers(backend: Backend) -> Iterator[None]:
    data_dir = backend.settings.data_dir
    try:
        server_lock = FileLock(data_dir / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise ConflictError(
            f"Callbox is running already on {data_dir}. Stop it, or set CALLBOX_DATA_DIR.",
            code="server-already-running",
        ) from None
    with server_lock:
        _prepare_broker(backend)
        with backend.write() as session:
            release_jobs(session, refund_attempt=True)
        children = {queue: WorkerProcess(queue) for queue in get_args(QueueName)}
        stop = threading.Event()
        watcher = threading.Thread(target=_watch_until, args=(backend, children, stop), name="supervisor", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
            # Jobs are written in transactions and resume at the next start, so there is nothing to wait for.
            for child in children.values():
                child.kill()


def _prepare_broker(backend: Backend) -> None:
    """Create the broker's tables before the children race to. The file is reused: a manual worker may have it open."""
    with create_celery_app(backend.settings.broker) as app, app.connection() as connection:
        for queue in get_args(QueueName):
            connection.default_channel.queue_declare(queue)
    _prune_broker(backend.settings.data_dir)


def _prune_broker(data_dir: Path) -> None:
    """Delete the delivered messages, which kombu never does."""
    with closing(sqlite3.connect(data_dir / "broker.db")) as broker, broker:
        broker.execute("DELETE FROM kombu_message WHERE NOT visible")


def _watch_until(backend: Backend, children: dict[QueueName, WorkerProcess], stop: threading.Event) -> None:
    pruned_at = time.monotonic()
    lease_monitor = LeaseMonitor(backend, poll_interval_s=_POLL_INTERVAL_S)
    while not stop.wait(_POLL_INTERVAL_S):
        try:
            if time.monotonic() - pruned_at > _PRUNE_INTERVAL_S:
                pruned_at = time.monotonic()
                _prune_broker(backend.settings.data_dir)
            expiry_cutoff = lease_monitor.poll_expiry_cutoff()
            for queue, child in children.items():
                if child.has_exited() or _has_expired_lease(backend, child, expiry_cutoff):
                    logger.warning("The %s worker stopped or hung, and is being replaced", queue)
                    child.kill()
                    with backend.write() as session:
                        release_jobs(session, Job.worker == child.name)
                    children[queue] = WorkerProcess(queue)
        except (SQLAlchemyError, sqlite3.Error, OSError, psutil.Error) as error:
            logger.warning("Could not check on the workers: %s", error)


def _has_expired_lease(backend: Backend, child: WorkerProcess, expiry_cutoff: datetime) -> bool:
    """The scheduler may have requeued the job already, but its `worker` and `lease_until` stay until it is claimed."""
    is_expired = (Job.status.in_(["running", "queued"])) & (Job.attempts > 0) & (Job.lease_until < expiry_cutoff)
    with backend.read() as session:
        return session.scalar(select(Job.id).where(is_expired, Job.worker == child.name).limit(1)) is not None
