"""Respond with 202 while a job computes the result."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi.responses import JSONResponse
from sqlalchemy.orm import Session

from callbox.api.schemas import JobOut
from callbox.errors import ConflictError
from callbox.jobs.pending import PendingError, ensure_job_scheduled
from callbox.jobs.tables import Job
from callbox.storage.backend import Backend

_INLINE_TIMEOUT_S = 3.0
_POLL_INTERVAL_S = 0.02
PENDING_RESPONSES: dict[int | str, dict[str, Any]] = {
    202: {"model": JobOut, "description": "Ask again when this job is done"}
}

Result = TypeVar("Result")


def respond_when_ready(backend: Backend, compute_result: Callable[[], Result]) -> Result | JSONResponse:
    """Return `compute_result()`, waiting up to `_INLINE_TIMEOUT_S` for the jobs it needs; else 202 with the job."""
    deadline = time.monotonic() + _INLINE_TIMEOUT_S
    while True:
        try:
            return compute_result()
        except PendingError as pending:
            job = ensure_job_scheduled(backend, pending.kind, pending.project_id, **pending.arguments)
        while job.status in ("queued", "running"):
            if time.monotonic() > deadline:
                return JSONResponse(JobOut.model_validate(job).model_dump(mode="json"), 202)
            time.sleep(_POLL_INTERVAL_S)
            with backend.read() as session:
                job = session.get_one(Job, job.id)
        if job.problem:
            raise ConflictError(job.problem, code="job-failed")


def read_when_ready(backend: Backend, load_result: Callable[[Session], Result]) -> Result | JSONResponse:
    """Like `respond_when_ready`, with each call of `load_result` in one read transaction."""

    def run_in_transaction() -> Result:
        with backend.read() as session:
            return load_result(session)

    return respond_when_ready(backend, run_in_transaction)
