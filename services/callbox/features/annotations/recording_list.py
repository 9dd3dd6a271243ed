"""Search, filter and paginate the workspace's list of recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Select, func, select, tuple_
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.aggregates.recording_index import read_numbers
from callbox.features.annotations.counts import count_annotations, load_review_efforts
from callbox.features.annotations.progress_aggregate import ProgressAggregate, ReviewEffortArrays
from callbox.features.annotations.tables import Annotation, Batch, Review
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.storage.memory_cache import CacheEntry
from callbox.storage.text_search import contains_text

PAGE_SIZE = 50
_MAX_RECENT_BATCHES = 200
_ORDER = (Recording.name, Recording.id)


class _Page(NamedTuple):
    ids: Sequence[int]
    total: int
    number: int
    previous_id: int | None
    next_id: int | None


@dataclass(frozen=True)
class RecordingListFilters:
    search: str = ""
    site_id: int | None = None
    # Inclusive dates on the recorder's clock.
    first_day: date | None = None
    last_day: date | None = None
    label_id: int | None = None
    reviewed: Literal["yes", "no"] | None = None
    # A query for the ids of the only recordings to list.
    recording_ids: Select[int] | None = None


@dataclass(frozen=True)
class RecordingListEntry:
    recording: Recording
    annotations: int
    reviewed_share: float


@dataclass(frozen=True)
class RecordingListPage:
    entries: list[RecordingListEntry]
    total: int
    # Zero-based.
    page: int
    # The neighbours of the current recording, even if it does not match the filters.
    previous_id: int | None
    next_id: int | None


def list_recording_page(
    session: Session, *, actor: Actor, current: Recording, filters: RecordingListFilters, page: int | None
) -> RecordingListPage:
    """Return a page of the recordings in the project of `current`, by name. `page` defaults to that of `current`."""
    project = get_project(session, actor=actor, project_id=current.project_id, role="viewer")
    paginate = _paginate_in_memory if filters.label_id is not None or filters.reviewed else _paginate_in_database
    ids, total, page, previous_id, next_id = paginate(session, project, current, filters, page)
    recordings = session.scalars(select(Recording).where(Recording.id.in_(ids)).order_by(*_ORDER)).all()
    labels, counts = Labels(session, project.id), Counter[int]()
    for count in count_annotations(session, project.id, labels, ids):
        counts[count.recording_id] += count.total
    efforts = load_review_efforts(session, project, labels, ids)
    entries = [
        RecordingListEntry(row, counts[row.id], efforts[row.id].get_reviewed_fraction(row.duration_s or 1))
        for row in recordings
    ]
    return RecordingListPage(entries, total, page, previous_id, next_id)


def _paginate_in_database(
    session: Session, project: Project, current: Recording, filters: RecordingListFilters, page: int | None
) -> _Page:
    query, sort_key = select(Recording.id).where(*_build_conditions(project.id, filters)), tuple_(*_ORDER)
    before, after = sort_key < (current.name, current.id), sort_key > (current.name, current.id)
    total, index = session.execute(query.with_only_columns(func.count(), func.count().filter(before))).one()
    page = _resolve_page_number(page, index, total)
    return _Page(
        session.scalars(query.order_by(*_ORDER).offset(page * PAGE_SIZE).limit(PAGE_SIZE)).all(),
        total,
        page,
        session.scalar(query.where(before).order_by(*(column.desc() for column in _ORDER)).limit(1)),
        session.scalar(query.where(after).order_by(*_ORDER).limit(1)),
    )


def _paginate_in_memory(
    session: Session, project: Project, current: Recording, filters: RecordingListFilters, page: int | None
) -> _Page:
    """Filter by label and review state, which come from an aggregate. May raise `PendingError`."""
    aggregate = ProgressAggregate(session, project)
    recording_index, tables = aggregate.recording_index, aggregate.load_tables()
    is_match = recording_index.build_mask(
        read_numbers(session, select(Recording.id).where(*_build_conditions(project.id, filters))).astype(int)
    )
    if filters.label_id is not None:
        labels, label_rows = aggregate.labels, tables["labels"]
        group_ids = labels.list_group_ids(labels.get_root(filters.label_id)) if filters.label_id in labels else []
        is_match &= recording_index.build_mask(label_rows["recording_id"][np.isin(label_rows["label_id"], group_ids)])
    if filters.reviewed:
        is_match &= ReviewEffortArrays(recording_index, tables["time"]).done == (filters.reviewed == "yes")
    all_ids_query = select(Recording.id).filter_by(project_id=project.id).order_by(*_ORDER)
    ids_by_name = CacheEntry(session, project, "by name").get_or_compute(
        recording_index.version, lambda: np.array(session.scalars(all_ids_query).all())
    )
    match_ranks = np.flatnonzero(is_match[recording_index.get_row_indices(ids_by_name)])
    ids, current_rank = ids_by_name[match_ranks].tolist(), np.argmax(ids_by_name == current.id)
    index, next_index = int(match_ranks.searchsorted(current_rank)), match_ranks.searchsorted(current_rank, "right")
    page = _resolve_page_number(page, index, len(ids))
    previous_id, next_id = ids[index - 1] if index else None, ids[next_index] if next_index < len(ids) else None
    return _Page(ids[page * PAGE_SIZE :][:PAGE_SIZE], len(ids), page, previous_id, next_id)


def _resolve_page_number(requested_page: int | None, index: int, total: int) -> int:
    return min(index // PAGE_SIZE if requested_page is None else requested_page, max(total - 1, 0) // PAGE_SIZE)


def find_recording_to_open(session: Session, *, actor: Actor, project_id: int) -> int | None:
    """Return the id of the recording that `actor` last drew in or reviewed, or else of the first by name."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    conditions = _build_conditions(project_id, RecordingListFilters())
    batch_query = select(Batch.id).where(Batch.author_id == actor.id, Batch.project_id == project_id)
    batch_query = batch_query.where(Batch.kind.in_(["draw", "review"])).order_by(Batch.created_at.desc())
    batch_ids = session.scalars(batch_query.limit(_MAX_RECENT_BATCHES)).all()
    latest = [
        session.execute(
            select(table.batch_id, table.recording_id)
            .join(Recording, Recording.id == table.recording_id)
            .where(table.batch_id.in_(batch_ids), table.origin == "drawn", *conditions)
            .order_by(table.batch_id.desc())
            .limit(1)
        ).first()
        for table in (Annotation, Review)
    ]
    if any(latest):
        return int(max(tuple(row) for row in latest if row)[1])
    return session.scalar(select(Recording.id).where(*conditions).order_by(Recording.name, Recording.id).limit(1))


def _build_conditions(project_id: int, filters: RecordingListFilters) -> list[ColumnElement[bool]]:
    conditions = [Recording.project_id == project_id, Recording.frames.is_not(None)]
    conditions += [contains_text(Recording.name, word) for word in filters.search.split()]
    if filters.recording_ids is not None:
        conditions.append(Recording.id.in_(filters.recording_ids))
    if filters.site_id is not None:
        conditions.append(Recording.site_id == filters.site_id)
    if filters.first_day:
        conditions.append(Recording.local_start >= datetime.combine(filters.first_day, time.min))
    if filters.last_day:
        conditions.append(Recording.local_start <= datetime.combine(filters.last_day, time.max))
    return conditions
