"""Rows derived from each recording's own records, cached so that project statistics need not read all records.

A worker computes an aggregate and stores it. A web process caches a copy, and in each request recomputes the few
recordings that have changed since, so a result is never stale. If too many have changed, it waits for a worker.
"""

import hashlib
import io
import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.aggregates.recording_index import get_recording_index
from callbox.features.aggregates.tables import StoredAggregate
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project
from callbox.jobs.pending import PendingError
from callbox.jobs.queue import JobKind, Priority
from callbox.learning.detection.merging import NO_DETECTIONS, Detections
from callbox.learning.detection.muting import find_muting_changes
from callbox.storage.memory_cache import CacheEntry

COMPUTE_AGGREGATE = JobKind("annotations.summarise", "learn", Priority.INTERACTIVE)
# The most that a request recomputes itself, which takes some tenths of a second.
MAX_INLINE_RECORDINGS, MAX_INLINE_RECORDS = 1000, 10_000
_RECORDING_BATCH_SIZE = 500

# Structured arrays by name, each sorted by its int32 field `recording_id`.
AggregateTables = Mapping[str, np.ndarray]


def build_table(rows: Iterable[Sequence[Any]], **fields: str) -> np.ndarray:
    """Build a table from `rows`, each a recording id followed by `fields`."""
    return np.array(sorted(map(tuple, rows)), [("recording_id", "<i4"), *fields.items()])


@dataclass(frozen=True)
class AggregateSnapshot:
    # The rows reflect every batch up to this one.
    batch_id: int = 0
    # The recordings that are included, sorted, with the durations and muted spans that their rows were computed from.
    ids: Int[np.ndarray, "recordings"] = field(default_factory=lambda: np.empty(0, np.int32))
    durations_s: Float[np.ndarray, "recordings"] = field(default_factory=lambda: np.empty(0))
    muted: Detections = field(default_factory=lambda: NO_DETECTIONS)
    tables: AggregateTables = field(default_factory=dict)

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.ids, self.durations_s, self.muted, *self.tables.values()]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def to_bytes(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), json.dumps([self.batch_id, list(self.tables)]), *self.arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "AggregateSnapshot":
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            header, ids, durations_s, muted, *tables = stored.values()
        batch_id, names = json.loads(header.item())
        return cls(batch_id, ids, durations_s, muted, dict(zip(names, tables, strict=True)))


class _RefreshPlan(NamedTuple):
    snapshot: AggregateSnapshot
    stale: Bool[np.ndarray, "recordings"]
    is_inline: bool


class Aggregate(ABC):
    """Caching and incremental refresh. `RecordingAggregate` supplies the change history of annotations."""

    # Its key in `AGGREGATE_CLASSES`, which is stored.
    name: ClassVar[str]

    def __init__(self, session: Session, project: Project, **arguments: int) -> None:
        self.session, self.project = session, project
        self.recording_index = get_recording_index(session, project)
        self.arguments = {"name": self.name, **arguments}
        self.key = json.dumps(self.arguments, sort_keys=True)
        self._cache_entry = CacheEntry(session, project, self.key)

    @abstractmethod
    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        """Return the rows of some recordings, from their records, durations, muted time and `get_dependencies`."""

    @abstractmethod
    def get_batch_id(self) -> int:
        """Return the id of the project's last batch."""

    @abstractmethod
    def find_changed_ids(self, since_batch_id: int) -> set[int]:
        """Return the ids of the recordings whose records changed after `since_batch_id`."""

    @abstractmethod
    def count_records(self, recording_ids: list[int]) -> int:
        """Return the number of records to read for `recording_ids`, as an estimate of the cost."""

    def get_dependencies(self) -> object:
        """Return all other inputs of the rows. When its `repr` changes, every recording is recomputed."""
        return self.project.grid, [
            (label.id, label.merged_into_id) for label in self.labels.all if label.merged_into_id
        ]

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.session, self.project.id)

    @cached_property
    def dependency_hash(self) -> str:
        return hashlib.sha256(repr((_get_package_version(), self.get_dependencies())).encode()).hexdigest()[:32]

    def load_tables(self) -> AggregateTables:
        """Return the current rows, or raise `PendingError` if a worker must compute them."""
        snapshot, stale, is_inline = self._plan_refresh()
        if not is_inline:
            raise PendingError(COMPUTE_AGGREGATE, self.project.id, **self.arguments)
        return self._cache_entry.put(self.dependency_hash, self._refresh_snapshot(snapshot, stale)).tables

    def load_tables_in_worker(self) -> tuple[AggregateTables, StoredAggregate | None]:
        """Return the current rows at any cost, and the row to store if the cost exceeded the inline limits."""
        snapshot, stale, is_inline = self._plan_refresh()
        snapshot = self._cache_entry.put(self.dependency_hash, self._refresh_snapshot(snapshot, stale))
        return snapshot.tables, None if is_inline else self._to_stored_aggregate(snapshot)

    def compute_chunk(
        self, *, time_limit_s: float, on_progress: Callable[[float], None]
    ) -> tuple[StoredAggregate, bool]:
        """Continue the stored snapshot for about `time_limit_s`. Return the row to store and whether it is complete."""
        snapshot = self._load_stored_snapshot()
        snapshot = self._refresh_snapshot(
            snapshot, self._find_stale_recordings(snapshot), time.monotonic() + time_limit_s, on_progress
        )
        return self._to_stored_aggregate(snapshot), len(snapshot.ids) == len(self.recording_index.ids)

    def _plan_refresh(self) -> _RefreshPlan:
        """Prefer this process's snapshot, and use the stored one if that is no more stale."""
        snapshot = self._cache_entry.get(self.dependency_hash) or AggregateSnapshot()
        if self._can_refresh_inline(stale := self._find_stale_recordings(snapshot)):
            return _RefreshPlan(snapshot, stale, is_inline=True)
        stored = self._load_stored_snapshot()
        if (stale_in_stored := self._find_stale_recordings(stored)).sum() <= stale.sum():
            return _RefreshPlan(stored, stale_in_stored, self._can_refresh_inline(stale_in_stored))
        return _RefreshPlan(snapshot, stale, is_inline=False)

    def _to_stored_aggregate(self, snapshot: AggregateSnapshot) -> StoredAggregate:
        key_columns = {"project_id": self.project.id, "key": self.key, "arguments": self.arguments}
        return StoredAggregate(**key_columns, basis=self.dependency_hash, arrays=snapshot.to_bytes())

    @cached_property
    def _batch_id(self) -> int:
        return self.get_batch_id()

    @cached_property
    def _durations_s(self) -> Float[np.ndarray, "recordings"]:
        return np.asarray(np.nan_to_num(self.recording_index.durations_s))

    def _load_stored_snapshot(self) -> AggregateSnapshot:
        query = select(StoredAggregate.arrays).filter_by(
            project_id=self.project.id, key=self.key, basis=self.dependency_hash
        )
        return AggregateSnapshot.from_bytes(data) if (data := self.session.scalar(query)) else AggregateSnapshot()

    def _find_stale_recordings(self, snapshot: AggregateSnapshot) -> Bool[np.ndarray, "recordings"]:
        """Return a mask of the recordings whose rows are missing or out of date in `snapshot`."""
        index = self.recording_index
        if np.array_equal(snapshot.ids, index.ids):
            stale: np.ndarray = snapshot.durations_s != self._durations_s
        else:
            rows = index.get_row_indices(snapshot.ids)
            has_same_duration = snapshot.durations_s[rows >= 0] == self._durations_s[rows[rows >= 0]]
            stale = ~index.build_mask(snapshot.ids[rows >= 0][has_same_duration])
        stale |= index.build_mask(find_muting_changes(snapshot.muted, index.muted))
        if len(snapshot.ids) and snapshot.batch_id < self._batch_id:
            stale |= index.build_mask(np.fromiter(self.find_changed_ids(snapshot.batch_id), np.int32))
        return stale

    def _can_refresh_inline(self, stale: Bool[np.ndarray, "recordings"]) -> bool:
        ids = self.recording_index.ids[stale]
        # A single recording is always inline, or each edit of a long one would make every request wait for a worker.
        if not 1 < len(ids) <= MAX_INLINE_RECORDINGS:
            return len(ids) <= 1
        return self.count_records(ids.tolist()) <= MAX_INLINE_RECORDS

    def _refresh_snapshot(
        self,
        snapshot: AggregateSnapshot,
        stale: Bool[np.ndarray, "recordings"],
        deadline: float = math.inf,
        on_progress: Callable[[float], None] = lambda progress: None,
    ) -> AggregateSnapshot:
        recording_index, done, chunks = self.recording_index, ~stale, []
        dropped = snapshot.ids[~np.append(done, False)[recording_index.get_row_indices(snapshot.ids)]]
        stale_rows = np.flatnonzero(stale)
        # At least one iteration, so that a project without recordings has its tables too.
        for offset in range(0, len(stale_rows) or not snapshot.tables, _RECORDING_BATCH_SIZE):
            rows = stale_rows[offset : offset + _RECORDING_BATCH_SIZE]
            durations_s = self._durations_s[rows]
            chunks.append(
                self.compute_rows(dict(zip(recording_index.ids[rows].tolist(), durations_s.tolist(), strict=True)))
            )
            done[rows] = True
            on_progress(int(done.sum()) / max(1, len(done)))
            if time.monotonic() > deadline:
                break
        tables = dict(snapshot.tables)
        for name in set(tables).union(*chunks) if chunks or len(dropped) else ():
            tables[name] = _replace_rows(tables.get(name), dropped, [chunk[name] for chunk in chunks if name in chunk])
        return AggregateSnapshot(
            self._batch_id, recording_index.ids[done], self._durations_s[done], recording_index.muted, tables
        )


def _replace_rows(old: np.ndarray | None, dropped: Int[np.ndarray, "ids"], new_chunks: list[np.ndarray]) -> np.ndarray:
    """Return `old` without the recordings in `dropped` and with `new_chunks`, copying unchanged rows as slices."""
    if old is None:
        return np.concatenate(new_chunks)
    new = np.concatenate([old[:0], *new_chunks]) if new_chunks else old[:0]
    ids = np.union1d(dropped, new["recording_id"]) if new_chunks else dropped
    edges = np.array(
        [table["recording_id"].searchsorted(ids, side) for table in (old, new) for side in ("left", "right")]
    )
    edges = edges[:, (edges[0] < edges[1]) | (edges[2] < edges[3])]
    if not edges.size:
        return old
    # As plain bytes, rows are copied several times faster than field by field.
    before, after = (table.view(f"V{old.itemsize}") for table in (old, new))
    runs, offset = list[np.ndarray](), 0
    for first, end, new_first, new_end in edges.T.tolist():
        runs += before[offset:first], after[new_first:new_end]
        offset = end
    return np.concatenate([*runs, before[offset:]]).view(old.dtype)


@cache
def _get_package_version() -> str:
    return metadata.version("callbox")
