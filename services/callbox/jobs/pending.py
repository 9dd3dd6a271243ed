"""Signal that a result needs a job first, and schedule that job once."""

from typing import Any

from callbox.jobs import queue
from callbox.jobs.tables import Job
from callbox.storage.backend import Backend


class PendingError(Exception):
    """The result is unavailable until a job of `kind` has run with `arguments`."""

    def __init__(self, kind: queue.JobKind, project_id: int, **arguments: Any) -> None:
        self.kind, self.project_id, self.arguments = kind, project_id, arguments


def ensure_job_scheduled(backend: Backend, kind: queue.JobKind, project_id: int, **arguments: Any) -> Job:
    """Return the queued or running job with these arguments, scheduling one if there is none."""
    with backend.write() as session:
        job = queue.get_latest_job(session, kind, project_id=project_id, **arguments)
        if job and job.status in ("queued", "running"):
            return job
        return queue.schedule_job(session, kind, project_id=project_id, **arguments)
