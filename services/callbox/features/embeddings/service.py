"""Re-embed a project's recordings, and report embedding progress."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.projects.access import get_project
from callbox.features.projects.birdnet import service as birdnet_service
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.processing import is_retriable, requeue_embedding
from callbox.features.recordings.tables import Recording
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.windows import WindowGrid
from callbox.storage.schema import get_utc_now

_THROUGHPUT_PERIOD = timedelta(minutes=5)


@dataclass(frozen=True)
class EmbeddingProgress:
    processing: int
    ready: int
    failed: int
    # A missing recording is in none of the other counts.
    missing: int
    ready_s: float
    # None until two recently embedded recordings give a throughput.
    left_s: float | None


def reembed_project(
    session: Session, *, actor: Actor, project_id: int, embedder: EmbedderName, grid: WindowGrid | None = None
) -> Project:
    """Set the project's `embedder` and `grid`, and re-embed. Annotations and reviews, in seconds, are unaffected."""
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    lock_project(session, project)
    previous_space, grid = project.space, grid or project.grid
    project.embedder = embedder
    project.window_s, project.hop_s, project.speed, project.channel = (
        grid.length_s,
        grid.hop_s,
        grid.speed,
        grid.channel,
    )
    if embedder == "birdnet":
        birdnet_service.ensure_install_job(session)
    if project.space == previous_space:
        requeue_embedding(session, project, is_retriable())
    else:
        requeue_embedding(session, project, Recording.frames.is_not(None))
        increment_revision(session, project, "recordings")
    return project


def get_embedding_progress(session: Session, *, actor: Actor, project_id: int) -> EmbeddingProgress:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    waiting, ready, failed = (
        (Recording.status == status) & ~Recording.missing for status in ("processing", "ready", "failed")
    )
    recent = Recording.ready_at > get_utc_now() - _THROUGHPUT_PERIOD
    row = session.execute(
        select(
            func.count().filter(waiting).label("processing"),
            func.count().filter(ready).label("ready"),
            func.count().filter(failed).label("failed"),
            func.count().filter(Recording.missing).label("missing"),
            func.sum(Recording.duration_s).filter(ready).label("ready_s"),
            func.sum(Recording.size).filter(waiting).label("waiting_bytes"),
            func.sum(Recording.size).filter(recent).label("recent_bytes"),
            func.count().filter(recent).label("recent"),
            func.min(Recording.ready_at).filter(recent).label("since"),
        ).where(Recording.project_id == project_id)
    ).one()
    left_s = None
    if row.processing and row.recent > 1:
        left_s = float(row.waiting_bytes) / float(row.recent_bytes) * (get_utc_now() - row.since).total_seconds()
    return EmbeddingProgress(row.processing, row.ready, row.failed, row.missing, row.ready_s or 0.0, left_s)
