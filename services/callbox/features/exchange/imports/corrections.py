"""Find the earlier import of which a table is a corrected version."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import PureWindowsPath
from uuid import UUID

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session, aliased

from callbox.features.annotations.tables import Batch
from callbox.features.exchange.imports.deduplication import (
    BOX_COLUMNS,
    BoxKey,
    KnownAnnotations,
    StoredAnnotation,
    TableRow,
    execute_for_recordings,
)
from callbox.features.exchange.imports.schemas import FileReport
from callbox.features.exchange.imports.tables import ImportedTable
from callbox.formats.coordinates import redact_coordinates
from callbox.formats.limits import MAX_FILES

# Of the union of two time spans: with this much in common, they are two versions of one box.
_MIN_OVERLAP_RATIO = 0.5
# Per recording. Every table of an import is compared with each of these, the newest ones.
_MAX_COMPARED_TABLES = 100


@dataclass(eq=False)
class TableRows:
    """The annotation rows of one file of an import."""

    report: FileReport
    recording_ids: list[int]
    rows: list[TableRow]
    author_id: int

    @property
    def name(self) -> str:
        return redact_coordinates(self.report.name)

    def group_by_recording(self) -> dict[int, list[TableRow]]:
        groups: dict[int, list[TableRow]] = {recording_id: [] for recording_id in self.recording_ids}
        for row in self.rows:
            groups[row.recording.id].append(row)
        return groups


@dataclass(eq=False)
class EarlierPart:
    """An active `ImportedTable`: one table on one recording."""

    table: ImportedTable
    known: KnownAnnotations

    @property
    def table_key(self) -> tuple[int, int]:
        return self.table.batch_id, self.table.file_index

    @cached_property
    def annotations(self) -> set[StoredAnnotation]:
        candidates = (self.known.by_uuid.get(UUID(text)) for text in self.table.annotation_uuids)
        return {annotation for annotation in candidates if annotation}


@dataclass(eq=False)
class Comparison:
    """A table of this import and an earlier one, on the recordings that both cover."""

    table: TableRows
    parts: list[EarlierPart] = field(default_factory=list)
    row_count: int = 0
    earlier_count: int = 0
    same_row_count: int = 0
    # These include the rows that differ only in their label.
    same_bounds_count: int = 0
    # New rows that are other versions of boxes which a person has moved, relabelled or deleted since.
    superseded: dict[TableRow, StoredAnnotation] = field(default_factory=dict)

    def add_part(self, part: EarlierPart, rows: Sequence[TableRow], bounds: set[tuple[object, ...]]) -> None:
        self.parts.append(part)
        missing = part.annotations.difference(row.stored for row in rows)
        superseded = _pair_with_edited([row for row in rows if row.duplicate_of is None], missing)
        missing.difference_update(superseded.values())
        same_row_count = len(part.annotations) - len(missing)
        self.superseded |= superseded
        self.row_count += len(rows)
        self.earlier_count += len(part.annotations)
        self.same_row_count += same_row_count
        self.same_bounds_count += same_row_count + sum(annotation.original_key[:-1] in bounds for annotation in missing)

    @property
    def earlier(self) -> ImportedTable:
        return self.parts[0].table

    @property
    def has_same_name(self) -> bool:
        return is_same_name(self.earlier.name, self.table.name)

    @property
    def has_same_bounds(self) -> bool:
        return 0 < self.earlier_count <= 2 * self.same_bounds_count

    @property
    def is_same_table(self) -> bool:
        """Whether the evidence is strong. Tables of different species may share every box, if those are clips."""
        if self.has_same_name or not self.earlier.name:
            return self.has_same_bounds
        return 0 < self.earlier_count <= 2 * self.same_row_count

    @property
    def rank(self) -> tuple[int, ...]:
        is_equal = self.same_row_count == self.earlier_count == self.row_count
        return is_equal, self.is_same_table, self.earlier.name == self.table.name, self.has_same_name, self.earlier.id


@lru_cache(maxsize=MAX_FILES)
def _get_base_name(path: str) -> str:
    return PureWindowsPath(path).name.casefold()


def is_same_name(first: str, second: str) -> bool:
    return _get_base_name(first) == _get_base_name(second)


def load_parts(
    session: Session, known: KnownAnnotations, recording_ids: Collection[int]
) -> dict[int, list[EarlierPart]]:
    """Return the active imported tables of each of `recording_ids`."""
    parts: dict[int, list[EarlierPart]] = defaultdict(list)
    for (table,) in execute_for_recordings(session, select_active_tables(), ImportedTable.recording_id, recording_ids):
        parts[table.recording_id].append(EarlierPart(table, known))
    return parts


def select_active_tables() -> Select[ImportedTable]:
    replacing = aliased(Batch)
    is_replaced = exists().where(replacing.id == ImportedTable.replaced_by_id, ~replacing.undone)
    query = select(ImportedTable).join(Batch, Batch.id == ImportedTable.batch_id)
    return query.where(~Batch.undone, ~is_replaced).order_by(ImportedTable.id)


def find_earlier_versions(table: TableRows, parts: dict[int, list[EarlierPart]], actor_id: int) -> list[Comparison]:
    """Compare `table` with `parts`, and return the best match for each of its recordings, with only those parts."""
    comparisons: dict[tuple[int, int], Comparison] = {}
    for recording_id, rows in table.group_by_recording().items():
        recent_parts = parts.get(recording_id, [])[-_MAX_COMPARED_TABLES:]
        bounds: set[tuple[object, ...]] = {row.key[:-1] for row in rows} if recent_parts else set()
        for part in recent_parts:
            if part.table_key not in comparisons:
                comparisons[part.table_key] = Comparison(table)
            comparisons[part.table_key].add_part(part, rows, bounds)
    # Raven gives every observer's table of a recording the same name, so a name counts only for one's own import.
    candidates = [
        candidate
        for candidate in comparisons.values()
        if candidate.has_same_bounds or (candidate.has_same_name and candidate.earlier.author_id == actor_id)
    ]
    best: list[Comparison] = []
    matched_ids: set[int] = set()
    for comparison in sorted(candidates, key=lambda candidate: candidate.rank, reverse=True):
        comparison.parts = [part for part in comparison.parts if part.table.recording_id not in matched_ids]
        matched_ids.update(part.table.recording_id for part in comparison.parts)
        if comparison.parts:
            best.append(comparison)
    return best


def _pair_with_edited(
    new_rows: Sequence[TableRow], missing: Iterable[StoredAnnotation]
) -> dict[TableRow, StoredAnnotation]:
    """Pair each of `missing` that a person has moved, relabelled or deleted with the new row that overlaps it most."""
    pairs: dict[TableRow, StoredAnnotation] = {}
    edited = [stored for stored in missing if not stored.edited_columns.isdisjoint((*BOX_COLUMNS, "deleted"))]
    by_start = sorted(new_rows, key=_get_start) if edited else []
    for annotation in sorted(edited, key=lambda stored: stored.row.id):
        old = annotation.original_key
        # A row that starts any earlier is too long to reach the ratio.
        first = bisect_left(by_start, old.end - (old.end - old.start) / _MIN_OVERLAP_RATIO, key=_get_start)
        nearby = by_start[first : bisect_right(by_start, old.end, key=_get_start)]
        ratios = {row: _compute_overlap_ratio(row.key, old) for row in nearby if row not in pairs}
        if ratios and ratios[best := max(ratios, key=ratios.__getitem__)] >= _MIN_OVERLAP_RATIO:
            pairs[best] = annotation
    return pairs


def _get_start(row: TableRow) -> int:
    return row.key.start


def _compute_overlap_ratio(first: BoxKey, second: BoxKey) -> float:
    """Return the intersection over union in time, or 0 for another channel, label or band."""
    is_same_band = first.low <= second.high and second.low <= first.high
    if not is_same_band or (first.channel, first.label) != (second.channel, second.label):
        return 0.0
    union = max(first.end, second.end) - min(first.start, second.start)
    return (min(first.end, second.end) - max(first.start, second.start)) / union if union else 1.0
