"""Jobs that pre-train and fine-tune a project's map, and store each model version."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.features.annotations.history.changes import get_last_batch_id
from callbox.features.annotations.tables import Annotation
from callbox.features.labels.service import Labels
from callbox.features.maps import sampling
from callbox.features.maps.model_versions import MapVersions, get_current_versions, load_model
from callbox.features.maps.sampling import Minute
from callbox.features.maps.tables import MapState
from callbox.features.maps.training.data_loader import load_levels, make_preemptible, make_preemptible_reporter
from callbox.features.maps.training.service import NO_AUDIO_MESSAGE
from callbox.features.maps.training_labels import MinuteLabels, load_minute_labels
from callbox.features.projects.change_events import REFRESH_MAP, lock_project
from callbox.features.projects.tables import ModelVersion, Project
from callbox.features.recordings.processing import EMBED
from callbox.jobs.leases import JobContext, JobError
from callbox.jobs.queue import is_unfinished, schedule_job
from callbox.jobs.tables import Job
from callbox.learning.maps.box_refinement import refine_box
from callbox.learning.maps.levels import FRAMES_PER_S, FrequencyScale, Levels
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.targets import Excerpt

if TYPE_CHECKING:
    from callbox.learning.maps.vae import EpochLoss

UNIFORM_SAMPLE_S = 6000
LABELLED_SAMPLE_S = 18_000
MAX_MODEL_LABELS = 255
FIRST_EPOCHS, REFRESH_EPOCHS = 100, 30
# A version takes seconds to train, so a change that is small relative to the revision is deferred.
_MIN_REVISION_GROWTH, _OVERDUE_S = 1.05, 600
_UPLOAD_RETRY_DELAY_S = 45
# A label with fewer boxes also trains on its clip-level annotations, at a lower weight.
_MIN_BOX_COUNT, _CLIP_WEIGHT = 5, 0.5
# Lets 44.1 and 48 kHz recordings share a map, whichever rate is more frequent.
_MAX_RANGE_RATIO = 1.25


@make_preemptible
def pretrain_map(context: JobContext, *, band: list[float | None] | None = None) -> None:
    """Pre-train the first map, or a new one for the frequency range `band`."""
    if _pretrain_if_due(context, band=band) is None:
        raise JobError(NO_AUDIO_MESSAGE)
    with context.write() as session:
        schedule_job(session, REFRESH_MAP, project_id=context.project_id)


@make_preemptible
def train_map(context: JobContext, *, epochs: int) -> None:
    if (versions := _pretrain_if_due(context)) is None:
        raise JobError(NO_AUDIO_MESSAGE)
    _update_finetuned_version(context, versions, epochs=epochs, is_requested=True)


@make_preemptible
def refresh_map(context: JobContext, *, overdue: bool = False) -> None:
    """Retrain the map if there are new recordings or labelling records."""
    with context.write() as session:
        uploads = select(Job.id).filter_by(project_id=context.project_id, name=EMBED.name, priority=int(EMBED.priority))
        # Embedding new uploads has priority for the CPU. Background embedding can take days, so it is ignored.
        if session.scalar(uploads.where(is_unfinished()).limit(1)):
            schedule_job(
                session, REFRESH_MAP, project_id=context.project_id, delay_s=_UPLOAD_RETRY_DELAY_S, **context.job.args
            )
            return
    if (versions := _pretrain_if_due(context)) is None:
        return
    with context.backend.read() as session:
        if get_last_batch_id(session, context.project_id) <= session.get_one(MapState, context.project_id).batch_id:
            return
        revision = session.get_one(Project, context.project_id).revision
    has_labels = bool(versions.latest.label_ids)
    if has_labels and not overdue and revision < _MIN_REVISION_GROWTH * versions.latest.revision:
        with context.write() as session:
            schedule_job(session, REFRESH_MAP, project_id=context.project_id, delay_s=_OVERDUE_S, overdue=True)
    else:
        _update_finetuned_version(
            context, versions, epochs=REFRESH_EPOCHS if has_labels else FIRST_EPOCHS, is_requested=False
        )


def _pretrain_if_due(context: JobContext, *, band: list[float | None] | None = None) -> MapVersions | None:
    """Pre-train if there is no map, if its frequency range no longer fits, or if the total duration has doubled."""
    with context.backend.read() as session:
        project = session.get_one(Project, context.project_id)
        versions, durations_s = get_current_versions(session, project), sampling.load_durations(session, project.id)
        default_scale = sampling.get_default_scale(session, project.id)
    if default_scale is None:
        return None
    previous = versions.pretrained.parameters if versions else {}
    low_hz, high_hz = band or previous.get("band") or (0.0, None)
    scale = FrequencyScale(low_hz or 0.0, high_hz or default_scale.high_hz)
    if scale.low_hz >= scale.high_hz:
        scale = default_scale
    is_warm_start = bool(
        versions and not band and 1 / _MAX_RANGE_RATIO < scale.high_hz / previous["high_hz"] < _MAX_RANGE_RATIO
    )
    if versions and is_warm_start:
        if sum(durations_s.values()) < 2 * previous["duration_s"] and project.channel == previous["channel"]:
            return versions
        scale = versions.scale

    from callbox.learning.maps import vae

    levels = load_levels(
        context,
        project,
        sampling.sample_minutes_uniformly(durations_s, budget_s=UNIFORM_SAMPLE_S),
        scale,
        end_progress=0.1,
    )
    start, seed = (
        load_model(context.backend.blobs, versions.pretrained) if versions and is_warm_start else None,
        context.job.id,
    )
    on_epoch = _make_epoch_callback(context, "pre-training", vae.PRETRAINING_EPOCHS, 0.1, 0.2)
    model = vae.pretrain_vae(
        [Excerpt(minute_levels) for minute_levels in levels.values()], scale, seed=seed, start=start, on_epoch=on_epoch
    )
    parameters = {"band": [low_hz, high_hz], "duration_s": sum(durations_s.values()), "epochs": vae.PRETRAINING_EPOCHS}
    version = _build_model_version(context, project, model, "map-pretrained", seed, parameters, data=list(levels))
    with context.write() as session:
        state = _lock_map_state(session, project.id)
        if band or (state and state.pretrained_id) == (versions and versions.pretrained.id):
            session.add(version)
            session.flush()
            if state and is_warm_start:
                state.pretrained_id = version.id
            else:
                session.merge(MapState(project_id=project.id, pretrained_id=version.id, finetuned_id=None, batch_id=0))
            session.flush()
        return get_current_versions(session, project)


def _update_finetuned_version(context: JobContext, versions: MapVersions, *, epochs: int, is_requested: bool) -> None:
    with context.backend.read() as session:
        project = session.get_one(Project, context.project_id)
        batch_id, durations_s = get_last_batch_id(session, project.id), sampling.load_durations(session, project.id)
        labelled_minutes = sampling.sample_labelled_minutes(
            session, project.id, durations_s, budget_s=LABELLED_SAMPLE_S
        )
        label_ids = _list_frequent_label_ids(session, project)
        recordings = sampling.load_recordings(session, (minute.recording_id for minute in labelled_minutes))
        labels_by_minute = load_minute_labels(
            session, project, recordings, labelled_minutes, versions.scale, checked_label_ids=label_ids
        )
    version = None
    if is_requested or any(minute_labels.events or minute_labels.clips for minute_labels in labels_by_minute.values()):
        version = _train_finetuned_version(
            context,
            project,
            versions,
            labels_by_minute,
            label_ids,
            sampling.sample_minutes_uniformly(durations_s, budget_s=UNIFORM_SAMPLE_S),
            epochs,
        )
    with context.write() as session:
        state = _lock_map_state(session, project.id)
        current = get_current_versions(session, project)
        # Another worker may have replaced the model meanwhile; only a requested training overwrites that.
        if (
            state
            and current
            and current.scale == versions.scale
            and (is_requested or current.latest.id == versions.latest.id)
        ):
            if version:
                session.add(version)
                session.flush()
            state.finetuned_id, state.batch_id = version.id if version else None, batch_id


def _train_finetuned_version(
    context: JobContext,
    project: Project,
    versions: MapVersions,
    labels_by_minute: Mapping[Minute, MinuteLabels],
    label_ids: Sequence[int],
    sampled_minutes: Sequence[Minute],
    epochs: int,
) -> ModelVersion:
    from callbox.learning.maps import vae
    from callbox.learning.proposals import detector_training

    levels = load_levels(
        context, project, sorted({*labels_by_minute, *sampled_minutes}), versions.scale, end_progress=0.2
    )
    box_counts = Counter(
        box.label for minute_labels in labels_by_minute.values() for box in minute_labels.events if box.start_s >= 0
    )
    present_ids = {
        box.label for minute_labels in labels_by_minute.values() for box in minute_labels.events + minute_labels.clips
    }
    label_ids = sorted(label_id for label_id in label_ids if label_id in present_ids)
    excerpts = {
        minute: _build_excerpt(
            minute_levels, labels_by_minute.get(minute, MinuteLabels()), label_ids, box_counts, versions.scale
        )
        for minute, minute_levels in levels.items()
    }
    start, seed, excerpt_list = (
        load_model(context.backend.blobs, versions.latest),
        context.job.id,
        list(excerpts.values()),
    )
    on_epoch = _make_epoch_callback(context, "fine-tuning", epochs, 0.2, 0.6)
    model = vae.fine_tune_vae(start, excerpt_list, label_ids, epochs=epochs, seed=seed, on_epoch=on_epoch)
    report = make_preemptible_reporter(context)
    model = detector_training.train_detector(
        model,
        start,
        excerpt_list,
        epochs=epochs,
        seed=seed,
        on_progress=lambda done: report(0.6 + 0.4 * done, stage="boxes"),
    )
    parameters = {
        "epochs": epochs,
        "start_id": versions.latest.id,
        "boxes": box_counts.total(),
        "loss": context.state["loss"],
    }
    data = [[*minute, [astuple(box) for box in excerpt.events]] for minute, excerpt in excerpts.items()]
    return _build_model_version(context, project, model, "map-finetuned", seed, parameters, data=data)


def _build_excerpt(
    levels: Levels,
    minute_labels: MinuteLabels,
    label_ids: Sequence[int],
    box_counts: Counter[int | None],
    scale: FrequencyScale,
) -> Excerpt:
    absent = np.zeros((len(levels) // FRAMES_PER_S, len(label_ids)), bool)
    for column, label_id in enumerate(label_ids):
        absent[:, column] = minute_labels.absent.get(label_id, False)
    clip_boxes = [
        replace(refine_box(levels, scale, box), score=_CLIP_WEIGHT)
        for box in minute_labels.clips
        if box_counts[box.label] < _MIN_BOX_COUNT
    ]
    events = [
        box for box in minute_labels.events + clip_boxes if box.low_hz < scale.high_hz and box.high_hz > scale.low_hz
    ]
    return Excerpt(levels, absent, events, minute_labels.uncertain + minute_labels.clips, minute_labels.rejected)


def _list_frequent_label_ids(session: Session, project: Project) -> list[int]:
    labels, counts = Labels(session, project.id), Counter[int]()
    used = select(Annotation.label_id, func.count()).where(Annotation.project_id == project.id, ~Annotation.deleted)
    for label_id, count in session.execute(used.group_by(Annotation.label_id)):
        if label_id:
            counts[labels.get_root(label_id).id] += count
    return [label_id for label_id, _ in counts.most_common(MAX_MODEL_LABELS)]


def _make_epoch_callback(
    context: JobContext, stage: str, epochs: int, start_progress: float, end_progress: float
) -> Callable[["EpochLoss"], None]:
    """Return a callback that reports each epoch's loss in the job state. A cancelled job stops inside it."""
    losses: list[dict[str, float]] = []
    report = make_preemptible_reporter(context)

    def on_epoch(loss: "EpochLoss") -> None:
        losses.append({name: round(value, 3) for name, value in asdict(loss).items()})
        report(
            start_progress + (end_progress - start_progress) * len(losses) / epochs,
            stage=stage,
            epochs=epochs,
            loss=list(losses),
        )

    return on_epoch


def _build_model_version(
    context: JobContext,
    project: Project,
    model: MapModel,
    kind: str,
    seed: int,
    parameters: dict[str, Any],
    *,
    data: object,
) -> ModelVersion:
    input_settings = {"low_hz": model.scale.low_hz, "high_hz": model.scale.high_hz, "channel": project.channel}
    return ModelVersion(
        project_id=project.id,
        kind=kind,
        space="levels",
        revision=project.revision,
        label_ids=list(model.labels),
        parameters=parameters | input_settings,
        seed=seed,
        weights_blob=context.backend.blobs.put_bytes(model.to_bytes()),
        data_blob=context.backend.blobs.put_bytes(json.dumps(data).encode()),
    )


def _lock_map_state(session: Session, project_id: int) -> MapState | None:
    lock_project(session, session.get_one(Project, project_id))
    return session.get(MapState, project_id)
