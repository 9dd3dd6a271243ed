"""Jobs that compute and refresh stored aggregates."""

from dataclasses import replace
from pkgutil import resolve_name

from sqlalchemy import select

from callbox.features.aggregates.base import COMPUTE_AGGREGATE, Aggregate
from callbox.features.aggregates.tables import StoredAggregate
from callbox.features.projects.tables import Project
from callbox.jobs.leases import JobContext
from callbox.jobs.queue import Priority, schedule_jobs
from callbox.jobs.registry import AGGREGATE_CLASSES

CHUNK_TIME_LIMIT_S = 10


def compute_aggregate(context: JobContext, *, name: str, **arguments: int) -> None:
    with context.backend.read() as session:
        aggregate: Aggregate = resolve_name(AGGREGATE_CLASSES[name])(
            session, session.get_one(Project, context.project_id), **arguments
        )
        stored, is_complete = aggregate.compute_chunk(
            time_limit_s=CHUNK_TIME_LIMIT_S, on_progress=context.report_progress
        )
    with context.write() as session:
        session.merge(stored)
    if not is_complete:
        context.schedule_continuation()


def refresh_aggregates(context: JobContext) -> None:
    """Schedule a refresh of the project-wide stored aggregates. Per-label ones are refreshed on request."""
    with context.write() as session:
        stored = session.scalars(select(StoredAggregate.arguments).filter_by(project_id=context.project_id))
        job_arguments = [arguments for arguments in stored if "label_id" not in arguments]
        schedule_jobs(
            session,
            replace(COMPUTE_AGGREGATE, priority=Priority.BACKGROUND),
            project_id=context.project_id,
            args=job_arguments,
        )
