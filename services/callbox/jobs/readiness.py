"""Readiness checks: the database and the broker are reachable, and each queue has a worker."""

from datetime import timedelta
from typing import get_args

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from callbox.jobs.notifier import is_broker_reachable
from callbox.jobs.tables import Job, QueueName, WorkerHeartbeat
from callbox.storage.backend import Backend
from callbox.storage.database import build_upsert
from callbox.storage.schema import get_utc_now

# Long enough for the scheduler to have requested two heartbeats.
_HEARTBEAT_TIMEOUT = timedelta(seconds=90)


def record_worker_heartbeat(session: Session, queue: QueueName) -> None:
    insert = build_upsert(session, WorkerHeartbeat).values(queue=queue, seen_at=get_utc_now())
    session.execute(insert.on_conflict_do_update(index_elements=["queue"], set_={"seen_at": get_utc_now()}))


def list_unserved_queues(session: Session, *, within: timedelta = _HEARTBEAT_TIMEOUT) -> list[QueueName]:
    """Return the queues with no worker heartbeat `within` that period and no running job."""
    with_heartbeat = select(WorkerHeartbeat.queue).where(WorkerHeartbeat.seen_at > get_utc_now() - within)
    busy = select(Job.queue).where(Job.status == "running", Job.lease_until > get_utc_now())
    served = set(session.scalars(with_heartbeat.union(busy)))
    return [queue for queue in get_args(QueueName) if queue not in served]


def check_readiness(backend: Backend) -> dict[str, bool]:
    try:
        with backend.read() as session:
            is_database_up, unserved = True, list_unserved_queues(session)
    except SQLAlchemyError:
        is_database_up, unserved = False, list(get_args(QueueName))
    workers = {f"{queue}_worker": queue not in unserved for queue in get_args(QueueName)}
    return {"database": is_database_up, "broker": is_broker_reachable(backend.settings.broker), **workers}
