"""Schedule, look up and cancel background jobs, within the caller's transaction."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, Insert, case, select, update
from sqlalchemy.orm import Session

from callbox.jobs.notifier import get_queues_to_notify
from callbox.jobs.tables import Job, QueueName
from callbox.storage.database import build_upsert
from callbox.storage.schema import get_utc_now

CANCELLED = "Cancelled."

_upserts_by_dialect: dict[str, Insert] = {}


class Priority(IntEnum):
    INTERACTIVE = 10
    NORMAL = 20
    BACKGROUND = 30
    BACKLOG = 40


@dataclass(frozen=True)
class JobKind:
    # A key of `JOB_HANDLERS`.
    name: str
    queue: QueueName
    priority: Priority


def schedule_job(session: Session, kind: JobKind, *, project_id: int | None, delay_s: float = 0, **args: Any) -> Job:
    """Queue a job. If an identical one is waiting, return it, with the earlier `run_after` and higher priority."""
    schedule_jobs(session, kind, project_id=project_id, args=[args], delay_s=delay_s)
    query = select(Job).where(Job.waiting_key == _build_job_key(kind, project_id, args))
    return session.scalars(query.execution_options(populate_existing=True)).one()


def schedule_jobs(
    session: Session, kind: JobKind, *, project_id: int | None, args: Sequence[dict[str, Any]], delay_s: float = 0
) -> None:
    if not args:
        return
    session.flush()
    common_values = {
        "name": kind.name,
        "project_id": project_id,
        "queue": kind.queue,
        "priority": int(kind.priority),
        "run_after": get_utc_now() + timedelta(seconds=delay_s),
    }
    args_by_key = {_build_job_key(kind, project_id, job_args): job_args for job_args in args}
    rows = [common_values | {"args": job_args, "key": key, "waiting_key": key} for key, job_args in args_by_key.items()]
    session.connection().execute(_get_job_upsert(session), rows)
    if not delay_s:
        get_queues_to_notify(session).add(kind.queue)


def get_latest_job(session: Session, kind: JobKind, *, project_id: int | None, **args: Any) -> Job | None:
    return session.scalar(
        select(Job).where(Job.key == _build_job_key(kind, project_id, args)).order_by(Job.id.desc()).limit(1)
    )


def get_last_done_job(session: Session, kind: JobKind, *, project_id: int | None) -> Job | None:
    query = select(Job).where(Job.key == _build_job_key(kind, project_id, {}), Job.status == "done")
    return session.scalar(query.order_by(Job.id.desc()).limit(1))


def is_unfinished() -> ColumnElement[bool]:
    return Job.status.in_(["queued", "running"])


def cancel_jobs(session: Session, *conditions: ColumnElement[bool]) -> None:
    """Cancel the jobs matching `conditions`. A running job loses its lease, so its next write or report fails."""
    values = {
        "status": "failed",
        "problem": CANCELLED,
        "lease": None,
        "waiting_key": None,
        "finished_at": get_utc_now(),
    }
    session.execute(update(Job).where(is_unfinished(), *conditions).values(values))


def _get_job_upsert(session: Session) -> Insert:
    """Return the job upsert, cached per dialect because every upload and every embedded recording executes it."""
    dialect = session.get_bind().dialect.name
    if dialect not in _upserts_by_dialect:
        insert = build_upsert(session, Job)
        # Updating the waiting row locks it, so no worker claims it before this transaction commits.
        minimums = {
            column.key: case((insert.excluded[column.key] < column, insert.excluded[column.key]), else_=column)
            for column in (Job.run_after, Job.priority)
        }
        _upserts_by_dialect[dialect] = insert.on_conflict_do_update(index_elements=[Job.waiting_key], set_=minimums)
    return _upserts_by_dialect[dialect]


def _build_job_key(kind: JobKind, project_id: int | None, args: dict[str, Any]) -> str:
    return f"{kind.name}:{project_id}:{json.dumps(args, sort_keys=True)}"
