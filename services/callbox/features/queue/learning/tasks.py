"""Jobs that assess label quality and replay strategies. A replay stores each finished run, and resumes from it."""

import time
from collections import Counter
from dataclasses import asdict, astuple, replace

import numpy as np
from sqlalchemy import delete, select, update

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.loader import build_label_index, iter_label_data
from callbox.features.annotations.resolution.window_states import PRESENT, UNKNOWN, compute_window_states
from callbox.features.embeddings.matrix import ProjectEmbeddings, load_project_embeddings
from callbox.features.labels.aliases import get_alias_names
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project
from callbox.features.queue.candidates import has_short_last_window
from callbox.features.queue.learning.random_sample import load_random_mask
from callbox.features.queue.tables import Assessment, Replay, ReplayPart
from callbox.features.queue.training_context import load_prior, load_training_context, locate_windows
from callbox.features.queue.training_labels import find_reviewed_windows
from callbox.features.speech.access_policy import load_muted_spans
from callbox.jobs.leases import JobContext, JobError
from callbox.learning.classifiers.model import pack_arrays, unpack_arrays
from callbox.learning.evaluation import cross_validation
from callbox.learning.scoring import sample_rows
from callbox.learning.simulation import results
from callbox.learning.simulation.dataset import Dataset, SimulationError, build_test_mask
from callbox.learning.simulation.simulator import Scores
from callbox.learning.simulation.types import Exclusions, Protocol

# A larger project is randomly sampled down to this size.
MAX_WINDOWS = 20_000
TIME_SLICE_S = 5.0


def run_replay(context: JobContext, replay_id: int) -> None:
    with context.backend.read() as session:
        project, stored_replay = session.get_one(Project, context.project_id), session.get_one(Replay, replay_id)
        windows = stored_replay.windows
        parts = select(ReplayPart.scores).where(ReplayPart.replay_id == replay_id).order_by(ReplayPart.number)
        scores = [Scores(**unpack_arrays(part)) for part in session.scalars(parts)]
    if project.space != stored_replay.space:
        raise JobError("The project was embedded anew during the replay. Start it again.")
    embeddings = load_project_embeddings(context.backend, project)
    if windows is None:
        windows = _collect_reviewed_windows(context, embeddings, stored_replay.label_ids)
        with context.write() as session:
            session.execute(update(Replay).where(Replay.id == replay_id).values(windows=windows))
    dataset, protocol = _build_dataset(context, project, embeddings, windows), Protocol(**stored_replay.protocol)

    tasks, deadline = results.plan_tasks(protocol, stored_replay.strategies), time.monotonic() + TIME_SLICE_S
    for index in range(len(scores), len(tasks)):
        scores.append(results.run_task(dataset, protocol, tasks[index]))
        context.report_progress(len(scores) / len(tasks))
        with context.write() as session:
            session.add(ReplayPart(replay_id=replay_id, number=index, scores=pack_arrays(**vars(scores[-1]))))
        if time.monotonic() >= deadline:
            context.schedule_continuation()
            return

    from callbox.learning.simulation.report import render_simulation_report  # Matplotlib, which no other job needs

    runs = results.collect_runs(dataset, protocol, dict(zip(tasks, scores, strict=True)))
    result = results.summarize_runs(dataset, protocol, runs)
    if (exclusion_counts := unpack_arrays(windows).get("exclusions")) is not None:
        result = replace(result, exclusions=Exclusions(*exclusion_counts.tolist()))
    finished = {"result": asdict(result), "report": render_simulation_report(result, name=project.name)}
    with context.write() as session:
        session.execute(update(Replay).where(Replay.id == replay_id).values(finished))
        session.execute(delete(ReplayPart).where(ReplayPart.replay_id == replay_id))


def _collect_reviewed_windows(context: JobContext, embeddings: ProjectEmbeddings, label_ids: list[int]) -> bytes:
    """Serialize the windows of fully reviewed recordings, except those that are muted, unsure or disputed."""
    rows, present, grid, excluded = [], [], embeddings.grid, Counter[str]()
    with context.backend.read() as session:
        labels = Labels(session, context.project_id)
        columns, muted = (
            build_label_index(labels),
            load_muted_spans(session, session.get_one(Project, context.project_id)),
        )
        label_columns = sorted({columns.column_by_label[label_id] for label_id in label_ids if label_id in labels})
        for recording_id, label_data in iter_label_data(session, context.project_id, list(embeddings.recordings)):
            if not label_data.reviews:
                continue
            row_range = embeddings.recordings[recording_id]
            count = len(row_range.rows) - has_short_last_window(grid, row_range.duration_s)
            starts, ends = grid.get_starts(row_range.duration_s)[:count], grid.get_ends(row_range.duration_s)[:count]
            channel = resolve_analysis_channel(grid.channel, label_data.channels)
            audible = ~grid.find_overlapping(muted.get(recording_id, []), row_range.duration_s)[:count]
            if find_reviewed_windows(label_data, starts, ends, columns, channel)[audible][:, label_columns].all():
                states = compute_window_states(label_data, starts, ends, columns, channel=channel)[:, label_columns]
                resolved = np.flatnonzero((states != UNKNOWN).all(axis=1) & audible)
                excluded["short_windows"] += len(row_range.rows) - count
                excluded["muted_windows"] += count - int(audible.sum())
                excluded["unknown_windows"] += int(audible.sum()) - len(resolved)
                rows.append(row_range.rows.start + resolved)
                present.append(states[resolved] == PRESENT)
    if len(rows) < 2:
        raise JobError(
            f"A replay needs two or more recordings that are reviewed from end to end for all of its labels, and this "
            f"project has {len(rows)}. Review more under Annotate, or leave out labels that were added later."
        )
    window_count = sum(map(len, rows))
    sampled = sample_rows(np.ones(window_count, bool), MAX_WINDOWS, np.random.default_rng(0))
    exclusions = Exclusions(
        unreviewed_recordings=len(embeddings.recordings) - len(rows),
        unsampled_windows=window_count - len(sampled),
        **excluded,
    )
    return pack_arrays(
        **locate_windows(embeddings, np.concatenate(rows)[sampled]),
        labels=np.concatenate(present)[sampled],
        names=np.array([labels.current[column].name for column in label_columns]),
        exclusions=np.array(astuple(exclusions)),
    )


def _build_dataset(context: JobContext, project: Project, embeddings: ProjectEmbeddings, windows: bytes) -> Dataset:
    stored = unpack_arrays(windows)
    recording_ids, names = stored["recording_id"].tolist(), stored["names"].tolist()
    if not embeddings.recordings.keys() >= set(recording_ids):
        raise JobError("A recording was removed during the replay. Start it again.")
    rows = [
        embeddings.recordings[id_].rows[window] for id_, window in zip(recording_ids, stored["window"], strict=True)
    ]
    with context.backend.read() as session:
        alias_names = get_alias_names(Labels(session, project.id))
    prior = load_prior(context.backend.settings, project, names, alias_names)
    try:
        return Dataset(embeddings.vectors[rows], stored["labels"], names, build_test_mask(recording_ids), prior)
    except SimulationError as error:
        raise JobError(f"{error} Every third fully reviewed recording is kept for testing; review more.") from error


def assess_labels(context: JobContext) -> None:
    training_context = load_training_context(context)
    project, embeddings = training_context.project, training_context.embeddings
    with context.backend.read() as session:
        is_random = load_random_mask(session, training_context)
    quality = cross_validation.estimate_quality(
        embeddings.vectors,
        training_context.training_labels,
        recording_ids=embeddings.recording_ids,
        is_random=is_random,
        prior=training_context.prior,
        on_progress=context.report_progress,
    )
    state = {"space": project.space, "revision": project.revision, "label_ids": training_context.columns.label_ids}
    with context.write() as session:
        session.merge(Assessment(project_id=project.id, quality=asdict(quality), **state))
