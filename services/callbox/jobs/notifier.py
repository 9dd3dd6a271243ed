"""Notify workers through Celery. A message carries no job, so a lost or duplicated one is harmless."""

import logging
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from callbox.jobs.tables import QueueName

if TYPE_CHECKING:
    from celery import Celery

NOTIFY_TASK = "callbox.work"
_NOTIFICATION_TTL_S = 600
# A notified worker runs all due jobs, so a burst of uploads needs few messages.
_EMBED_DEBOUNCE_S = 0.5

logger = logging.getLogger(__name__)


def create_celery_app(broker_url: str) -> "Celery":
    from celery import Celery

    app = Celery("callbox", broker=broker_url, set_as_current=False)
    app.conf.update(task_ignore_result=True, task_publish_retry=False, accept_content=["json"])
    return app


def is_broker_reachable(broker_url: str) -> bool:
    from kombu.exceptions import OperationalError

    timeout_options = {"socket_timeout": 2, "socket_connect_timeout": 2} if broker_url.startswith("redis") else {}
    try:
        with create_celery_app(broker_url) as app, app.connection(transport_options=timeout_options) as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True


class WorkerNotifier:
    """Sends from a background thread, so that no request waits for a slow or unreachable broker."""

    def __init__(self, broker_url: str) -> None:
        self._broker_url = broker_url
        self._pending_queues: set[QueueName] = set()
        self._condition = threading.Condition()
        self._thread: threading.Thread | None = None
        self._closed = False
        self._embed_after = 0.0

    def notify_workers(self, queues: Iterable[QueueName]) -> None:
        with self._condition:
            self._pending_queues.update(queues)
            if self._pending_queues and self._thread is None:
                self._thread = threading.Thread(target=self._send_notifications, name="notifier", daemon=True)
                self._thread.start()
            self._condition.notify()

    def close(self) -> None:
        with self._condition:
            self._closed = True
            self._condition.notify()
        if self._thread:
            self._thread.join(timeout=2)

    def _send_notifications(self) -> None:
        with create_celery_app(self._broker_url) as app:
            while queues := self._wait_for_due_queues():
                for queue in queues:
                    try:
                        app.send_task(NOTIFY_TASK, args=[queue], queue=queue, expires=_NOTIFICATION_TTL_S)
                    except Exception as error:  # noqa: BLE001 - each transport raises its own; the scheduler resends
                        logger.warning("Could not notify the %s workers: %s", queue, error)

    def _wait_for_due_queues(self) -> set[QueueName]:
        with self._condition:
            while not self._closed and not self._get_due_queues():
                self._condition.wait(self._embed_after - time.monotonic() if self._pending_queues else None)
            queues = set(self._pending_queues) if self._closed else self._get_due_queues()
            self._pending_queues -= queues
            if "embed" in queues:
                self._embed_after = time.monotonic() + _EMBED_DEBOUNCE_S
            return queues

    def _get_due_queues(self) -> set[QueueName]:
        return {queue for queue in self._pending_queues if queue != "embed" or time.monotonic() >= self._embed_after}


def get_queues_to_notify(session: Session) -> set[QueueName]:
    queues: set[QueueName] = session.info.setdefault("queues_to_notify", set())
    return queues
