from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, get_utc_now

JobStatus = Literal["queued", "running", "done", "failed"]
QueueName = Literal["embed", "learn"]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "queue", "priority", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    # A key of `JOB_HANDLERS`.
    name: Mapped[str]
    project_id: Mapped[int | None] = mapped_column(index=True)
    args: Mapped[dict[str, Any]]
    # Jobs with the same key do the same work, so they never run concurrently.
    key: Mapped[str] = mapped_column(index=True)
    # Equal to `key` until the job first starts, so that scheduling the same work before then adds no row.
    waiting_key: Mapped[str | None] = mapped_column(unique=True)
    queue: Mapped[QueueName] = mapped_column(Text)
    # Lower runs first.
    priority: Mapped[int]
    status: Mapped[JobStatus] = mapped_column(Text, default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    # The job's partial results, and where its next chunk starts.
    state: Mapped[dict[str, Any]] = mapped_column(default=dict)
    problem: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    run_after: Mapped[datetime]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class WorkerHeartbeat(Base):
    """When a worker last handled a notification on a queue."""

    __tablename__ = "worker_sightings"

    queue: Mapped[QueueName] = mapped_column(Text, primary_key=True)
    seen_at: Mapped[datetime]
