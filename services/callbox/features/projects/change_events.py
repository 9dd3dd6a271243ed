"""Notify higher features of changes: increment the project's revision and schedule their jobs by name."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy.orm import Session

from callbox.features.projects.tables import Project
from callbox.jobs.queue import JobKind, Priority, get_last_done_job, schedule_jobs

Change = Literal["facts", "labels", "recordings"]

ANSWERS_PER_ROUND = 20
TRAIN = JobKind("queue.train", "learn", Priority.NORMAL)
REFRESH_MAP = JobKind("maps.refresh", "learn", Priority.BACKGROUND)
REFRESH_AGGREGATES = JobKind("annotations.refresh_summaries", "learn", Priority.BACKGROUND)


@dataclass(frozen=True)
class ChangeSubscriber:
    job: JobKind
    # The job runs once per this many labelling records, and after every other change.
    revision_interval: int
    # Lets one job cover many recordings that become ready together.
    debounce_s: float
    # Lets one job cover a series of edits.
    delay_s: float = 0


SUBSCRIBERS = [
    ChangeSubscriber(TRAIN, revision_interval=ANSWERS_PER_ROUND, debounce_s=5),
    ChangeSubscriber(REFRESH_MAP, revision_interval=1, debounce_s=45, delay_s=45),
    ChangeSubscriber(REFRESH_AGGREGATES, revision_interval=500, debounce_s=60, delay_s=60),
]
# While recordings are added, a subscriber waits this multiple of its last duration, to leave the cores to embedding.
_BACKOFF_FACTOR = 20
# A run's recorded duration includes any time for which the machine was suspended.
_MAX_BACKOFF_S = 3600


def lock_project(session: Session, project: Project) -> None:
    """Lock `project` until the transaction ends. Call it before reading the data that the change depends on."""
    # The strong reference also keeps the row in the session's identity map, which saves reloading it.
    locked: set[Project] = session.info.setdefault("locked", set())
    if session.get_bind().dialect.name == "postgresql" and project not in locked:
        session.flush()
        session.expire_all()
        session.refresh(project, with_for_update={"key_share": True})
    locked.add(project)


def increment_revision(
    session: Session, project: Project, change: Change, *, count: int = 1, immediate: bool = False
) -> None:
    lock_project(session, project)
    old_revision, can_debounce = project.revision, change == "recordings" and not immediate
    if change == "facts":
        project.revision += count
    elif can_debounce:
        # Keep the position within the round, or no round would end while recordings are added.
        project.revision += ANSWERS_PER_ROUND
    else:
        # This change starts a round, so the next one is `ANSWERS_PER_ROUND` answers away.
        project.revision += ANSWERS_PER_ROUND - old_revision % ANSWERS_PER_ROUND
    for subscriber in SUBSCRIBERS:
        if (
            change != "facts"
            or project.revision // subscriber.revision_interval > old_revision // subscriber.revision_interval
        ):
            delay_s = subscriber.delay_s
            if can_debounce:
                backoff_s = min(
                    _BACKOFF_FACTOR * _get_last_duration_s(session, subscriber.job, project), _MAX_BACKOFF_S
                )
                delay_s = max(subscriber.debounce_s, backoff_s)
            schedule_jobs(session, subscriber.job, project_id=project.id, args=[{}], delay_s=delay_s)


def _get_last_duration_s(session: Session, kind: JobKind, project: Project) -> float:
    job = get_last_done_job(session, kind, project_id=project.id)
    return (job.finished_at - job.started_at).total_seconds() if job and job.finished_at and job.started_at else 0
