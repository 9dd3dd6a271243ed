"""Batch the jobs of short recordings, whose transactions would otherwise cost more than embedding them.

Each recording keeps its own job. A batched job that hits an error is released, and is then retried alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from sqlalchemy import select, update

from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.jobs.leases import IS_DUE, JobContext, release_jobs
from callbox.jobs.tables import Job
from callbox.storage.schema import get_utc_now

# Under a second on one core, so that urgent jobs wait little and workers finish a queue together.
_MAX_BATCH_WINDOWS = 64
_MAX_BATCHED_JOBS = 47
# 64 kbit/s, to estimate the duration of a lossy file that is not decoded yet.
_BYTES_PER_S = 8000


@contextmanager
def claim_batched_jobs(
    context: JobContext, project: Project, recording: Recording
) -> Iterator[dict[JobContext, Recording]]:
    """Claim the next queued jobs of short recordings. Jobs that remain in the dictionary on exit are released."""
    claimed = _claim_jobs(
        context, project, window_budget=_MAX_BATCH_WINDOWS - _estimate_window_count(project, recording)
    )
    try:
        yield claimed
    finally:
        if claimed:
            with context.backend.write() as session:
                is_unfinished = (Job.lease == context.job.lease) & Job.id.in_([batched.job.id for batched in claimed])
                # The supervisor would take a queued job with `worker` set as a sign that the worker hung.
                session.execute(update(Job).where(is_unfinished).values(worker=None))
                release_jobs(session, is_unfinished)


def _claim_jobs(context: JobContext, project: Project, *, window_budget: int) -> dict[JobContext, Recording]:
    if context.job.attempts > 1 or window_budget <= 0:
        return {}

    def is_batchable(job: Job) -> bool:
        return (job.name, job.project_id, job.priority, job.attempts) == (
            context.job.name,
            project.id,
            context.job.priority,
            0,
        )

    queued = select(Job).where(Job.queue == context.job.queue, IS_DUE).order_by(Job.priority, Job.id)
    with context.backend.read() as session:
        jobs = takewhile(is_batchable, session.scalars(queued.limit(_MAX_BATCHED_JOBS)).all())
        recording_ids = {job.id: job.args["recording_id"] for job in jobs}
        waiting = select(Recording).where(Recording.id.in_(recording_ids.values()), Recording.status == "processing")
        recordings = {recording.id: recording for recording in session.scalars(waiting)}
    chosen = {}
    for job_id, recording_id in recording_ids.items():
        if (
            recording_id not in recordings
            or (window_budget := window_budget - _estimate_window_count(project, recordings[recording_id])) < 0
        ):
            break
        chosen[job_id] = recordings[recording_id]
    if not chosen:
        return {}
    # Lock only these rows: a worker that found every queued job locked would treat the queue as empty.
    unlocked = (
        select(Job.id).where(Job.id.in_(chosen), IS_DUE, Job.attempts == 0).with_for_update(skip_locked=True, of=Job)
    )
    lease_columns = {"worker": context.job.worker, "lease": context.job.lease, "lease_until": context.job.lease_until}
    started = update(Job).values(
        status="running", waiting_key=None, attempts=1, started_at=get_utc_now(), **lease_columns
    )
    with context.write() as session:
        claimed = session.scalars(started.where(Job.id.in_(session.scalars(unlocked).all())).returning(Job))
        return {JobContext(context.backend, job): chosen[job.id] for job in claimed}


def _estimate_window_count(project: Project, recording: Recording) -> int:
    return project.grid.count_windows(recording.duration_s or recording.size / _BYTES_PER_S)
