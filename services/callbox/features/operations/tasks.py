"""The daily clean-up job."""

from datetime import timedelta

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session, aliased

from callbox.features.operations.model_retention import prune_model_versions
from callbox.features.projects.tables import Project
from callbox.jobs.leases import JobContext
from callbox.jobs.tables import Job
from callbox.storage.blob_gc import remove_unused_blobs
from callbox.storage.idempotency import delete_expired_requests
from callbox.storage.schema import get_utc_now

_JOB_RETENTION = timedelta(days=30)


def clean_up(context: JobContext) -> None:
    """Delete old jobs and model versions, then the unreferenced blobs."""
    with context.write() as session:
        _delete_old_jobs(session)
        delete_expired_requests(session)
        project_ids = session.scalars(select(Project.id)).all()
    for project_id in project_ids:
        with context.write() as session:
            if project := session.get(Project, project_id):
                prune_model_versions(session, project)
    context.report_progress(1, freed_bytes=remove_unused_blobs(context.backend))


def _delete_old_jobs(session: Session) -> None:
    """Delete superseded failures with the job that succeeded, or they would become the latest job of their key."""
    cutoff, later = get_utc_now() - _JOB_RETENTION, aliased(Job)
    is_superseded = exists().where(
        later.key == Job.key, later.id > Job.id, later.status == "done", later.finished_at < cutoff
    )
    session.execute(delete(Job).where(Job.status == "failed", is_superseded))
    session.execute(delete(Job).where(Job.status == "done", Job.finished_at < cutoff))
