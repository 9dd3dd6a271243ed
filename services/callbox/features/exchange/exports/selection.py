"""The recordings and records that an export's filters select, read in batches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import cached_property
from typing import Annotated

import numpy as np
from jaxtyping import Int
from pydantic import BeforeValidator, Field
from sqlalchemy import ColumnElement, and_, exists, func, or_, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.schemas import Id, Name, RequestModel
from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import InvalidError, NotFoundError
from callbox.features.annotations.counts import list_participants
from callbox.features.annotations.resolution.loader import (
    build_label_index,
    compute_grid_states,
    filter_labels,
    load_label_data,
)
from callbox.features.annotations.tables import Annotation, Decision, LabellingRecord, Origin, Review
from callbox.features.exchange.recording_records import load_recording_records
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.recordings.tables import Recording, Site
from callbox.formats.labels import make_label_key
from callbox.formats.records import RecordingRecord
from callbox.storage.backend import Backend
from callbox.storage.batching import iter_batches

_RECORDINGS_PER_READ = 500
_RECORDS_PER_READ = 10_000
_RECORD_TABLES = (Annotation, Review, Decision)


# An empty date field of a form means no limit.
_Day = Annotated[date | None, BeforeValidator(lambda day: day or None)]


class ExportFilters(RequestModel):
    """Each filter narrows the export. Repeat a parameter for several values."""

    recording_id: Annotated[list[Id], Field(max_length=5000)] = Field(default=[])
    site: list[Name] = Field(default=[])
    from_date: _Day = Field(default=None, description="The first local day on which a recording starts")
    to_date: _Day = Field(default=None, description="The last one")
    label: list[Name] = Field(default=[])
    author: list[Name] = Field(default=[])
    origin: list[Origin] = Field(default=[])
    sure_only: bool = False

    @property
    def is_partial(self) -> bool:
        """Whether some of a label's records are excluded, so that the rest cannot show an absence."""
        return bool(self.author or self.origin or self.sure_only)


class ExportSelection:
    """Validates access and filters on construction, so that an error precedes the first byte of a download."""

    def __init__(
        self, backend: Backend, *, actor: Actor, project_id: int, filters: ExportFilters, for_any_member: bool = False
    ) -> None:
        self.backend, self.actor, self.filters = backend, actor, filters
        with backend.read() as session:
            self.project = get_project(session, actor=actor, project_id=project_id, role="viewer")
            self.shows_coordinates = self.project.can_view_sensitive_data and not for_any_member
            self.labels = Labels(session, project_id)
            self.chosen_labels = (
                list(dict.fromkeys(map(self.labels.require_by_name, filters.label))) or self.labels.current
            )
            self.authors = load_author_names(session, project_id)
            self._author_ids = _resolve_names(filters.author, self.authors, "author")
            self._recording_condition = and_(
                Recording.project_id == project_id, Recording.sample_rate > 0, *self._iter_recording_conditions(session)
            )

    def build_record_condition(
        self, table: type[LabellingRecord], recordings: Sequence[RecordingRecord] | None
    ) -> ColumnElement[bool]:
        """Match the selected authors' active rows of `table` on `recordings`, or on all selected ones if None."""
        if recordings is None:
            condition = table.recording_id.in_(select(Recording.id).where(self._recording_condition))
        else:
            condition = table.recording_id.in_([recording.id for recording in recordings])
        return condition & ~table.deleted & (table.author_id.in_(self._author_ids) if self._author_ids else True)

    def includes_author(self, author_id: int) -> bool:
        return not self._author_ids or author_id in self._author_ids

    def iter_batches(self, *, with_records: bool = False) -> Iterator[list[RecordingRecord]]:
        """Yield the recordings in batches that each take one short read, so that a slow download holds no lock."""
        for ids in iter_batches(self._ids, _RECORDINGS_PER_READ):
            with self.backend.read() as session:
                counts = _count_records(session, ids)
                records = load_recording_records(
                    session, self.project.id, Recording.id.in_(list(counts) if with_records else ids)
                )
            by_id = {recording.id: recording for recording in records}
            batch: list[RecordingRecord] = []
            record_count = 0
            for recording in filter(None, map(by_id.get, ids)):
                batch.append(self._redact_coordinates(recording))
                record_count += counts[recording.id]
                if record_count >= _RECORDS_PER_READ:
                    yield batch
                    batch, record_count = [], 0
            if batch:
                yield batch

    def list_ids_with_records(self) -> list[int]:
        has_records = (exists().where(table.recording_id == Recording.id, ~table.deleted) for table in _RECORD_TABLES)
        with self.backend.read() as session:
            return list(session.scalars(select(Recording.id).where(self._recording_condition, or_(*has_records))))

    @cached_property
    def _ids(self) -> list[int]:
        """The selected recordings' ids, sorted by name in Python because database collations differ."""
        with self.backend.read() as session:
            named = (
                session.connection()
                .execute(select(Recording.name, Recording.id).where(self._recording_condition))
                .all()
            )
        return [recording_id for _, recording_id in sorted((name, id_) for name, id_ in named)]

    def _redact_coordinates(self, recording: RecordingRecord) -> RecordingRecord:
        if not self.shows_coordinates:
            return replace(recording, latitude=None, longitude=None, exact_name=None)
        return replace(recording, name=recording.exact_name) if recording.exact_name else recording

    def iter_window_states(
        self, batches: Iterable[list[RecordingRecord]]
    ) -> Iterator[tuple[RecordingRecord, Int[np.ndarray, "windows labels"]]]:
        """Yield each recording with its window states (present, absent or unknown) for the selected labels."""
        columns = build_label_index(self.labels)
        chosen = [columns.column_by_label[label.id] for label in self.chosen_labels]
        for batch in batches:
            with self.backend.read() as session:
                label_data = load_label_data(
                    session, self.project.id, recording_ids=[recording.id for recording in batch]
                )
            for recording in batch:
                grid = replace(
                    self.project.grid, channel=resolve_analysis_channel(self.project.channel, recording.channels)
                )
                # A label made since the download began has no column.
                filter_labels(known := label_data[recording.id], columns.column_by_label)
                yield recording, compute_grid_states(known, grid, recording.duration_s, columns)[:, chosen]

    def _iter_recording_conditions(self, session: Session) -> Iterator[ColumnElement[bool]]:
        filters, project_id = self.filters, self.project.id
        if filters.recording_id:
            condition = Recording.id.in_(filters.recording_id)
            project_ids = session.scalars(select(Recording.id).where(condition, Recording.project_id == project_id))
            if unknown_ids := set(filters.recording_id).difference(project_ids):
                raise NotFoundError(f"This project has no recording {min(unknown_ids)}.", code="recording-not-found")
            yield condition
        if filters.site:
            yield Recording.site_id.in_(
                _resolve_names(filters.site, load_sorted_site_names(session, project_id), "site")
            )
        if filters.from_date:
            yield Recording.local_start >= datetime.combine(filters.from_date, time.min)
        if filters.to_date:
            yield Recording.local_start <= datetime.combine(filters.to_date, time.max)


def load_author_names(session: Session, project_id: int) -> dict[int, str]:
    """Map user ids to names, for the project's members and for former members who have records in it."""
    return {user.id: user.name for user, _ in list_participants(session, project_id)}


def load_sorted_site_names(session: Session, project_id: int) -> dict[int, str]:
    sites = select(Site.id, Site.name).where(Site.project_id == project_id)
    return dict(session.execute(sites.order_by(Site.name)).all())


def _resolve_names(requested: Sequence[str], names: dict[int, str], kind: str) -> list[int]:
    ids = defaultdict(list)
    for row_id, name in names.items():
        ids[make_label_key(name)].append(row_id)
    for name in requested:
        if make_label_key(name) not in ids:
            raise InvalidError(f"This project has no {kind} “{name}”. Check its spelling.", code="filter-value-unknown")
    return [row_id for name in requested for row_id in ids[make_label_key(name)]]


def _count_records(session: Session, recording_ids: Sequence[int]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for table in _RECORD_TABLES:
        query = select(table.recording_id, func.count()).where(table.recording_id.in_(recording_ids), ~table.deleted)
        counts.update(dict(session.execute(query.group_by(table.recording_id)).all()))
    return counts
