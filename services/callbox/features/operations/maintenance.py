"""Hourly maintenance in every web and worker process. A job would reach only one host's caches."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import SQLAlchemyError

from callbox.features.speech.moderation import resume_screening
from callbox.features.trash.cache_purge import purge_orphaned_caches
from callbox.storage.backend import Backend

_INTERVAL_S = 3600
_RETRY_DELAY_S = 60
_JOIN_TIMEOUT_S = 5

logger = logging.getLogger(__name__)


def start_maintenance(backend: Backend, stop: threading.Event, *, initial_delay_s: float = 0) -> threading.Thread:
    """Start a daemon thread that runs the maintenance until `stop` is set."""
    thread = threading.Thread(target=_run_until, args=(backend, stop, initial_delay_s), name="maintenance", daemon=True)
    thread.start()
    return thread


@contextmanager
def run_maintenance(backend: Backend, *, initial_delay_s: float) -> Iterator[None]:
    stop = threading.Event()
    thread = start_maintenance(backend, stop, initial_delay_s=initial_delay_s)
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=_JOIN_TIMEOUT_S)


def _run_until(backend: Backend, stop: threading.Event, delay_s: float) -> None:
    while not stop.wait(delay_s):
        try:
            resume_screening(backend)
            purge_orphaned_caches(backend)
            delay_s = _INTERVAL_S
        except (SQLAlchemyError, OSError) as error:
            logger.warning("Maintenance failed and is retried in %s s: %s", _RETRY_DELAY_S, error)
            delay_s = _RETRY_DELAY_S
