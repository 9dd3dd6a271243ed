"""A project's embeddings as one matrix, for workers that train or search."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int
from sqlalchemy import select

from callbox.features.embeddings.tables import EmbeddingChunk
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.learning.embedders.catalogue import DIMENSIONS
from callbox.learning.windows import WindowGrid
from callbox.storage.backend import Backend
from callbox.storage.embedding_cache import open_embedding_matrix
from callbox.storage.memory_cache import load_data_versions


@dataclass(frozen=True)
class RecordingWindow:
    recording_id: int
    index: int
    start_s: float
    end_s: float


@dataclass(frozen=True)
class RowRange:
    """The matrix rows of one recording's windows."""

    rows: range
    duration_s: float
    missing: bool = False


@dataclass(frozen=True)
class ProjectEmbeddings:
    """Row indices are valid only in this worker, so store windows, never rows."""

    vectors: Float[np.ndarray, "rows dimensions"]
    live: Bool[np.ndarray, "rows"]
    grid: WindowGrid
    recordings: dict[int, RowRange]

    @cached_property
    def recording_ids(self) -> Int[np.ndarray, "rows"]:
        """Each row's recording id, or 0 for a row that is not live."""
        ids = np.zeros(len(self.live), np.int32)
        for recording_id, row_range in self.recordings.items():
            ids[row_range.rows.start : row_range.rows.stop] = recording_id
        return ids

    @cached_property
    def audible(self) -> Bool[np.ndarray, "rows"]:
        """The live rows that can be offered to a user. A missing file's rows are still used for training."""
        audible = self.live.copy()
        for row_range in self.recordings.values():
            if row_range.missing:
                audible[row_range.rows.start : row_range.rows.stop] = False
        return audible

    def get_window(self, row: int) -> RecordingWindow:
        recording_id = int(self.recording_ids[row])
        row_range = self.recordings[recording_id]
        index = int(row) - row_range.rows.start
        return RecordingWindow(recording_id, index, *self.grid.get_span(index, row_range.duration_s))


# With thousands of recordings, listing them takes longer than a search.
_cached: tuple[object, ProjectEmbeddings] | None = None


def load_project_embeddings(backend: Backend, project: Project) -> ProjectEmbeddings:
    """Memory-map the vectors of every ready recording. Jobs share the result, so it must not be modified."""
    global _cached
    with backend.read() as session:
        recordings_version = load_data_versions(session, project.id).recordings
    version, cached = (backend.settings.cache_dir, project.id, project.space, recordings_version), _cached
    if cached and cached[0] == (version, _get_mtime_ns(cached[1])):
        return cached[1]
    matrix = _open_matrix(backend, project)
    _cached = (version, _get_mtime_ns(matrix)), matrix
    return matrix


def _get_mtime_ns(matrix: ProjectEmbeddings) -> int | None:
    path = Path(getattr(matrix.vectors, "filename", ""))
    return path.stat().st_mtime_ns if path.is_file() else None


def _open_matrix(backend: Backend, project: Project) -> ProjectEmbeddings:
    """List the recordings, and fetch the vectors that this worker has not seen."""
    with backend.read() as session:
        chunks = session.execute(
            select(Recording.id, Recording.duration_s, Recording.missing, EmbeddingChunk.blob)
            .join(EmbeddingChunk)
            .where(
                Recording.project_id == project.id, Recording.status == "ready", EmbeddingChunk.space == project.space
            )
            .order_by(Recording.id, EmbeddingChunk.first_window)
        ).all()
    blobs = {recording: [row.blob for row in rows] for recording, rows in groupby(chunks, lambda row: row[:3])}
    matrix = open_embedding_matrix(
        backend.settings.cache_dir / "pools" / str(project.id) / project.space,
        dimensions=DIMENSIONS[project.embedder],
        parts=[(str(recording_id), keys) for (recording_id, *_), keys in blobs.items()],
        fetch=backend.blobs.read_each,
    )
    row_ranges = zip(blobs, matrix.first_rows.tolist(), matrix.counts.tolist(), strict=True)
    recordings = {
        id_: RowRange(range(first, first + count), *metadata) for (id_, *metadata), first, count in row_ranges
    }
    return ProjectEmbeddings(matrix.vectors, matrix.live, project.grid, recordings)
