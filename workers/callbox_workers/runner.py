"""Run claimed jobs."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pkgutil import resolve_name

from sqlalchemy.exc import SQLAlchemyError

from callbox.features.recordings.processing import EMBED
from callbox.jobs.leases import MAX_ATTEMPTS, JobContext, JobError, LeaseLostError, claim_job
from callbox.jobs.queue import Priority
from callbox.jobs.registry import FAILURE_HANDLERS, JOB_HANDLERS
from callbox.jobs.tables import Job, QueueName
from callbox.jobs.transient_errors import describe_transient_error
from callbox.storage.backend import Backend

# A job that reports no progress for this long counts as hung.
_STALL_TIMEOUT_S = 1800
_RETRY_DELAY_S = 2
# Long enough for an operator to free a disk that filled up before a weekend.
_MAX_TRANSIENT_ERROR_S = 3 * 86_400
# Recordings are embedded concurrently, so that the cores are busy while one is decoded or its rows are written.
_MAX_THREADS = 3
_POLL_INTERVAL_S = 0.2

logger = logging.getLogger(__name__)


def run_due_jobs(backend: Backend, queue: QueueName, *, timeout_s: float) -> int:
    """Run due jobs by priority until none is left or `timeout_s` has passed. Return the number of jobs run."""
    deadline = time.monotonic() + timeout_s
    cores = backend.settings.embed_threads
    thread_count = _MAX_THREADS if queue == "learn" and cores > 1 else min(cores, _MAX_THREADS)
    running: dict[Future[None], Job] = {}
    job_count = 0
    with ThreadPoolExecutor(thread_count, thread_name_prefix="job") as executor:
        while True:
            running_jobs = list(running.values())
            can_claim = time.monotonic() < deadline or _has_background_learning(running_jobs)
            has_free_thread = can_claim and len(running_jobs) < thread_count
            only_if = partial(_can_run_concurrently, running_jobs) if running_jobs else None
            if has_free_thread and (context := claim_job(backend, queue, only_if=only_if)):
                if job_count == 0:
                    # Notify another worker now, or this one after its timeout.
                    backend.notifier.notify_workers([queue])
                job_count += 1
                # A retried job runs alone, so a job that crashes the worker costs the others only one attempt.
                is_concurrent = context.job.name == EMBED.name or _has_background_learning([context.job])
                if thread_count > 1 and context.job.attempts == 1 and is_concurrent:
                    running[executor.submit(_run_job, context)] = context.job
                else:
                    _run_job(context)
            elif running:
                for future in wait(running, _POLL_INTERVAL_S if has_free_thread else None, FIRST_COMPLETED).done:
                    del running[future]
                    future.result()
            else:
                return job_count


def _can_run_concurrently(running: list[Job], job: Job) -> bool:
    """Embedding jobs run concurrently, and a learning job runs beside lower-priority ones of other features."""
    if job.attempts or not _has_background_learning(running):
        return not job.attempts and job.name == EMBED.name
    feature = job.name.partition(".")[0]
    return all(job.priority < other.priority and not other.name.startswith(f"{feature}.") for other in running)


def _has_background_learning(jobs: list[Job]) -> bool:
    return any(job.queue == "learn" and job.priority > Priority.INTERACTIVE for job in jobs)


def _run_job(context: JobContext) -> None:
    job, started_at = context.job, time.monotonic()
    with suppress(LeaseLostError), _run_heartbeat(context):
        _execute_job(context)
    seconds = round(time.monotonic() - started_at, 3)
    logger.info("Job %s (%s) ran for %s s", job.id, job.name, seconds, extra=_build_log_fields(job, seconds=seconds))


def _build_log_fields(job: Job, **fields: object) -> dict[str, object]:
    return {
        "fields": {"job_id": job.id, "job": job.name, "project_id": job.project_id, "attempt": job.attempts} | fields
    }


def _execute_job(context: JobContext) -> None:
    job = context.job
    if job.attempts > MAX_ATTEMPTS:
        _fail_job(context, f"The worker crashed or hung on this {MAX_ATTEMPTS} times.")
        return
    try:
        resolve_name(JOB_HANDLERS[job.name])(context, **job.args)
    except LeaseLostError:
        raise
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the job must end or be tried again
        _handle_error(context, error)
    else:
        with context.backend.write() as session:
            context.finish(session)


def _handle_error(context: JobContext, error: Exception) -> None:
    job, reason = context.job, describe_transient_error(error)
    if reason and context.transient_error_duration_s < _MAX_TRANSIENT_ERROR_S:
        logger.warning("Job %s (%s) waits: %s", job.id, job.name, reason, extra=_build_log_fields(job, problem=reason))
        with context.backend.write() as session:
            context.retry_with_backoff(session, reason)
    elif reason or isinstance(error, JobError):
        _fail_job(context, reason or str(error))
    else:
        logger.error(
            "Job %s (%s) failed on attempt %s",
            job.id,
            job.name,
            job.attempts,
            exc_info=error,
            extra=_build_log_fields(job),
        )
        if job.attempts >= MAX_ATTEMPTS:
            _fail_job(context, _describe_error(error))
        else:
            with context.backend.write() as session:
                context.retry(session, delay_s=_RETRY_DELAY_S * job.attempts**2)


def _fail_job(context: JobContext, error_message: str) -> None:
    job = context.job
    logger.info(
        "Job %s (%s) failed: %s", job.id, job.name, error_message, extra=_build_log_fields(job, problem=error_message)
    )
    with context.backend.write() as session:
        context.finish(session, problem=error_message)
        if handler_path := FAILURE_HANDLERS.get(job.name):
            resolve_name(handler_path)(session, error_message, **job.args)


def _describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"The server could not read or write a file: {error.strerror}."
    return f"An unexpected error stopped this ({type(error).__name__}). The server's log has the details."


@contextmanager
def _run_heartbeat(context: JobContext) -> Iterator[None]:
    stop = threading.Event()
    threading.Thread(target=_renew_lease_until, args=(context, stop), name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _renew_lease_until(context: JobContext, stop: threading.Event) -> None:
    interval_s = context.backend.settings.job_lease_s / 4
    stalled_s, last_reported_at = 0.0, context.reported_at
    while not stop.wait(interval_s):
        # Counted in heartbeats, because on Windows the monotonic clock runs on while the machine is suspended.
        stalled_s = stalled_s + interval_s if context.reported_at == last_reported_at else 0
        last_reported_at = context.reported_at
        if stalled_s > _STALL_TIMEOUT_S:
            logger.error("Job %s (%s) hangs, so this worker ends and is replaced", context.job.id, context.job.name)
            os._exit(1)
        try:
            context.renew_lease()
        except LeaseLostError:
            return
        except SQLAlchemyError as error:
            logger.warning("Could not renew the lease of job %s: %s", context.job.id, error)
