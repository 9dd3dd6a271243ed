"""Queue recordings for embedding, which takes them from `processing` to `ready` or `failed`."""

from dataclasses import replace

from sqlalchemy import ColumnElement, update
from sqlalchemy.orm import Session

from callbox.features.projects.change_events import increment_revision
from callbox.features.projects.members.service import schedule_speech_screening
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.jobs.queue import JobKind, Priority, schedule_jobs

EMBED = JobKind("recordings.embed", "embed", Priority.NORMAL)
EMBED_BACKLOG = replace(EMBED, priority=Priority.BACKLOG)


def is_readable_but_failed() -> ColumnElement[bool]:
    return (Recording.status == "failed") & Recording.frames.is_not(None)


def is_retriable() -> ColumnElement[bool]:
    """Select the failed recordings with audio, including uploads that failed to decode, as on a full disk."""
    has_sound = Recording.frames.is_not(None) | Recording.sha256.is_not(None)
    return (Recording.status == "failed") & has_sound & ~Recording.missing


def requeue_embedding(session: Session, project: Project, condition: ColumnElement[bool]) -> None:
    waiting = update(Recording).where(Recording.project_id == project.id, condition)
    ids = session.scalars(waiting.values(status="processing", problem=None, ready_at=None).returning(Recording.id))
    schedule_jobs(
        session,
        EMBED_BACKLOG,
        project_id=project.id,
        args=[{"recording_id": recording_id} for recording_id in sorted(ids)],
    )


def restore_relinked_recordings(session: Session, project: Project, condition: ColumnElement[bool]) -> None:
    """Clear the error of the recordings that match `condition`, and requeue the failed ones."""
    requeue_embedding(session, project, condition & (Recording.status == "failed"))
    session.execute(update(Recording).where(condition).values(problem=None))
    schedule_speech_screening(session, project)
    increment_revision(session, project, "recordings")
