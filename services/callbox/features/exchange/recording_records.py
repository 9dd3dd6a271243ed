"""Load a project's recordings as the plain records that `callbox.formats` uses."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, select
from sqlalchemy.orm import Session

from callbox.features.recordings.tables import Recording, Site
from callbox.formats.recordings.matching import RecordingNameIndex
from callbox.formats.records import RecordingRecord
from callbox.storage.batching import iter_batches

_STATE_DESCRIPTIONS = {"read": "", "waiting": "not read yet", "failed": "could not be read"}


def load_recording_records(
    session: Session, project_id: int, *conditions: ColumnElement[bool]
) -> list[RecordingRecord]:
    """List the recordings that match `conditions`, by name. `state` marks those that are unread or unreadable."""
    r = Recording
    rows = session.execute(
        select(r.id, r.name, r.duration_s, r.sample_rate, r.channels, r.status, r.local_start, r.utc_offset_s)
        .add_columns(r.exact_name, r.latitude, r.longitude, Site.name.label("site"))
        .add_columns(Site.latitude.label("site_latitude"), Site.longitude.label("site_longitude"))
        .outerjoin(Site, Site.id == r.site_id)
        .where(r.project_id == project_id, *conditions)
    )
    records = [
        RecordingRecord(
            row.id,
            row.name,
            row.duration_s or 0.0,
            row.sample_rate or 0,
            row.channels or 1,
            site=row.site or "",
            started_at=_get_start_time(row),
            latitude=row.site_latitude if row.latitude is None else row.latitude,
            longitude=row.site_longitude if row.longitude is None else row.longitude,
            state="read" if row.sample_rate else "failed" if row.status == "failed" else "waiting",
            exact_name=row.exact_name,
        )
        for row in rows
    ]
    return sorted(records, key=lambda record: (record.name, record.id))


def build_name_index(session: Session, project_id: int, name_filter: Callable[[str], bool]) -> RecordingNameIndex:
    """Index the recordings that have a name for which `name_filter` is true."""
    query = select(Recording.id, Recording.name, Recording.exact_name).where(Recording.project_id == project_id)
    names = [(id_, name) for id_, *row_names in session.connection().execute(query).all() for name in row_names if name]
    ids = sorted({id_ for id_, name in names if name_filter(name)})
    records = [
        record
        for id_batch in iter_batches(ids)
        for record in load_recording_records(session, project_id, Recording.id.in_(id_batch))
    ]
    return RecordingNameIndex(records, directories={name.rpartition("/")[0] for _, name in names})


class RecordingChoice(NamedTuple):
    id: int
    # The name, with what distinguishes it from a recording of the same name, and why it takes no annotations.
    text: str
    is_readable: bool


def list_recording_choices(session: Session, project_id: int, *, max_count: int = 2000) -> list[RecordingChoice] | None:
    """List the recordings for a menu, by name, or return None if there are more than `max_count`."""
    if session.scalar(select(Recording.id).where(Recording.project_id == project_id).offset(max_count).limit(1)):
        return None
    recordings = load_recording_records(session, project_id)
    name_counts = Counter(recording.name.casefold() for recording in recordings)
    choices = []
    for recording in recordings:
        details = []
        if name_counts[recording.name.casefold()] > 1:
            start = f"{recording.started_at:%Y-%m-%d %H:%M}" if recording.started_at else ""
            duration = f"{round(recording.duration_s, 1):g} s" if recording.state == "read" else ""
            details = [f"recording {recording.id}", recording.site, start, duration]
        details.append(_STATE_DESCRIPTIONS[recording.state])
        suffix = ", ".join(filter(None, details))
        text = f"{recording.name} ({suffix})" if suffix else recording.name
        choices.append(RecordingChoice(recording.id, text, recording.state == "read"))
    return choices


def _get_start_time(row: Row[*tuple[Any, ...]]) -> datetime | None:
    start: datetime | None = row.local_start
    if start is None or row.utc_offset_s is None:
        return start
    return start.replace(tzinfo=timezone(timedelta(seconds=row.utc_offset_s)))
