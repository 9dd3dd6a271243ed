"""Read, embed and store the next chunk of windows of each of several recordings, in workers."""

import io
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.audio.errors import AudioError
from callbox.audio.io.fingerprint import compute_sha256
from callbox.audio.io.reader import AudioInfo, Opener, open_audio
from callbox.features.embeddings.speech_screening import screen_recordings
from callbox.features.embeddings.tables import EmbeddingChunk
from callbox.features.media.overviews import schedule_overview
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.ingest.registration import set_audio_info
from callbox.features.recordings.service import get_audio_info, get_file_opener
from callbox.features.recordings.tables import Recording
from callbox.jobs.leases import JobContext, LeaseLostError
from callbox.jobs.queue import Priority
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.stream import Source, embed_sources
from callbox.storage.embedding_cache import VECTOR_TYPE
from callbox.storage.schema import get_utc_now

# Half an hour of audio on the default grid: under ten seconds on one core.
CHUNK_WINDOWS = 600
_MAX_PREFETCH_BYTES = 2**20
_DECODE_LOCK_TIMEOUT_S = 3

_decode_lock = threading.Lock()


@dataclass(eq=False)
class PendingChunk:
    context: JobContext
    recording: Recording
    source: Source = field(default_factory=Source)
    # How many windows the whole recording has.
    total_windows: int = 0
    blob: str | None = None


def open_chunks(context: JobContext, project: Project, chunks: Sequence[PendingChunk]) -> None:
    """Open each chunk's audio, and store what is still unknown: a lossy file's length, a registered file's hash."""
    stored = select(EmbeddingChunk.recording_id, func.sum(EmbeddingChunk.windows)).where(
        EmbeddingChunk.recording_id.in_([chunk.recording.id for chunk in chunks]), EmbeddingChunk.space == project.space
    )
    with context.backend.read() as session:
        windows_done = dict(session.execute(stored.group_by(EmbeddingChunk.recording_id)).all())
    # From a database, a short recording's few small reads would cost several queries each.
    small = [chunk for chunk in chunks if chunk.recording.path is None and chunk.recording.size <= _MAX_PREFETCH_BYTES]
    contents = dict(
        zip(small, context.backend.blobs.read_each([chunk.recording.sha256 or "" for chunk in small]), strict=True)
    )
    probe_results = {}
    for chunk in chunks:
        recording, sha256 = chunk.recording, chunk.recording.sha256
        try:
            opener: Opener = (
                partial(io.BytesIO, contents[chunk])
                if chunk in contents
                else get_file_opener(context.backend, recording)
            )
            if sha256 is None:
                with opener() as file:
                    sha256 = compute_sha256(file)
            stored_info = None if recording.frames is None else get_audio_info(recording)
            with nullcontext() if stored_info else _acquire_decode_lock():
                audio = open_audio(opener, key=recording.content_key, copies=context.backend.copies, info=stored_info)
        except AudioError as error:
            chunk.source.error = error
            continue
        chunk.source.audio, chunk.total_windows = audio, project.grid.count_windows(audio.info.duration_s)
        chunk.source.windows = range(chunk.total_windows)[windows_done.get(recording.id, 0) :][:CHUNK_WINDOWS]
        if recording.frames is None or recording.sha256 is None:
            probe_results[chunk] = sha256, audio.info
    if probe_results:
        with context.write() as session:
            _store_probe_results(session, probe_results)


def embed_chunks(context: JobContext, project: Project, chunks: Sequence[PendingChunk], embedder: Embedder) -> None:
    by_source = {chunk.source: chunk for chunk in chunks}
    batches: dict[PendingChunk, list[np.ndarray]] = {chunk: [] for chunk in chunks}
    for part, vectors in embed_sources(by_source, embedder, project.grid):
        batches[chunk := by_source[part.source]].append(vectors.astype(VECTOR_TYPE))
        context.report_progress(part.windows.stop / chunk.total_windows if chunk.context is context else 1)
    succeeded = [chunk for chunk in chunks if not chunk.source.error]
    blobs = context.backend.blobs.put_many(
        [io.BytesIO(np.concatenate(batches[chunk]).tobytes()) for chunk in succeeded]
    )
    for chunk, blob in zip(succeeded, blobs, strict=True):
        chunk.blob = blob.key


def store_chunks(context: JobContext, project: Project, chunks: Sequence[PendingChunk]) -> None:
    """Store the vectors, mark complete recordings as ready, and finish the jobs batched with `context`."""
    with context.write() as session:
        current = session.get_one(Project, project.id)
        lock_project(session, current)
        ready = []
        for chunk, recording in _reload_recordings(session, chunks).items():
            is_complete = chunk.source.windows.stop == chunk.total_windows and current.space == project.space
            if not is_complete:
                # A long file must not keep a short one waiting.
                chunk.context.schedule_continuation(
                    priority=max(Priority.BACKGROUND, Priority(chunk.context.job.priority))
                )
            try:
                if chunk.context is not context:
                    chunk.context.finish(session)
            except LeaseLostError:
                continue
            if chunk.source.audio and chunk.source.audio.info.repair != recording.repair:
                set_audio_info(recording, chunk.source.audio.info)
            if chunk.blob:
                key = {"recording_id": recording.id, "space": project.space, "first_window": chunk.source.windows.start}
                session.add(EmbeddingChunk(**key, windows=len(chunk.source.windows), blob=chunk.blob))
            if is_complete:
                ready.append(recording)
        if ready:
            screen_recordings(context.backend, session, current, ready)
            _mark_ready(session, current, ready)


@contextmanager
def _acquire_decode_lock() -> Iterator[None]:
    """Serialize decoding, which is slower in parallel within a process. Proceed without the lock after a timeout."""
    is_acquired = _decode_lock.acquire(timeout=_DECODE_LOCK_TIMEOUT_S)
    try:
        yield
    finally:
        if is_acquired:
            _decode_lock.release()


def _store_probe_results(session: Session, probe_results: dict[PendingChunk, tuple[str, AudioInfo]]) -> None:
    for chunk, recording in _reload_recordings(session, probe_results).items():
        sha256, info = probe_results[chunk]
        duplicate_query = select(Recording.name).where(
            Recording.project_id == recording.project_id, Recording.sha256 == sha256
        )
        # Happens only if an upload and a scan added the same bytes concurrently.
        if recording.sha256 is None and (duplicate_name := session.scalar(duplicate_query)):
            chunk.source.error = AudioError(f"This file is a copy of {duplicate_name}.", code="duplicate-file")
        else:
            recording.sha256 = sha256
            set_audio_info(recording, info)


def _reload_recordings(session: Session, chunks: Iterable[PendingChunk]) -> dict[PendingChunk, Recording]:
    by_id = {chunk.recording.id: chunk for chunk in chunks}
    recordings = session.scalars(select(Recording).where(Recording.id.in_(by_id)).order_by(Recording.id))
    return {by_id[recording.id]: recording for recording in recordings}


def _mark_ready(session: Session, project: Project, recordings: Sequence[Recording]) -> None:
    any_ready = select(Recording.id).where(Recording.project_id == project.id, Recording.status == "ready").limit(1)
    is_first = session.scalar(any_ready) is None
    for recording in recordings:
        recording.status, recording.ready_at = "ready", get_utc_now()
        schedule_overview(session, recording)
    increment_revision(session, project, "recordings", immediate=is_first)
