"""Withhold audio from exports until the voice detector has screened it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.errors import ConflictError
from callbox.features.projects.members.service import SCREEN_VOICES
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import (
    is_analysis_channel_screening,
    is_released,
    select_analysis_channel,
    select_screening_state,
)
from callbox.features.speech.tables import Screening
from callbox.jobs.pending import PendingError
from callbox.jobs.queue import Priority
from callbox.storage.backend import Backend
from callbox.storage.database import build_upsert
from callbox.storage.schema import get_utc_now

SCREEN_FOR_EXPORT = replace(SCREEN_VOICES, priority=Priority.INTERACTIVE)
# Long enough for the other recordings of a season to be screened meanwhile, or the export would never start.
_RETRY_UNREADABLE = timedelta(hours=6)
_RETRY_UNAVAILABLE = timedelta(minutes=1)
_REMEDY = "Under Project, Privacy, an owner can see how to install the voice detector, or share unscreened audio."


def require_screening(backend: Backend, project: Project, recording_ids: Collection[int]) -> None:
    """Raise `PendingError` while any of `recording_ids` waits for the voice detector.

    Raise `ConflictError` if all of them are withheld because the detector is unavailable.
    """
    if not project.mute_speech:
        return
    withheld_query = (
        select(Recording.id, select_analysis_channel(project).label("channel"))
        .add_columns(Screening.state, Screening.wanted, Screening.failed_at)
        .outerjoin(Screening, is_analysis_channel_screening(project))
        .where(Recording.project_id == project.id, Recording.frames.is_not(None), ~is_released(project))
    )
    exported_ids = set(recording_ids)
    with backend.read() as session:
        withheld = [row for row in session.execute(withheld_query) if row.id in exported_ids]
    retry_before = {"unreadable": get_utc_now() - _RETRY_UNREADABLE, "unavailable": get_utc_now() - _RETRY_UNAVAILABLE}
    due = [row for row in withheld if row.state not in retry_before or row.failed_at < retry_before[row.state]]
    if requests := [{"recording_id": row.id, "channel": row.channel, "wanted": True} for row in due if not row.wanted]:
        with backend.write() as session:
            insert = build_upsert(session, Screening)
            keys = [Screening.recording_id, Screening.channel]
            session.execute(insert.on_conflict_do_update(index_elements=keys, set_={"wanted": True}), requests)
    if due:
        raise PendingError(SCREEN_FOR_EXPORT, project.id, for_export=True)
    if len(withheld) == len(exported_ids) and any(row.state == "unavailable" for row in withheld):
        raise ConflictError(
            f"No clip can be exported: the recordings could not be screened for speech. {_REMEDY}",
            code="speech-screening-failed",
        )


def get_screening_note(session: Session, project: Project, recording: Recording) -> str:
    """Return the screening warning for an export of `recording`, or "". Raise `ConflictError` if it is withheld."""
    if not project.mute_speech:
        return ""
    query = select(select_screening_state(project), is_released(project)).select_from(Recording)
    state, is_exportable = session.execute(query.where(Recording.id == recording.id)).one()
    if not is_exportable:
        remedy = f" {_REMEDY}" if state == "unavailable" else ""
        raise ConflictError(f"Left out: it has not been screened for speech.{remedy}", code="speech-unscreened")
    return "" if state == "voices" else "It may hold speech: it has not been screened, and an owner has shared it."
