"""The job that ranks a project's windows for a search."""

from collections.abc import Sequence
from datetime import time
from functools import partial

import numpy as np
from jaxtyping import Bool, Int
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio, open_audio
from callbox.audio.muting import MutedAudio
from callbox.features.aggregates.recording_index import get_recording_index
from callbox.features.annotations.resolution.clip_states import load_clip_states
from callbox.features.annotations.resolution.window_states import UNKNOWN
from callbox.features.detections.schemas import ClipIn
from callbox.features.detections.tasks import load_job_embedder
from callbox.features.embeddings.matrix import ProjectEmbeddings, load_project_embeddings
from callbox.features.labels.aliases import get_alias_names
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project, Role
from callbox.features.recordings.service import open_recording
from callbox.features.recordings.tables import Recording
from callbox.features.search.schemas import SearchIn
from callbox.features.search.service import get_search_source
from callbox.features.search.tables import Search, SearchExample
from callbox.features.speech.access_policy import can_access_speech, is_shared, load_muted_spans
from callbox.intervals import find_overlapping
from callbox.jobs.leases import JobContext, JobError
from callbox.learning.classifiers.model import LinearModel
from callbox.learning.classifiers.priors import load_birdnet_prior
from callbox.learning.detection.effort import DAY_S, to_day_number
from callbox.learning.detection.merging import (
    DETECTION_DTYPE,
    Detections,
    build_detections,
    concatenate_detections,
    from_recording_spans,
)
from callbox.learning.embedders.catalogue import HIGHEST_HZ, TITLES
from callbox.learning.search.query_embedding import QueryBox, embed_box
from callbox.learning.search.ranking import build_query_model, iter_ranked_rows, refine_query_model
from callbox.storage.batching import iter_batches


def run_search(run: JobContext, *, search_id: int, role: Role) -> None:
    with run.backend.read() as session:
        project, stored = session.get_one(Project, run.project_id), session.get(Search, search_id)
    if stored is None:
        return
    project.role = role
    request, matrix = SearchIn.model_validate(stored.request), load_project_embeddings(run.backend, project)
    if not matrix.recordings:
        raise JobError("No recording is ready to be searched yet.")
    positive_rows, negative_rows = _find_clip_rows(matrix, request.yes), _find_clip_rows(matrix, request.no)
    try:
        query, source_rows = _build_query_model(run, project, matrix, request)
    except AudioError as error:
        raise JobError(str(error)) from error
    query = refine_query_model(
        query, matrix.vectors, live=matrix.live, positive_rows=positive_rows, negative_rows=negative_rows
    )

    with run.backend.read() as session:
        candidate_mask = _build_candidate_mask(session, project, matrix, request)
    candidate_mask[source_rows.start : source_rows.stop] = candidate_mask[positive_rows] = candidate_mask[
        negative_rows
    ] = False
    detections = np.empty(0, DETECTION_DTYPE)
    for rows, scores in iter_ranked_rows(matrix.vectors, query, mask=candidate_mask, count=2 * request.count):
        spans = [(window.recording_id, window.start_s, window.end_s) for window in map(matrix.get_window, rows)]
        ids, starts, ends = np.reshape(spans, (-1, 3)).T
        with run.backend.read() as session:
            detections = np.append(
                detections,
                _select_unanswered(session, project, build_detections(ids, starts, ends, scores), request.label),
            )
        if len(detections) >= request.count:
            break
    results = {
        name: detections[name][: request.count].tolist() for name in ("recording_id", "start_s", "end_s", "score")
    }
    with run.write() as session:
        session.execute(update(Search).where(Search.id == search_id).values(results=results))


def _build_query_model(
    run: JobContext, project: Project, matrix: ProjectEmbeddings, request: SearchIn
) -> tuple[LinearModel, range]:
    """Return the linear model to rank by, and the rows that contain the query audio itself."""
    embedder = load_job_embedder(run, project.embedder)
    if request.species:
        with run.backend.read() as session:
            labels = Labels(session, project.id)
        label = labels.find(request.species)
        other_names = [label.name, *get_alias_names(labels).get(label.name, [])] if label else []
        prior = load_birdnet_prior(run.backend.settings.models_dir, [request.species], {request.species: other_names})
        if prior is None:
            raise JobError(f"BirdNET knows no “{request.species}”. Try its scientific name, or search from an example.")
        return LinearModel(prior.weights, prior.bias), range(0)
    if (request.low_hz or 0) >= (highest_hz := HIGHEST_HZ[project.embedder] / project.speed):
        raise JobError(
            f"This box lies above the {highest_hz / 1000:g} kHz that {TITLES[project.embedder]} hears in this project. "
            "An owner can slow the recordings down under Settings."
        )
    audio = _open_query_audio(run, project, request)
    if request.start_s >= audio.info.duration_s:
        raise JobError(f"The start, {request.start_s:g} s, is past the end of the sound, {audio.info.duration_s:g} s.")
    end_s = audio.info.duration_s if request.end_s is None else request.end_s
    if end_s < request.start_s:
        raise JobError(f"The end, {end_s:g} s, is before the start, {request.start_s:g} s.")
    embeddings = embed_box(
        audio, embedder, matrix.grid, QueryBox(request.start_s, end_s, request.low_hz, request.high_hz)
    )
    source_rows = range(0)
    if row_range := matrix.recordings.get(request.recording_id or 0):
        first = matrix.grid.get_ends(row_range.duration_s).searchsorted(request.start_s, "right")
        source_rows = row_range.rows[
            first : max(first + 1, matrix.grid.get_starts(row_range.duration_s).searchsorted(end_s))
        ]
    return build_query_model(embeddings, matrix.vectors, live=matrix.live, source_rows=source_rows), source_rows


def _open_query_audio(run: JobContext, project: Project, request: SearchIn) -> Audio:
    backend = run.backend
    with backend.read() as session:
        source = get_search_source(session, project, request)
        muted = load_muted_spans(session, project, [request.recording_id or 0])
    if isinstance(source, SearchExample):
        return open_audio(partial(backend.blobs.open, source.blob), key=source.blob, copies=backend.copies)
    assert source is not None
    return MutedAudio(open_recording(backend, source), muted[source.id])


def _find_clip_rows(matrix: ProjectEmbeddings, clips: Sequence[ClipIn]) -> Int[np.ndarray, "clips"]:
    """Return the row of the window that starts nearest to each of `clips`."""
    clip_rows = (
        (matrix.recordings[clip.recording_id].rows, clip) for clip in clips if clip.recording_id in matrix.recordings
    )
    return np.array(
        [rows[min(round(clip.start_s / matrix.grid.hop_s), len(rows) - 1)] for rows, clip in clip_rows], np.int64
    )


def _build_candidate_mask(
    session: Session, project: Project, matrix: ProjectEmbeddings, request: SearchIn
) -> Bool[np.ndarray, "rows"]:
    mask = matrix.audible.copy()
    excluded_ids = [request.recording_id or 0] if request.other_recordings else []
    if not can_access_speech(project):
        excluded_ids += session.scalars(
            select(Recording.id).where(Recording.project_id == project.id, ~is_shared(project))
        )
    for excluded in filter(None, map(matrix.recordings.get, excluded_ids)):
        mask[excluded.rows.start : excluded.rows.stop] = False
    by_time = any(limit is not None for limit in (request.since, request.until, request.from_time, request.to_time))
    if request.site_id is None and not by_time:
        return mask

    index = get_recording_index(session, project)
    site_mask = slice(None) if request.site_id is None else index.site_ids == request.site_id
    # The clock time that row 0 would have, were it a window of the same recording.
    origins_s, at_site = np.full(len(mask), np.nan), np.zeros_like(mask)
    for id_, start_s in zip(index.ids[site_mask].tolist(), index.starts[site_mask].tolist(), strict=True):
        if row_range := matrix.recordings.get(id_):
            rows = slice(row_range.rows.start, row_range.rows.stop)
            origins_s[rows], at_site[rows] = start_s - rows.start * matrix.grid.hop_s, True
    mask &= at_site
    if by_time:
        clock_s = origins_s + np.arange(len(mask)) * matrix.grid.hop_s + 1e-3
        first_s = _to_seconds_of_day(request.from_time)
        since_first_s = clock_s - first_s
        since_first_s -= DAY_S * np.floor(since_first_s / DAY_S)
        mask &= since_first_s < ((_to_seconds_of_day(request.to_time) - first_s) % DAY_S or DAY_S)
        if request.since:
            mask &= clock_s >= to_day_number(request.since) * DAY_S
        if request.until:
            mask &= clock_s < (to_day_number(request.until) + 1) * DAY_S
    return mask


def _to_seconds_of_day(clock: time | None) -> int:
    return 0 if clock is None else 3600 * clock.hour + 60 * clock.minute + clock.second


def _select_unanswered(session: Session, project: Project, windows: Detections, label: str | None) -> Detections:
    """Return the `windows` that are not muted and have no answer for `label`."""
    groups = iter_batches(np.unique(windows["recording_id"]).tolist())
    muted = concatenate_detections(
        from_recording_spans(load_muted_spans(session, project, recording_ids)) for recording_ids in groups
    )
    windows = windows[~find_overlapping(windows, muted)]
    labels = Labels(session, project.id)
    if target_label := labels.find(label or ""):
        windows = windows[load_clip_states(session, project, labels, target_label, windows) == UNKNOWN]
    return np.asarray(windows)
