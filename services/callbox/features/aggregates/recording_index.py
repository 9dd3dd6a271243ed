"""A project's recordings as arrays, for statistics over all of them."""

from functools import reduce
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from sqlalchemy import ColumnElement, DateTime, Double, Integer, Select, cast, func, select
from sqlalchemy.orm import Session

from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import load_muted_spans
from callbox.intervals import subtract_spans
from callbox.learning.detection.merging import (
    Detections,
    build_detections,
    concatenate_detections,
    filter_detections,
    from_recording_spans,
    from_spans,
)
from callbox.learning.detection.muting import move_muted_clips
from callbox.storage.memory_cache import CacheEntry, DataVersions, load_data_versions

# The speech version of a project in which speech spans have no effect.
_MUTING_DISABLED = -1


class RecordingIndex:
    """Ordered by id. `starts` is in seconds since 1970 on the site's clock. Unknown values are NaN."""

    def __init__(self, session: Session, project: Project, versions: DataVersions) -> None:
        self.version = versions
        # Changes when a recording enters or leaves the project, or when muted time changes.
        self.membership_version = versions.membership, versions.speech
        flags = (Recording.status == "ready", Recording.status == "failed", Recording.missing)
        query = select(Recording.id, func.coalesce(Recording.site_id, 0), Recording.local_start, Recording.duration_s)
        query = query.add_columns(*(cast(flag, Integer) for flag in flags))
        table = read_numbers(session, query.where(Recording.project_id == project.id))
        ids, site_ids, self.starts, self.durations_s, *flag_columns = table[table[:, 0].argsort()].T.copy()
        self.ids, self.site_ids = ids.astype(np.int32), site_ids.astype(np.int32)
        self.ready, self.failed, self.missing = (column > 0 for column in flag_columns)
        self._row_of_id = np.full(self.ids.max(initial=0) + 2, -1, np.int32)
        self._row_of_id[self.ids] = np.arange(len(self.ids))

        muted = load_muted_spans(session, project)
        self.muted = from_recording_spans(muted)
        is_unmuted = ~self.build_mask(self.muted["recording_id"]) & (self.durations_s >= 0)
        partly_muted = from_spans(
            (id_, *part)
            for id_, spans in muted.items()
            for part in subtract_spans((0, self.durations_s[self._row_of_id[id_]]), spans)
        )
        # The time that is recorded and not muted.
        self.audible = concatenate_detections(
            [
                build_detections(self.ids[is_unmuted], np.zeros(is_unmuted.sum()), self.durations_s[is_unmuted], 1.0),
                partly_muted,
            ]
        )

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

    def get_row_indices(self, recording_ids: Int[np.ndarray, "ids"]) -> Int[np.ndarray, "ids"]:
        """Return the row index of each of `recording_ids`, or -1 for an id that is not in the project."""
        return self._row_of_id.take(recording_ids, mode="clip")

    def build_mask(self, recording_ids: Int[np.ndarray, "ids"]) -> Bool[np.ndarray, "recordings"]:
        """Return a mask of `recording_ids`, ignoring those that are not in the project."""
        mask = np.zeros(len(self.ids) + 1, bool)
        mask[self.get_row_indices(recording_ids)] = True
        return mask[:-1]

    def filter_unmuted(self, detections: Detections) -> Detections:
        """Return the `detections` that are in the project's recordings and have an unmuted clip."""
        return move_muted_clips(
            filter_detections(detections, self.get_row_indices(detections["recording_id"]) >= 0), self.muted
        )


def get_recording_index(session: Session, project: Project) -> RecordingIndex:
    """Return the cached index, or load it if recordings or muted time changed. A transaction checks only once."""
    if (key := ("recording_index", project.id)) not in session.info:
        versions = load_data_versions(session, project.id)
        if not project.mute_speech:
            versions = versions._replace(speech=_MUTING_DISABLED)
        session.info[key] = CacheEntry(session, project, "recording_index").get_or_compute(
            versions, lambda: RecordingIndex(session, project, versions)
        )
    index: RecordingIndex = session.info[key]
    return index


def read_numbers(session: Session, query: Select[*tuple[Any, ...]]) -> Float[np.ndarray, "rows columns"]:
    """Return the rows of `query` in any order, with datetimes as epoch seconds and null as NaN."""
    columns = list(query.selected_columns)
    is_clock = [isinstance(column.type, DateTime) for column in columns]
    if session.get_bind().dialect.name == "postgresql":
        # One buffer of big-endian doubles: building each row would take several times as long.
        numbers = (
            func.date_part("epoch", column) if clock else column
            for column, clock in zip(columns, is_clock, strict=True)
        )
        record = reduce(func.byteacat, (func.float8send(func.coalesce(column, np.nan)) for column in numbers))
        packed = session.scalar(query.with_only_columns(func.string_agg(record, b""), maintain_column_froms=True))
        return np.frombuffer(packed or b"", ">f8").astype(np.float64).reshape(-1, len(columns))
    numbers = (
        _to_sqlite_epoch_seconds(column) if clock else column for column, clock in zip(columns, is_clock, strict=True)
    )
    result = session.connection().execute(query.with_only_columns(*numbers, maintain_column_froms=True))
    return np.array(result.cursor.fetchall(), np.float64).reshape(-1, len(columns))


def _to_sqlite_epoch_seconds(clock: ColumnElement[Any]) -> ColumnElement[float]:
    """The fractional seconds are added separately, because SQLite's date functions truncate to milliseconds."""
    return cast(func.strftime("%s", func.substr(clock, 1, 19)), Double) + cast(func.substr(clock, 20), Double)
