"""The web process's scheduler: recover jobs after a worker crash or a lost message, and schedule the clean-up."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import get_args

from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from callbox.jobs.lease_monitor import LeaseMonitor
from callbox.jobs.leases import IS_DUE, release_jobs
from callbox.jobs.queue import JobKind, Priority, get_latest_job, schedule_job
from callbox.jobs.readiness import list_unserved_queues
from callbox.jobs.tables import Job, QueueName
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now
from callbox.storage.statistics import PlannerStatistics

_POLL_INTERVAL_S = 1.0
# Busy workers find queued jobs themselves; this reaches only a worker that started late or missed its message.
_RENOTIFY_INTERVAL_S = 15.0
# An idle worker is notified this often, so that its heartbeat distinguishes it from a dead one.
_HEARTBEAT_INTERVAL = timedelta(seconds=30)
_CLEAN_UP = JobKind("operations.clean_up", "embed", Priority.BACKGROUND)
_CLEAN_UP_INTERVAL = timedelta(days=1)
_CLEAN_UP_CHECK_INTERVAL_S = 600.0

logger = logging.getLogger(__name__)


def recover_jobs(backend: Backend, *, renotify: bool = False, expiry_cutoff: datetime | None = None) -> None:
    """Requeue the jobs whose lease ended before `expiry_cutoff` (default: now), and notify idle queues with work."""
    expired = Job.lease_until < (expiry_cutoff or get_utc_now())
    with backend.read() as session:
        has_expired = _has_job(session, Job.status == "running", expired)
    if has_expired:
        with backend.write() as session:
            release_jobs(session, expired)
    with backend.read() as session:
        if renotify:
            backend.notifier.notify_workers(list_unserved_queues(session, within=_HEARTBEAT_INTERVAL))
        backend.notifier.notify_workers(
            [
                queue
                for queue in get_args(QueueName)
                if _has_job(session, Job.queue == queue, IS_DUE)
                and (renotify or not _has_job(session, Job.queue == queue, Job.status == "running"))
            ]
        )


def schedule_clean_up(backend: Backend) -> None:
    """Schedule the clean-up job, unless one was scheduled within `_CLEAN_UP_INTERVAL`."""
    with backend.write() as session:
        last = get_latest_job(session, _CLEAN_UP, project_id=None)
        if last is None or last.created_at < get_utc_now() - _CLEAN_UP_INTERVAL:
            schedule_job(session, _CLEAN_UP, project_id=None)


@contextmanager
def run_scheduler(backend: Backend) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_poll_until, args=(backend, stop), name="scheduler", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)


def _poll_until(backend: Backend, stop: threading.Event) -> None:
    renotified_at, clean_up_checked_at, statistics = -math.inf, time.monotonic(), PlannerStatistics(backend.database)
    lease_monitor = LeaseMonitor(backend, poll_interval_s=_POLL_INTERVAL_S)
    while not stop.wait(_POLL_INTERVAL_S):
        renotify = time.monotonic() - renotified_at > _RENOTIFY_INTERVAL_S
        if renotify:
            renotified_at = time.monotonic()
        try:
            recover_jobs(backend, renotify=renotify, expiry_cutoff=lease_monitor.poll_expiry_cutoff())
            if renotify:
                statistics.refresh()
            if time.monotonic() - clean_up_checked_at > _CLEAN_UP_CHECK_INTERVAL_S:
                clean_up_checked_at = time.monotonic()
                schedule_clean_up(backend)
        except SQLAlchemyError as error:
            logger.warning("Could not recover lost jobs: %s", error)


def _has_job(session: Session, *conditions: ColumnElement[bool]) -> bool:
    return session.scalar(select(Job.id).where(*conditions).limit(1)) is not None
