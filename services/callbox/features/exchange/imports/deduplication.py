"""Detect the rows that a project already has, so that an import is idempotent."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import Row, Select, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from callbox.features.annotations.tables import REVERSAL_KINDS, Annotation, Batch, Change
from callbox.features.detections.tables import Detection
from callbox.features.labels.service import Labels
from callbox.formats.labels import make_label_key
from callbox.formats.provenance import PROVENANCE_COLUMNS
from callbox.formats.records import AnnotationRecord, ParseProblem, RecordingRecord
from callbox.storage.batching import iter_batches

AlignedRecord = tuple[RecordingRecord, AnnotationRecord]
_Row = Row[*tuple[Any, ...]]
_Box = tuple[int | str, ...]

BOX_COLUMNS = ("channel", "start_s", "end_s", "low_hz", "high_hz", "extent", "label_id")


def execute_for_recordings(
    session: Session, query: Select[*tuple[Any, ...]], column: InstrumentedAttribute[int], ids: Collection[int]
) -> Iterator[_Row]:
    """Execute `query` with `column` restricted to `ids`, in batches."""
    for id_batch in iter_batches(sorted(ids)):
        yield from session.execute(query.where(column.in_(id_batch)))


def _quantize_value(value: float, size: float) -> int:
    """Quantize `value` in steps of `size`, to absorb spreadsheet rounding. Step edges avoid round numbers."""
    return math.floor(value / size + math.sqrt(0.2))


class BoxKey(NamedTuple):
    """What makes two rows the same annotation. Times are in steps of 0.1 ms, frequencies in steps of 0.1 Hz."""

    recording_id: int
    channel: int
    start: int
    end: int
    low: int
    high: int
    extent: str
    label: str


def _make_key(
    recording: RecordingRecord,
    channel: int | None,
    start_s: float,
    end_s: float,
    low_hz: float | None,
    high_hz: float | None,
    extent: str,
    label: str,
) -> BoxKey:
    band = (
        _quantize_value(low_hz or 0, 0.1),
        _quantize_value(recording.nyquist_hz if high_hz is None else high_hz, 0.1),
    )
    return BoxKey(
        recording.id, channel or 0, _quantize_value(start_s, 1e-4), _quantize_value(end_s, 1e-4), *band, extent, label
    )


@dataclass(slots=True, eq=False)
class StoredAnnotation:
    row: _Row
    key: BoxKey
    # As it was imported, before any edit, but under its label's current name.
    original_key: BoxKey
    edited_columns: frozenset[str] = frozenset()
    # The undone imports that had removed it in a replacement.
    undone_removal_ids: Sequence[int] = ()


@dataclass(slots=True, eq=False)
class TableRow:
    """A row of a table, and the annotation that represents it."""

    recording: RecordingRecord
    record: AnnotationRecord
    key: BoxKey
    # Stored in the project, or a row of an earlier file of this import. None where this row adds it.
    duplicate_of: "StoredAnnotation | TableRow | None" = None
    new_uuid: UUID | None = None

    @property
    def stored(self) -> StoredAnnotation | None:
        return self.duplicate_of.stored if isinstance(self.duplicate_of, TableRow) else self.duplicate_of

    @property
    def uuid(self) -> UUID:
        if isinstance(self.duplicate_of, StoredAnnotation):
            uuid: UUID = self.duplicate_of.row.uuid
            return uuid
        if self.duplicate_of:
            return self.duplicate_of.uuid
        self.new_uuid = self.new_uuid or uuid4()
        return self.new_uuid


class KnownAnnotations:
    """The stored annotations of some recordings, each found by its box as it is and as it was imported."""

    def __init__(self, session: Session, labels: Labels) -> None:
        self._session = session
        self._get_label_key = cache(lambda name: make_label_key(label.name if (label := labels.find(name)) else name))
        self._get_id_key = cache(lambda label_id: make_label_key(labels.get_name(label_id) or ""))
        self._by_key: dict[BoxKey, list[StoredAnnotation | TableRow]] = defaultdict(list)
        self.by_uuid: dict[UUID, StoredAnnotation] = {}
        # The undone batches that had added each box, and the active imports that removed it in a replacement.
        self.undone_batch_ids: dict[BoxKey, list[int]] = {}
        self.removing_batch_ids: dict[BoxKey, list[int]] = {}

    def load_recordings(self, recordings: Mapping[int, RecordingRecord]) -> None:
        """Read the annotations of `recordings`, which have not been loaded before."""
        changes = self._load_changes(recordings)
        a = Annotation
        stored = select(*(getattr(a, name) for name in BOX_COLUMNS), a.id, a.recording_id, a.uuid, a.origin)
        stored = stored.add_columns(a.sure, a.note, a.call_type, a.extra, a.deleted, a.batch_id, Batch.undone)
        stored = stored.join(Batch).order_by(a.recording_id, a.id)
        for row in execute_for_recordings(self._session, stored, a.recording_id, recordings):
            self._add_annotation(recordings[row.recording_id], row, changes.get(row.id, ()))

    def _load_changes(self, recording_ids: Collection[int]) -> dict[int, list[_Row]]:
        """Return the changes that edits and imports made to each annotation, the oldest first."""
        query = select(Change.fact_id, Change.before, Change.after, Change.batch_id, Batch.kind, Batch.undone)
        query = query.join(Batch).join(Annotation, Annotation.id == Change.fact_id).order_by(Change.id)
        query = query.where(Change.fact_table == Annotation.__tablename__, Annotation.origin == "import")
        query = query.where(Batch.kind.not_in(REVERSAL_KINDS))
        changes: dict[int, list[_Row]] = defaultdict(list)
        for change in execute_for_recordings(self._session, query, Annotation.recording_id, recording_ids):
            changes[change.fact_id].append(change)
        return changes

    def _add_annotation(self, recording: RecordingRecord, row: _Row, changes: Sequence[_Row]) -> None:
        key = self._make_stored_key(recording, row[: len(BOX_COLUMNS)])
        annotation = StoredAnnotation(row, key, key)
        removing_ids = []
        if changes:
            original = {name: value for change in reversed(changes) for name, value in change.before.items()}
            values = [original.get(name, getattr(row, name)) for name in BOX_COLUMNS]
            annotation.original_key = self._make_stored_key(recording, values)
            edits = (change for change in changes if not change.undone and change.kind != "import")
            annotation.edited_columns = frozenset(name for edit in edits for name in edit.after)
            removals = [change for change in changes if change.kind == "import" and change.after.get("deleted")]
            annotation.undone_removal_ids = [removal.batch_id for removal in removals if removal.undone]
            removing_ids = [removal.batch_id for removal in removals if not removal.undone]

        if not row.deleted:
            keys = {key, annotation.original_key}
        elif row.undone:
            for undone_key in {key, annotation.original_key}:
                self.undone_batch_ids.setdefault(undone_key, []).append(row.batch_id)
            return
        elif removing_ids:
            self.removing_batch_ids.setdefault(annotation.original_key, []).extend(removing_ids)
            return
        else:
            keys = {annotation.original_key} if row.origin == "import" else set()
        self.by_uuid[row.uuid] = annotation
        for known_key in keys:
            self._by_key[known_key].append(annotation)

    def _make_stored_key(self, recording: RecordingRecord, values: Sequence[Any]) -> BoxKey:
        channel, start_s, end_s, low_hz, high_hz, extent, label_id = values
        return _make_key(recording, channel, start_s, end_s, low_hz, high_hz, extent, self._get_id_key(label_id))

    def match_rows(self, records: list[AlignedRecord]) -> list[TableRow]:
        """Return one file's distinct rows. Two rows on one box are two annotations if their details differ."""
        rows: dict[tuple[object, ...], TableRow] = {}
        rows_by_key: dict[BoxKey, list[TableRow]] = defaultdict(list)
        for recording, r in records:
            label = self._get_label_key(r.label or "")
            key = _make_key(recording, r.channel, r.start_s, r.end_s, r.low_hz, r.high_hz, r.extent, label)
            content = (key, r.label, r.sure, r.note, r.call_type, *r.extra.items())
            if content not in rows:
                rows[content] = TableRow(recording, r, key)
                rows_by_key[key].append(rows[content])
        for key, same_box in rows_by_key.items():
            if known := self._by_key[key]:
                _pair_duplicates(same_box, known)
            known += [row for row in same_box if row.duplicate_of is None]
        return list(rows.values())


def _pair_duplicates(rows: list[TableRow], known: list[StoredAnnotation | TableRow]) -> None:
    """Pair each of `rows`, which share a box, with a distinct item of `known`, preferring equal details."""
    if len(rows) == len(known) == 1:
        rows[0].duplicate_of = known[0]
        return
    # In reverse, so that `pop` takes the oldest one, and a deleted one last.
    candidates = sorted(known, key=lambda item: isinstance(item, StoredAnnotation) and item.row.deleted)[::-1]
    by_details: dict[tuple[object, ...], list[StoredAnnotation | TableRow]] = defaultdict(list)
    for candidate in candidates:
        by_details[get_details(_get_values(candidate))].append(candidate)
    for row in rows:
        if equal := by_details.get(get_details(row.record)):
            row.duplicate_of = equal.pop()
    paired = {row.duplicate_of for row in rows}
    unpaired = [candidate for candidate in candidates if candidate not in paired]
    for row in rows:
        if row.duplicate_of is None and unpaired:
            row.duplicate_of = unpaired.pop()


def _get_values(annotation: StoredAnnotation | TableRow) -> AnnotationRecord | _Row:
    return annotation.row if isinstance(annotation, StoredAnnotation) else annotation.record


def get_details(values: AnnotationRecord | _Row) -> tuple[object, ...]:
    """Return an annotation's fields other than its box, label and provenance, in a comparable form."""
    extra = frozenset(item for item in (values.extra or {}).items() if item[0] not in PROVENANCE_COLUMNS)
    return (values.sure, values.note.strip(), values.call_type.strip(), extra)


def has_new_details(record: AnnotationRecord, stored: AnnotationRecord | _Row) -> bool:
    """Return whether `record` states a detail that `stored` lacks or has otherwise. An empty cell states nothing."""
    stored_extra = stored.extra or {}
    return (
        record.sure != stored.sure
        or record.note not in ("", stored.note.strip())
        or record.call_type not in ("", stored.call_type.strip())
        or any(
            stored_extra.get(name) != value for name, value in record.extra.items() if name not in PROVENANCE_COLUMNS
        )
    )


def list_skip_warnings(rows: list[TableRow], updated: Collection[StoredAnnotation]) -> list[ParseProblem]:
    """Return one warning for each reason why a stored annotation differs from its duplicate in `rows`."""
    lines: dict[str, list[int | None]] = defaultdict(list)
    for row in rows:
        if (known := row.duplicate_of) is None or known in updated:
            continue
        if isinstance(known, StoredAnnotation) and known.row.deleted:
            lines["deleted"].append(row.record.line)
        elif isinstance(known, StoredAnnotation) and known.key != row.key:
            lines["changed"].append(row.record.line)
        elif has_new_details(row.record, _get_values(known)):
            lines["different"].append(row.record.line)
    return [
        ParseProblem(f"{_SKIP_MESSAGES[reason]} Rows: {len(skipped):,}.", skipped[0], "warning")
        for reason, skipped in lines.items()
    ]


_SKIP_MESSAGES = {
    "different": "The project has this box with other details, such as its note, and keeps its own.",
    "changed": "This box was imported before and has been edited since. The edit stays.",
    "deleted": "This box was imported before and has been deleted since. To bring it back, first undo that import.",
}


class KnownDetections:
    """Stored detections. The same species and span is one detection, under either name; the first score is kept."""

    def __init__(self, session: Session, project_id: int, recordings: Collection[int]) -> None:
        self._key = cache(make_label_key)
        d = Detection
        stored = select(d.batch_id, Batch.undone, d.recording_id, d.channel, d.start_s, d.end_s, d.species)
        stored = stored.add_columns(d.common_name).join(Batch).where(d.project_id == project_id)
        self._batch_ids: dict[_Box, int] = {}
        self._undone_ids: dict[_Box, list[int]] = {}
        for batch_id, undone, *row in execute_for_recordings(session, stored, d.recording_id, recordings):
            for key in self._make_keys(*row):
                if undone:
                    self._undone_ids.setdefault(key, []).append(batch_id)
                else:
                    self._batch_ids[key] = batch_id
        self._seen = set(self._batch_ids)
        # The batches that hold rows which were skipped.
        self.duplicate_batch_ids: set[int] = set()
        # The undone imports whose rows are added again.
        self.undone_batch_ids: set[int] = set()

    def select_new(self, records: list[AlignedRecord]) -> list[AlignedRecord]:
        new = []
        for recording, record in records:
            span = (recording.id, record.channel or 0, record.start_s, record.end_s)
            keys = self._make_keys(*span, record.label or "", record.common_name)
            if self._seen.isdisjoint(keys):
                self._seen.update(keys)
                self.undone_batch_ids.update(*filter(None, map(self._undone_ids.get, keys)))
                new.append((recording, record))
            else:
                self.duplicate_batch_ids.update(filter(None, map(self._batch_ids.get, keys)))
        return new

    def _make_keys(self, recording_id: int, channel: int, start_s: float, end_s: float, *names: str) -> list[_Box]:
        span = (recording_id, channel, _quantize_value(start_s, 1e-4), _quantize_value(end_s, 1e-4))
        return [(*span, self._key(name)) for name in names if name]
