"""List muted spans, mute speech that screening missed, and dismiss false positives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.errors import InvalidError
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import increment_revision
from callbox.features.projects.members.service import SCREEN_VOICES, schedule_speech_screening
from callbox.features.projects.tables import Project
from callbox.features.recordings.bounds import clamp_span
from callbox.features.recordings.service import get_audio_info, get_recording
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import is_analysis_channel_screening, is_released
from callbox.features.speech.tables import Screening, Speech
from callbox.jobs.queue import get_latest_job
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now


@dataclass(frozen=True)
class ScreeningCounts:
    """The number of ready recordings in each screening state."""

    voices: int = 0
    waiting: int = 0
    unavailable: int = 0
    unreadable: int = 0
    # Those that viewers and annotators cannot hear.
    withheld: int = 0
    # The error of the last attempt to load the voice detector.
    problem: str | None = None


def count_screening_states(session: Session, project: Project) -> ScreeningCounts:
    states = (
        select(Screening.state, func.count(), func.count().filter(~is_released(project)))
        .select_from(Recording)
        .outerjoin(Screening, is_analysis_channel_screening(project))
        .where(Recording.project_id == project.id, Recording.status == "ready")
    )
    counts: Counter[str] = Counter()
    for state, count, withheld_count in session.execute(states.group_by(Screening.state)):
        counts.update({state or "waiting": count, "withheld": withheld_count})
    return ScreeningCounts(**counts, problem=find_screening_error(session, project))


def find_screening_error(session: Session, project: Project) -> str | None:
    """Return why the project's latest screening job, for an export or in the background, could not screen."""
    jobs = [
        get_latest_job(session, SCREEN_VOICES, project_id=project.id, **args) for args in ({}, {"for_export": True})
    ]
    job = max(filter(None, jobs), key=lambda job: job.id, default=None)
    return job.state.get("unavailable", job.problem) if job else None


def build_unscreened_condition() -> ColumnElement[bool]:
    """Match the readable recordings with an unscreened channel. Embedding and BirdNET's screening go first."""
    is_screened = (Screening.recording_id == Recording.id) & (Screening.state == "voices")
    screened_count = select(func.count()).where(is_screened).scalar_subquery()
    return (Recording.status != "processing") & Recording.frames.is_not(None) & (screened_count < Recording.channels)


def resume_screening(backend: Backend) -> None:
    """Queue screening wherever it is incomplete: after an upgrade, a failed download or a missing file."""
    has_pending = exists().where(Recording.project_id == Project.id, build_unscreened_condition())
    with backend.read() as session:
        project_ids = session.scalars(select(Project.id).where(Project.binned_at.is_(None), has_pending)).all()
    for project_id in project_ids:
        with backend.write() as session:
            if project := session.get(Project, project_id):
                schedule_speech_screening(session, project)


def list_recording_speech(session: Session, *, actor: Actor, recording_id: int) -> Sequence[Speech]:
    """List the spans that are muted now."""
    _, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
    muted = select(Speech).where(Speech.recording_id == recording_id, ~Speech.cleared).order_by(Speech.start_s)
    return session.scalars(muted).all() if project.mute_speech else []


def list_project_speech(
    session: Session, *, actor: Actor, project_id: int, cleared: bool, paging: Paging
) -> Sequence[Speech]:
    get_project(session, actor=actor, project_id=project_id, role="reviewer")
    query = select(Speech).where(
        Speech.project_id == project_id, Speech.cleared == cleared, Speech.id > paging.after_id
    )
    return session.scalars(query.order_by(Speech.id).limit(paging.limit + 1)).all()


def report_speech(session: Session, *, actor: Actor, recording_id: int, start_s: float, end_s: float) -> Speech:
    """Mute a span. Any annotator may, because waiting for a reviewer would expose the speech to other users."""
    recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
    start_s, end_s = clamp_span(get_audio_info(recording), start_s, end_s)
    if start_s == end_s:
        raise InvalidError(f"end_s ({end_s:g}) must be greater than start_s ({start_s:g}).", code="span-empty")
    speech = Speech(project_id=project.id, recording_id=recording_id, start_s=start_s, end_s=end_s)
    session.add(speech)
    return _record_moderation(session, actor, project, speech, cleared=False)


def moderate_speech(session: Session, *, actor: Actor, speech_id: int, cleared: bool) -> Speech:
    speech, project = get_row(session, Speech, speech_id, actor=actor, role="reviewer")
    return _record_moderation(session, actor, project, speech, cleared=cleared)


def _record_moderation(session: Session, actor: Actor, project: Project, speech: Speech, *, cleared: bool) -> Speech:
    increment_revision(session, project, "recordings")
    speech.cleared, speech.judged_by_id, speech.judged_at = cleared, actor.id, get_utc_now()
    session.flush()
    return speech
