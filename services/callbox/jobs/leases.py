"""Job leases: claim a job, report progress, write results under its lease, and release it."""

import math
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select, update
from sqlalchemy.orm import Session

from callbox.jobs.tables import Job, QueueName
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

MAX_ATTEMPTS = 3
_REPORT_INTERVAL_S = 0.25
_MAX_BACKOFF_S = 600

# Built once: for a short recording, building these statements costs more than executing them.
_SAME_KEY_JOB = Job.__table__.alias()
IS_DUE = (
    (Job.status == "queued")
    & (Job.run_after <= bindparam("now", callable_=get_utc_now, type_=Job.run_after.type))
    & ~select(_SAME_KEY_JOB.c.id).where(_SAME_KEY_JOB.c.key == Job.key, _SAME_KEY_JOB.c.status == "running").exists()
)
_NEXT_JOB_QUERY = (
    select(Job)
    .where(Job.queue == bindparam("queue"), IS_DUE)
    .order_by(Job.priority, Job.id)
    .limit(1)
    .with_for_update(skip_locked=True, of=Job)
)
_UPDATE_IF_LEASED = (
    update(Job).where(Job.id == bindparam("job_id"), Job.lease == bindparam("held_lease")).returning(Job.id)
)


class JobError(Exception):
    """A permanent failure that is not retried. The message is shown to the user."""


class LeaseLostError(Exception):
    """The job was cancelled or claimed by another worker."""


class JobContext:
    """One attempt at a job, passed to the job's function."""

    def __init__(self, backend: Backend, job: Job) -> None:
        self.backend = backend
        self.job = job
        self.state = dict(job.state)
        self._transient_error_since: float = self.state.pop("outage", {}).get("since", math.inf)
        self.reported_at = time.monotonic()
        self._continuation: dict[str, Any] | None = None
        self._progress = job.progress

    @property
    def project_id(self) -> int:
        if self.job.project_id is None:
            raise JobError("This job belongs to no project.")
        return self.job.project_id

    @property
    def transient_error_duration_s(self) -> float:
        """For how long transient errors have blocked this job."""
        return max(time.time() - self._transient_error_since, 0)

    def report_progress(self, progress: float, **state: Any) -> None:
        """Record `progress` and `state`, throttled for inner loops. Raise `LeaseLostError` if the job is cancelled."""
        self._progress = progress
        self.state |= state
        if time.monotonic() - self.reported_at >= _REPORT_INTERVAL_S:
            with self.write():
                pass

    def schedule_continuation(self, *, priority: int | None = None, **state: Any) -> None:
        """Requeue the job when its function returns, so that higher-priority jobs can run between its chunks."""
        self.state |= state
        self._continuation = {"priority": int(priority or self.job.priority), "state": self.state}

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Run a transaction that commits only while this attempt holds the lease."""
        with self.backend.write() as session:
            self._update_leased_job(session, progress=self._progress, state=self.state)
            yield session
        self.reported_at = time.monotonic()

    def renew_lease(self) -> None:
        """Extend the lease, also for the batched jobs that share it."""
        with self.backend.write() as session:
            self._update_leased_job(session)
            statement = update(Job).where(Job.status == "running", Job.lease == self.job.lease)
            session.execute(statement.values(lease_until=_compute_lease_expiry(self.backend)))

    def finish(self, session: Session, *, problem: str | None = None) -> None:
        if problem is None and self._continuation:
            self._update_leased_job(session, status="queued", lease=None, worker=None, attempts=0, **self._continuation)
        elif problem is None:
            self._update_leased_job(
                session, status="done", lease=None, progress=1.0, state=self.state, finished_at=get_utc_now()
            )
        else:
            self._update_leased_job(session, status="failed", lease=None, problem=problem, finished_at=get_utc_now())

    def retry(self, session: Session, *, delay_s: float) -> None:
        self._update_leased_job(
            session, status="queued", lease=None, worker=None, run_after=get_utc_now() + timedelta(seconds=delay_s)
        )

    def retry_with_backoff(self, session: Session, reason: str) -> None:
        """Requeue the job without counting the attempt, with a delay that grows while the transient error lasts."""
        state = self.state | {"outage": {"reason": reason, "since": min(self._transient_error_since, time.time())}}
        self._update_leased_job(session, attempts=self.job.attempts - 1, state=state)
        self.retry(session, delay_s=min(1 + self.transient_error_duration_s / 4, _MAX_BACKOFF_S))

    def _update_leased_job(self, session: Session, **values: Any) -> None:
        parameters = {
            "job_id": self.job.id,
            "held_lease": self.job.lease,
            "lease_until": _compute_lease_expiry(self.backend),
        }
        if session.connection().scalar(_UPDATE_IF_LEASED, parameters | values) is None:
            raise LeaseLostError


def claim_job(backend: Backend, queue: QueueName, *, only_if: Callable[[Job], bool] | None = None) -> JobContext | None:
    """Claim the highest-priority due job in `queue`. If `only_if` rejects that job, claim none."""
    with backend.write() as session:
        job = session.scalar(_NEXT_JOB_QUERY, {"queue": queue})
        if job is None or (only_if and not only_if(job)):
            return None
        is_continuation = job.started_at is not None and job.worker is None and job.attempts == 0
        job.status = "running"
        job.waiting_key = None
        job.attempts += 1
        job.worker = backend.settings.worker_name
        job.lease = secrets.token_hex(8)
        job.lease_until = _compute_lease_expiry(backend)
        # The training backoff is proportional to the last duration, which must not include server downtime.
        if not is_continuation:
            job.started_at = get_utc_now()
    return JobContext(backend, job)


def release_jobs(session: Session, *conditions: ColumnElement[bool], refund_attempt: bool = False) -> None:
    """Requeue the running jobs matching `conditions`. `refund_attempt` is for a stop that the job did not cause."""
    attempts = Job.attempts - 1 if refund_attempt else Job.attempts
    statement = update(Job).where(Job.status == "running", *conditions)
    session.execute(statement.values(status="queued", lease=None, attempts=attempts))


def _compute_lease_expiry(backend: Backend) -> datetime:
    return get_utc_now() + timedelta(seconds=backend.settings.job_lease_s)
