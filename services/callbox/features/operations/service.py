"""List, cancel and retry jobs: a project's for its owners, and the whole server's for administrators."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.errors import ConflictError, ForbiddenError
from callbox.features.operations.schemas import JobSummary
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.birdnet.service import INSTALL
from callbox.features.projects.tables import Member, Project
from callbox.features.recordings.processing import EMBED
from callbox.features.recordings.tables import Recording
from callbox.jobs import queue
from callbox.jobs.notifier import get_queues_to_notify
from callbox.jobs.tables import Job, JobStatus
from callbox.storage.schema import get_utc_now

_REDACTED_ERROR = "Only the project's members can see the reason."
_TITLES = {
    "annotations.refresh_summaries": "Keep the counts up to date",
    "annotations.summarise": "Count the annotations",
    "detections.detect": "Run a detector",
    "detections.export": "Export a detector",
    "detections.search": "Search for similar sounds",
    "maps.place": "Draw a map",
    "maps.pretrain": "Prepare the map",
    "maps.propose": "Propose boxes",
    "maps.refresh": "Update the map",
    "maps.train": "Fine-tune the map",
    "operations.clean_up": "Clean up",
    "projects.install_birdnet": "Install BirdNET",
    "queue.assess": "Assess the classifier",
    "queue.replay": "Replay the labelling",
    "queue.train": "Train the classifier",
    "recordings.embed": "Embed a recording",
    "recordings.resume_embedding": "Resume embedding",
    "recordings.scan": "Scan a folder",
    "recordings.summarise": "Draw a long recording's overview",
    "teams.freeze": "Freeze a version",
    "teams.screen_voices": "Screen for voices",
}


def list_jobs(
    session: Session, *, actor: Actor, project_id: int | None, status: JobStatus | None, paging: Paging
) -> list[JobSummary]:
    """List the jobs of `project_id`, or all jobs if it is None, newest first."""
    query = select(Job).order_by(Job.id.desc()).limit(paging.limit + 1)
    if project_id is not None:
        get_project(session, actor=actor, project_id=project_id, role="owner")
        query = query.where(Job.project_id == project_id)
    elif not actor.is_admin:
        raise ForbiddenError("Only an administrator can see the whole server's jobs.", code="admin-required")
    if status:
        query = query.where(Job.status == status)
    if paging.after_id:
        query = query.where(Job.id < paging.after_id)
    return _summarize_jobs(session, actor, session.scalars(query).all())


def get_job(session: Session, *, actor: Actor, job_id: int) -> Job:
    """Return a job of one of `actor`'s projects, or a BirdNET installation, which every user may see."""
    job = session.get(Job, job_id)
    return job if job and job.name == INSTALL.name else get_row(session, Job, job_id, actor=actor, role="viewer")[0]


def cancel_job(session: Session, *, actor: Actor, job_id: int) -> JobSummary:
    """Cancel `job_id` and any queued job with the same key. Results that were already stored remain."""
    job = _lock_manageable_job(session, actor, job_id)
    if job.status not in ("queued", "running"):
        raise ConflictError(f"Job {job_id} has ended already.", code="job-ended")
    queue.cancel_jobs(session, Job.key == job.key)
    if job.name == EMBED.name:
        statement = update(Recording).where(Recording.id == job.args["recording_id"], Recording.status == "processing")
        session.execute(statement.values(status="failed", problem=queue.CANCELLED))
    session.refresh(job)
    return _summarize_jobs(session, actor, [job])[0]


def retry_job(session: Session, *, actor: Actor, job_id: int) -> JobSummary:
    """Requeue a failed or cancelled job."""
    job = _lock_manageable_job(session, actor, job_id)
    if job.status != "failed":
        raise ConflictError(f"Job {job_id} is {job.status}. Only a failed job can be retried.", code="job-not-failed")
    if newer_id := session.scalar(select(Job.id).where(Job.key == job.key, Job.id > job.id).order_by(Job.id.desc())):
        raise ConflictError(f"The same work was asked for again, as job {newer_id}.", code="job-superseded")
    if job.name == EMBED.name:
        if (recording := session.get(Recording, job.args["recording_id"])) is None:
            raise ConflictError("This job's recording has been removed.", code="recording-removed")
        if recording.status == "failed":
            recording.status, recording.problem = "processing", None
    job.status, job.attempts, job.problem, job.finished_at, job.run_after = "queued", 0, None, None, get_utc_now()
    get_queues_to_notify(session).add(job.queue)
    return _summarize_jobs(session, actor, [job])[0]


def _lock_manageable_job(session: Session, actor: Actor, job_id: int) -> Job:
    job = session.get(Job, job_id) if actor.is_admin else None
    job = job or get_row(session, Job, job_id, actor=actor, role="owner")[0]
    session.refresh(job, with_for_update=True)
    return job


def _summarize_jobs(session: Session, actor: Actor, listed_jobs: Sequence[Job]) -> list[JobSummary]:
    """Omit the project and recording names of the projects that `actor` is not a member of."""
    project_query = select(Project.id, Project.name).join(Member).where(Member.user_id == actor.id)
    projects = dict(session.execute(project_query).all())
    recording_ids = {job.id: job.args.get("recording_id", 0) for job in listed_jobs if job.project_id in projects}
    recording_query = select(Recording.id, Recording.name).where(Recording.id.in_(set(recording_ids.values())))
    recordings = dict(session.execute(recording_query).all())
    return [
        JobSummary(
            id=job.id,
            name=job.name,
            title=_TITLES.get(job.name, job.name),
            project_id=job.project_id,
            project=projects.get(job.project_id or 0),
            recording=recordings.get(recording_ids.get(job.id, 0)),
            status=job.status,
            progress=job.progress,
            attempts=job.attempts,
            problem=_get_visible_error(job, is_private=job.project_id not in (None, *projects)),
            created_at=job.created_at,
            finished_at=job.finished_at,
        )
        for job in listed_jobs
    ]


def _get_visible_error(job: Job, *, is_private: bool) -> str | None:
    if job.status == "queued" and (transient_error := job.state.get("outage")):
        return f"{transient_error['reason']} This goes on by itself once that is mended."
    return _REDACTED_ERROR if job.problem and is_private else job.problem
