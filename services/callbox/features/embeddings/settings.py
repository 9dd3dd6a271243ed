"""A project's embedding settings, and the notice for recordings that are mostly above the embedder's range."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError
from callbox.features.embeddings.service import reembed_project
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.learning.embedders.catalogue import HIGHEST_HZ, TITLES, EmbedderName
from callbox.learning.windows import WindowGrid

Speed = Annotated[float, Field(ge=0.05, le=20, description="0.1 slows bats down to where birds are")]
Overlap = Annotated[float, Field(ge=0, le=0.9, description="The share of each window that the next one repeats")]

# Birds are often recorded at 96 kHz; higher rates are used only for ultrasound.
_MAX_AUDIBLE_SAMPLE_RATE = 96_000
_ULTRASOUND_SPEED = 0.1
_MIN_ULTRASOUND_BANDWIDTH_HZ = 48_000


@dataclass(frozen=True)
class EmbeddingSettings:
    speed: float
    overlap: float
    channel: int
    highest_hz: float
    notice: str | None = None
    suggested_speed: float | None = None


def get_embedding_settings(session: Session, *, actor: Actor, project_id: int) -> EmbeddingSettings:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    highest_hz = HIGHEST_HZ[project.embedder] / project.speed
    current = (project.speed, _compute_overlap(project), project.channel, highest_hz)
    counts = select(
        func.count(Recording.sample_rate), func.count().filter(Recording.sample_rate > _MAX_AUDIBLE_SAMPLE_RATE)
    )
    readable_count, ultrasonic_count = session.execute(counts.where(Recording.project_id == project_id)).one()
    if ultrasonic_count <= readable_count / 2 or highest_hz >= _MIN_ULTRASOUND_BANDWIDTH_HZ:
        return EmbeddingSettings(*current)
    notice = (
        f"Most of these recordings are ultrasonic, but the embedder ({TITLES[project.embedder]}) hears only up to "
        f"{highest_hz / 1000:.3g} kHz, so the queue would miss bat calls. At a speed factor of {_ULTRASOUND_SPEED} "
        f"it hears up to {HIGHEST_HZ[project.embedder] / _ULTRASOUND_SPEED / 1000:.3g} kHz."
    )
    return EmbeddingSettings(*current, notice, _ULTRASOUND_SPEED)


def update_embedding_settings(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    embedder: EmbedderName | None = None,
    speed: float | None = None,
    overlap: float | None = None,
    channel: int | None = None,
) -> Project:
    """Update the settings that are not None, and re-embed the recordings."""
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    lock_project(session, project)
    max_channels = session.scalar(select(func.max(Recording.channels)).where(Recording.project_id == project_id))
    if channel is not None and channel != project.channel and max_channels and channel >= max_channels:
        raise InvalidError(
            f"No recording in this project has more than {max_channels} channel{'s' * (max_channels > 1)}.",
            code="channel-out-of-range",
        )
    grid = WindowGrid.from_settings(
        speed=speed or project.speed,
        overlap=_compute_overlap(project) if overlap is None else overlap,
        channel=project.channel if channel is None else channel,
    )
    return reembed_project(
        session, actor=actor, project_id=project_id, embedder=embedder or project.embedder, grid=grid
    )


def _compute_overlap(project: Project) -> float:
    return round(1 - project.hop_s / project.window_s, 6)
