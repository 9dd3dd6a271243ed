"""The per-window exports: the table of label states, and embeddings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sqlalchemy import select

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.window_states import ABSENT, PRESENT, UNKNOWN
from callbox.features.embeddings.tables import EmbeddingChunk
from callbox.features.exchange.exports.selection import ExportSelection
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import can_access_speech, is_shared, load_muted_spans
from callbox.formats.archives import ArchiveEntries, stream_npy, stream_zip
from callbox.formats.delimited import tidy
from callbox.formats.records import RecordingRecord
from callbox.learning.embedders.catalogue import DIMENSIONS


def write_window_table(selection: ExportSelection) -> Iterator[bytes]:
    def iter_recordings() -> Iterator[tidy.RecordingWindows]:
        grid = selection.project.grid
        cells = np.empty(3, dtype=object)
        cells[[PRESENT, ABSENT, UNKNOWN]] = 1, 0, None
        for recording, window_states in selection.iter_window_states(selection.iter_batches()):
            starts, ends = grid.get_starts(recording.duration_s).tolist(), grid.get_ends(recording.duration_s).tolist()
            states = (cells[window].tolist() for window in window_states)
            yield tidy.RecordingWindows(
                recording,
                resolve_analysis_channel(selection.project.channel, recording.channels),
                zip(starts, ends, states, strict=True),
            )

    return tidy.write_windows(iter_recordings(), labels=[label.name for label in selection.chosen_labels])


def write_embedding_archive(selection: ExportSelection) -> Iterator[bytes]:
    return stream_zip(_iter_arrays(selection), compress=False)


def _iter_arrays(selection: ExportSelection) -> ArchiveEntries:
    """Yield the arrays of an .npz file, with a row for each embedded window that the user may access."""
    project, grid, backend = selection.project, selection.project.grid, selection.backend
    # These are known at once, so the download begins while the recordings are listed.
    names, embedder = np.array([label.name for label in selection.chosen_labels], dtype=str), np.array(project.embedder)
    yield "embedder.npy", stream_npy([embedder], embedder.dtype.str, ())
    yield "label_names.npy", stream_npy([names], names.dtype.str, names.shape)

    embedded = (
        select(Recording.id, EmbeddingChunk.blob)
        .join(EmbeddingChunk)
        .where(Recording.project_id == project.id, Recording.status == "ready", EmbeddingChunk.space == project.space)
        .where(is_shared(project))
    )
    blobs = defaultdict(list)
    with backend.read() as session:
        for recording_id, blob in session.execute(embedded.order_by(EmbeddingChunk.first_window)):
            blobs[recording_id].append(blob)
        muted = {} if can_access_speech(project) else load_muted_spans(session, project)
    batches = [[recording for recording in batch if recording.id in blobs] for batch in selection.iter_batches()]
    recordings = [recording for batch in batches for recording in batch]

    def drop_muted(recording: RecordingRecord, windows: np.ndarray) -> np.ndarray:
        if spans := muted.get(recording.id):
            return np.asarray(windows[~grid.find_overlapping(spans, recording.duration_s)])
        return windows

    def load_vectors(recording: RecordingRecord) -> np.ndarray:
        stored = np.frombuffer(b"".join(backend.blobs.read_each(blobs[recording.id])), "<f2")
        return drop_muted(recording, stored.reshape(-1, DIMENSIONS[project.embedder]))

    counts = [len(drop_muted(recording, grid.get_starts(recording.duration_s))) for recording in recordings]
    row_count = sum(counts)

    vectors = map(load_vectors, recordings)
    yield "embeddings.npy", stream_npy(vectors, "<f2", (row_count, DIMENSIONS[project.embedder]))
    max_name_length = max((len(recording.name) for recording in recordings), default=1)
    yield (
        "file.npy",
        stream_npy(
            map(np.repeat, (recording.name for recording in recordings), counts), f"<U{max_name_length}", (row_count,)
        ),
    )
    yield (
        "recording_id.npy",
        stream_npy(map(np.repeat, (recording.id for recording in recordings), counts), "<i4", (row_count,)),
    )
    yield (
        "start_s.npy",
        stream_npy(
            (drop_muted(recording, grid.get_starts(recording.duration_s)) for recording in recordings),
            "<f8",
            (row_count,),
        ),
    )
    yield (
        "end_s.npy",
        stream_npy(
            (drop_muted(recording, grid.get_ends(recording.duration_s)) for recording in recordings),
            "<f8",
            (row_count,),
        ),
    )
    label_states = (drop_muted(recording, states) for recording, states in selection.iter_window_states(batches))
    yield "truth.npy", stream_npy(label_states, "i1", (row_count, len(names)))
