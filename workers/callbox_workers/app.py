"""The Celery app. Its only task notifies a worker, which then claims jobs from the jobs table."""

import gc
import threading
from functools import cache

from celery.signals import setup_logging
from kombu.transport.sqlalchemy import Transport

from callbox.features.operations.maintenance import start_maintenance
from callbox.features.registry import import_tables
from callbox.jobs.notifier import NOTIFY_TASK, create_celery_app
from callbox.jobs.readiness import record_worker_heartbeat
from callbox.jobs.tables import QueueName
from callbox.logs import configure_logs
from callbox.settings import Settings
from callbox.storage.backend import Backend
from callbox_workers.runner import run_due_jobs

# Far below Redis's visibility timeout, and short enough for a graceful shutdown.
_TASK_DURATION_S = 30

# Imports and exports make millions of small objects, which Python's default of 700 would scan over and over.
gc.set_threshold(50_000)

# As a transport option, kombu would pass this to SQLAlchemy, which rejects it.
Transport.polling_interval = 0.1

app = create_celery_app(Settings().broker)
app.conf.update(
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    # A forked child hangs once its parent has run JAX.
    worker_pool_start_method="spawn",
    # By default a new child is killed unless it starts in four seconds, which on a busy host it never does.
    worker_proc_alive_timeout=120,
    # A job holds its lease in the database, and needs no broker to finish.
    worker_cancel_long_running_tasks_on_connection_loss=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)


@setup_logging.connect  # type: ignore[untyped-decorator]
def _configure_worker_logs(**_: object) -> None:
    configure_logs(Settings())


@cache
def _get_backend() -> Backend:
    import_tables()
    backend = Backend(Settings())
    start_maintenance(backend, stop=threading.Event())
    return backend


@app.task(name=NOTIFY_TASK)  # type: ignore[untyped-decorator]
def process_queue(queue: QueueName) -> None:
    with _get_backend().write() as session:
        record_worker_heartbeat(session, queue)
    run_due_jobs(_get_backend(), queue, timeout_s=_TASK_DURATION_S)
