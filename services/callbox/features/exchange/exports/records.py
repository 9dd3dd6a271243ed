"""Load the selected annotations and reviews as plain records, with the resolution applied."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.annotation_states import (
    ResolvedAnnotation,
    list_counted_annotations,
    resolve_statuses,
)
from callbox.features.annotations.resolution.loader import build_label_index, load_label_data
from callbox.features.annotations.resolution.window_states import LabelData
from callbox.features.annotations.tables import Annotation, Decision, Review
from callbox.features.exchange.exports.selection import ExportSelection, load_author_names
from callbox.features.labels.service import Labels
from callbox.formats.coordinates import redact_cell_coordinates
from callbox.formats.records import AnnotatedRecording, AnnotationRecord, RecordingRecord, ReviewRecord
from callbox.intervals import SpanIndex, intersects, merge_spans


def list_extra_columns(selection: ExportSelection) -> list[str]:
    """List the extra columns that imports stored on the selected recordings, for a table's header."""
    fields = func.json_each(Annotation.extra).table_valued("key", joins_implicitly=True)
    condition = selection.build_record_condition(Annotation, None) & Annotation.extra.is_not(None)
    first_with_each = (
        select(func.min(Annotation.id)).where(condition).group_by(fields.c.key).select_from(Annotation, fields)
    )
    with selection.backend.read() as session:
        query = select(Annotation.extra).where(Annotation.id.in_(first_with_each.correlate(None)))
        return list({name: None for extra in session.scalars(query.order_by(Annotation.id)) for name in extra or ()})


def iter_annotated_recordings(
    selection: ExportSelection, *, annotations: bool = True, reviews: bool = False, unlabelled: bool = False
) -> Iterator[AnnotatedRecording]:
    """Yield each selected recording that has any requested annotations or reviews, ordered by name and time.

    `unlabelled` keeps the boxes without a label under a filter on labels, since they may be any of those.
    """
    for batch in selection.iter_batches(with_records=True):
        with selection.backend.read() as session:
            loader = _RecordLoader(session, selection, batch)
            loader.label_names |= {None} if unlabelled else set()
            annotations_by_id = loader.load_annotations() if annotations else {}
            reviews_by_id = loader.load_reviews() if reviews else {}
        for recording in batch:
            if annotations_by_id.get(recording.id) or reviews_by_id.get(recording.id):
                yield AnnotatedRecording(
                    recording, annotations_by_id.get(recording.id, []), reviews_by_id.get(recording.id, [])
                )


class _RecordLoader:
    def __init__(self, session: Session, selection: ExportSelection, batch: Sequence[RecordingRecord]) -> None:
        self.session, self.selection, self.batch = session, selection, batch
        self.filters = selection.filters
        self.recordings = {recording.id: recording for recording in batch}
        self.label_names: set[str | None] = {label.name for label in selection.chosen_labels}
        self.labels, self.authors = selection.labels, selection.authors

    def load_annotations(self) -> dict[int, list[AnnotationRecord]]:
        a = Annotation
        query = (
            select(a.start_s, a.end_s, a.low_hz, a.high_hz, a.label_id, a.channel, a.sure, a.extent, a.note)
            .add_columns(a.call_type, a.extra, a.id, a.origin, a.author_id, a.created_at, a.recording_id)
            .where(self.selection.build_record_condition(a, self.batch))
        )
        rows: dict[int, list[Row[*tuple[Any, ...]]]] = defaultdict(list)
        for row in self.session.execute(query.order_by(a.start_s, a.id)):
            rows[row.recording_id].append(row)
        self._refresh_names()
        resolved = resolve_statuses(self.session, self.selection.project, self.labels, self.recordings)
        return {
            recording_id: list(
                filter(self._matches_filters, self._make_records(recording_id, rows[recording_id], resolved))
            )
            for recording_id in self.recordings
        }

    def _make_records(
        self, recording_id: int, rows: list[Row[*tuple[Any, ...]]], resolved: dict[int, list[ResolvedAnnotation]]
    ) -> list[AnnotationRecord]:
        """Omit overruled annotations, set `sure` only on accepted ones, and add those that only a decision states."""
        if recording_id not in resolved:
            return [self._make_record(row, sure=row.sure) for row in rows]
        statuses = {item.annotation.id: item.status for item in resolved[recording_id]}
        records = [
            self._make_record(row, sure=statuses[row.id] == "accepted")
            for row in rows
            if statuses[row.id] != "overruled"
        ]
        records += (
            AnnotationRecord(
                *(
                    item.annotation.start_s,
                    item.annotation.end_s,
                    None,
                    None,
                    self.labels.get_name(item.annotation.label_id),
                ),
                channel=resolve_analysis_channel(
                    self.selection.project.channel, self.recordings[recording_id].channels
                ),
                sure=item.status == "accepted",
                extent="clip" if item.annotation.is_clip else "event",
                origin="decision",
                author=self.authors[item.annotation.author_id],
                created_at=self._decision_times[item.annotation.batch_id],
            )
            for item in resolved[recording_id]
            if not item.annotation.id and self.selection.includes_author(item.annotation.author_id)
        )
        return sorted(records, key=lambda record: record.start_s)

    @cached_property
    def _decision_times(self) -> dict[int, datetime]:
        query = select(Decision.batch_id, Decision.created_at).where(Decision.recording_id.in_(self.recordings))
        return dict(self.session.execute(query).all())

    def _make_record(self, row: Row[*tuple[Any, ...]], *, sure: bool) -> AnnotationRecord:
        start_s, end_s, low_hz, high_hz, label_id, channel, _, extent, note, call_type, extra = row[:11]
        annotation_id, origin, author_id, created_at = row[11:15]
        return AnnotationRecord(
            *(start_s, end_s, low_hz, high_hz, self.labels.get_name(label_id), channel),
            sure=sure,
            extent=extent,
            note=note,
            call_type=call_type,
            extra=(extra or {}) if self.selection.shows_coordinates else redact_cell_coordinates(extra or {}),
            id=annotation_id,
            origin=origin,
            author=self.authors[author_id],
            created_at=created_at,
        )

    def _matches_filters(self, record: AnnotationRecord) -> bool:
        filters = self.filters
        return (
            (not filters.label or record.label in self.label_names)
            and (not filters.origin or record.origin in filters.origin)
            and (record.sure or not filters.sure_only)
        )

    def load_reviews(self) -> dict[int, list[ReviewRecord]]:
        """Return the parts of reviews that support absences, and each decision as a review of its one label."""
        query = select(Review.id, Review.created_at).where(self.selection.build_record_condition(Review, self.batch))
        if self.filters.origin:
            query = query.where(Review.origin.in_(self.filters.origin))
        review_times = dict(self.session.execute(query).all())
        self._refresh_names()

        @cache
        def get_names(label_ids: frozenset[int]) -> tuple[str, ...]:
            return tuple(
                label.name for label in self.labels.list_reviewed_labels(label_ids) if label.name in self.label_names
            )

        records: dict[int, list[ReviewRecord]] = defaultdict(list)
        for recording_id, label_data in load_label_data(
            self.session, self.selection.project.id, recording_ids=self.recordings
        ).items():
            for review in sorted(label_data.reviews, key=lambda review: (review.start_s, review.id)):
                if review.id in review_times:
                    scope = (review.channel, review.low_hz, review.high_hz, review.blind, review.id)
                    author, created_at = self.authors[review.author_id], review_times[review.id]
                    records[recording_id] += (
                        ReviewRecord(
                            segment.start_s, segment.end_s, names, *scope, author=author, created_at=created_at
                        )
                        for segment in review.segments or [review]
                        if (names := get_names(segment.label_ids))
                    )
            if label_data.decisions and not self.filters.origin:
                records[recording_id] += self._make_decision_records(label_data)
        return records

    def _make_decision_records(self, label_data: LabelData) -> Iterator[ReviewRecord]:
        """A yes covers only the annotated parts of its span, because any other part would read as an absence."""
        decided_ids = defaultdict(set)
        for decision in label_data.decisions:
            decided_ids[decision[:2]].add(decision.label_id)
        columns = build_label_index(
            self.labels, {annotation.label_id for annotation in label_data.annotations}.union(*decided_ids.values())
        )
        annotations = SpanIndex(list_counted_annotations(label_data, columns))
        # A negative decision on a merged label is stored for each of its aliases.
        for decision in {
            (each.batch_id, self.labels.get_root(each.label_id)): each for each in label_data.decisions
        }.values():
            label, span = self.labels.get_root(decision.label_id), decision[:2]
            if label.name not in self.label_names or not self.selection.includes_author(decision.author_id):
                continue
            if decision.present:
                spans = merge_spans(
                    (max(annotation.start_s, span[0]), min(annotation.end_s, span[1]))
                    for annotation in annotations.find_near(*span)
                    if annotation.label_id in self.labels.list_group_ids(label) and intersects(annotation[:2], span)
                )
            else:
                spans = [span] if decided_ids[span].issuperset(self.labels.list_group_ids(label)) else []
            author, created_at = self.authors[decision.author_id], self._decision_times[decision.batch_id]
            yield from (ReviewRecord(*part, (label.name,), author=author, created_at=created_at) for part in spans)

    def _refresh_names(self) -> None:
        """Reload label and author names after the rows that use them: users keep editing during a download."""
        self.labels = Labels(self.session, self.selection.project.id)
        self.authors = load_author_names(self.session, self.selection.project.id)
