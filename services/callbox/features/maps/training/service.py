"""Schedule, cancel and reset the map's training."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, InvalidError
from callbox.features.annotations.history.changes import get_last_batch_id
from callbox.features.maps.model_versions import PRETRAIN, TRAIN, MapVersions, get_current_versions
from callbox.features.maps.sampling import get_default_scale
from callbox.features.maps.tables import MapState
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import REFRESH_MAP, lock_project
from callbox.features.projects.tables import Project
from callbox.jobs import queue
from callbox.jobs.tables import Job
from callbox.learning.maps.levels import FrequencyScale

NO_AUDIO_MESSAGE = "This project has no recording that can be heard yet. Add one, and the map will learn from it."
# Frames of 50 ms resolve 20 Hz, so a narrower range would contain too few frequency bins.
_MIN_BANDWIDTH_HZ = 100


@dataclass(frozen=True)
class TrainingStatus:
    versions: MapVersions | None
    # The running training job, or else a queued one that a user requested.
    job: Job | None


def get_training_status(session: Session, *, actor: Actor, project_id: int) -> TrainingStatus:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    is_visible = (Job.status == "running") | (Job.name != REFRESH_MAP.name)
    active = select(Job).where(_match_jobs(project, PRETRAIN, TRAIN, REFRESH_MAP), queue.is_unfinished(), is_visible)
    return TrainingStatus(
        get_current_versions(session, project), session.scalar(active.order_by(Job.status.desc(), Job.id).limit(1))
    )


def schedule_fine_tuning(session: Session, *, actor: Actor, project_id: int, epochs: int) -> Job:
    project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    require_default_scale(session, project)
    queue.cancel_jobs(session, _match_jobs(project, REFRESH_MAP))
    return queue.schedule_job(session, TRAIN, project_id=project.id, epochs=epochs)


def schedule_pretraining(
    session: Session, *, actor: Actor, project_id: int, low_hz: float, high_hz: float | None
) -> Job:
    """Schedule a new map for a fixed frequency range. With `high_hz=None`, use the project's default scale."""
    project = get_project(session, actor=actor, project_id=project_id, role="reviewer")
    default_scale = require_default_scale(session, project)
    top_hz = default_scale.high_hz if high_hz is None else high_hz
    if top_hz - low_hz < _MIN_BANDWIDTH_HZ:
        raise InvalidError(
            f"The highest frequency ({top_hz:g} Hz) must be at least {_MIN_BANDWIDTH_HZ} Hz above the lowest "
            f"({low_hz:g} Hz).",
            code="frequency-range-too-narrow",
        )
    if low_hz >= default_scale.high_hz:
        raise InvalidError(
            f"The lowest frequency ({low_hz:g} Hz) is too high: most of these recordings hold nothing above "
            f"{default_scale.high_hz:g} Hz.",
            code="frequency-above-nyquist",
        )
    queue.cancel_jobs(session, _match_jobs(project, TRAIN, REFRESH_MAP))
    return queue.schedule_job(session, PRETRAIN, project_id=project.id, band=[low_hz, high_hz])


def cancel_training(session: Session, *, actor: Actor, project_id: int) -> MapState | None:
    """Cancel fine-tuning. The map is unchanged, and the next annotation triggers a refresh again."""
    project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    # Lock the jobs before the project, in the same order as a worker that stores its result.
    queue.cancel_jobs(session, _match_jobs(project, TRAIN, REFRESH_MAP))
    lock_project(session, project)
    if state := session.get(MapState, project.id):
        state.batch_id = get_last_batch_id(session, project.id)
    return state


def reset_to_pretrained(session: Session, *, actor: Actor, project_id: int) -> None:
    """Revert to the pre-trained model. Annotations and earlier model versions are retained."""
    if state := cancel_training(session, actor=actor, project_id=project_id):
        state.finetuned_id = None


def require_default_scale(session: Session, project: Project) -> FrequencyScale:
    if (scale := get_default_scale(session, project.id)) is None:
        raise ConflictError(NO_AUDIO_MESSAGE, code="no-audio")
    return scale


def _match_jobs(project: Project, *kinds: queue.JobKind) -> ColumnElement[bool]:
    return (Job.project_id == project.id) & Job.name.in_([kind.name for kind in kinds])
