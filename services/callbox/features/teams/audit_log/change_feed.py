"""The changes to a recording, which open pages poll for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.annotations.history.changes import get_last_batch_id
from callbox.features.annotations.resolution.annotation_states import find_contestable_recordings
from callbox.features.annotations.tables import Annotation, Batch, Change, Decision, LabellingRecord, Review
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import get_recording
from callbox.features.speech.tables import Speech
from callbox.storage.schema import get_utc_now

# Covers the time between a page's initial load and its first poll.
_INITIAL_LOOKBACK = timedelta(seconds=30)


@dataclass(frozen=True)
class RecordingChanges:
    batch_id: int
    annotations: Sequence[Annotation]
    reviews: bool
    speech: str


def load_recording_changes(
    session: Session, *, actor: Actor, recording_id: int, batch_id: int | None
) -> RecordingChanges:
    """Return the changes after `batch_id`. Batches commit in id order, so a change may repeat but is never missed."""
    _, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
    last_id = get_last_batch_id(session, project.id)
    if batch_id is None:
        newest = select(Batch.id).where(Batch.project_id == project.id).order_by(Batch.id.desc()).limit(1)
        batch_id = session.scalar(newest.where(Batch.created_at < get_utc_now() - _INITIAL_LOOKBACK)) or 0

    has_new_batches = last_id > batch_id
    has_new_reviews = (
        has_new_batches
        and session.scalar(select(Review.id).where(_is_changed(Review, recording_id, batch_id)).limit(1)) is not None
    )
    spans = select(func.sum(Speech.id), func.max(Speech.judged_at)).where(Speech.recording_id == recording_id)
    ids, judged_at = session.execute(spans).one()
    return RecordingChanges(
        batch_id=last_id,
        annotations=_list_affected_annotations(session, project, recording_id, batch_id) if has_new_batches else [],
        reviews=has_new_reviews,
        speech=f"{project.mute_speech:d}-{ids}-{judged_at.timestamp() if judged_at else 0}",
    )


def _is_changed(table: type[LabellingRecord], recording_id: int, batch_id: int) -> ColumnElement[bool]:
    edited = select(Change.fact_id).where(Change.batch_id > batch_id, Change.fact_table == table.__tablename__)
    return (table.recording_id == recording_id) & ((table.batch_id > batch_id) | table.id.in_(edited))


def _list_affected_annotations(
    session: Session, project: Project, recording_id: int, batch_id: int
) -> Sequence[Annotation]:
    """Return the annotations that changed after `batch_id`, and those whose status a change may have altered."""
    edited = session.scalars(select(Annotation).where(_is_changed(Annotation, recording_id, batch_id))).all()
    times_s = [time_s for annotation in edited for time_s in (annotation.start_s, annotation.end_s)]
    for table in (Review, Decision):
        spans = session.execute(select(table.start_s, table.end_s).where(_is_changed(table, recording_id, batch_id)))
        times_s += (time_s for span in spans for time_s in span)
    if not times_s:
        return []
    changes = (
        select(Change.before)
        .join(Annotation, Annotation.id == Change.fact_id)
        .where(
            Change.batch_id > batch_id,
            Change.fact_table == Annotation.__tablename__,
            Annotation.recording_id == recording_id,
        )
    )
    earlier_values = session.scalars(changes).all()
    times_s += (values[name] for values in earlier_values for name in ("start_s", "end_s") if name in values)
    was_disputed = any(row.disputed for row in edited) or any("disputed" in values for values in earlier_values)
    if not (
        was_disputed
        or session.scalar(select(exists().where(Decision.recording_id == recording_id)))
        or find_contestable_recordings(session, [recording_id])
    ):
        return edited
    margin_s = project.grid.length_s
    is_near = (Annotation.end_s >= min(times_s) - margin_s) & (Annotation.start_s <= max(times_s) + margin_s)
    nearby = select(Annotation).where(Annotation.recording_id == recording_id, ~Annotation.deleted, is_near)
    return list(dict.fromkeys([*edited, *session.scalars(nearby)]))
