"""Convert selected map points to annotations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from callbox.actor import Actor
from callbox.errors import InvalidError, NotFoundError, TooLargeError
from callbox.features.annotations.history.service import start_batch
from callbox.features.annotations.schemas import AnnotationOut
from callbox.features.annotations.serialization import serialize_annotations
from callbox.features.annotations.service import AnnotationDraft, add_annotations
from callbox.features.labels.service import ensure_labels, lock_labels
from callbox.features.maps.model_versions import get_current_versions
from callbox.features.maps.overlap import clip_to_recording, find_annotated_boxes
from callbox.features.maps.privacy import load_hidden_spans
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.features.maps.sampling import load_recordings
from callbox.features.maps.training.service import require_default_scale
from callbox.features.projects.access import get_project
from callbox.intervals import overlaps_any
from callbox.learning.maps.box_refinement import convert_points_to_boxes
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import MINUTE_S
from callbox.storage.backend import Backend

MAX_SELECTED_POINTS = 20_000
MAX_MINUTES = 2000


class SelectedPoint(NamedTuple):
    recording_id: int
    second: int
    band: int | None


@dataclass(frozen=True)
class LassoResult:
    annotations: list[AnnotationOut]
    # None if every box was skipped.
    batch_id: int | None
    skipped: int


def annotate_points(
    backend: Backend,
    *,
    actor: Actor,
    project_id: int,
    points: Sequence[SelectedPoint],
    label: str | None,
    label_id: int | None,
) -> LassoResult:
    """Merge adjacent `points` into refined boxes and add them in one batch, skipping those already annotated."""
    if label and label_id is not None:
        raise InvalidError("Give either `label` or `label_id`.", code="label-given-twice")
    if len({(point.recording_id, point.second // MINUTE_S) for point in points}) > MAX_MINUTES:
        raise TooLargeError(
            f"These dots lie in over {MAX_MINUTES:,} different minutes. Select fewer at a time.",
            code="too-many-minutes",
        )
    by_recording = defaultdict(list)
    for point in points:
        by_recording[point.recording_id].append(point)
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="annotator")
        recordings = load_recordings(session, by_recording)
        for recording_id in by_recording:
            if recording_id not in recordings or recordings[recording_id].project_id != project.id:
                raise NotFoundError(f"This project has no recording {recording_id}.", code="recording-not-found")
        hidden = {
            recording_id: load_hidden_spans(session, project, recording)
            for recording_id, recording in recordings.items()
        }
        versions = get_current_versions(session, project)
        scale = versions.scale if versions else require_default_scale(session, project)
    levels_by_recording = {
        recording_id: RecordingLevels(backend, recordings[recording_id], scale, channel=project.channel)
        for recording_id in by_recording
    }
    boxes_by_recording = {
        recording_id: clip_to_recording(
            list(_iter_boxes(levels_by_recording[recording_id], recording_items)),
            levels_by_recording[recording_id].info,
        )
        for recording_id, recording_items in by_recording.items()
    }

    with backend.write() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="annotator")
        if label_id is not None:
            labels = lock_labels(session, project)
            labels.require_by_id(label_id)
            label = labels.get_unmerged(label_id).name
        is_new_label = lock_labels(session, project).find(label or "") is None
        labels = ensure_labels(session, project, [label or ""])
        target_label = labels.find(label) if label else None
        drafts = {}
        for recording_id, boxes in boxes_by_recording.items():
            boxes = [
                replace(box, label=target_label.id if target_label else None)
                for box in boxes
                if not overlaps_any((box.start_s, box.end_s), hidden[recording_id])
            ]
            annotated_mask = find_annotated_boxes(session, labels, levels_by_recording[recording_id], boxes)
            drafts[recording_id] = [
                AnnotationDraft(
                    box.start_s,
                    box.end_s,
                    box.low_hz,
                    box.high_hz,
                    label,
                    levels_by_recording[recording_id].channel,
                    origin="lasso",
                )
                for box, is_annotated in zip(boxes, annotated_mask, strict=True)
                if not is_annotated
            ]
        count = sum(map(len, drafts.values()))
        skipped = sum(map(len, boxes_by_recording.values())) - count
        if not count:
            return LassoResult([], None, skipped)
        batch = start_batch(session, actor=actor, project=project, kind="lasso", count=count)
        if target_label and is_new_label:
            target_label.batch_id = batch.id
        annotations = [
            annotation
            for recording_id, recording_items in drafts.items()
            for annotation in (
                add_annotations(session, batch, project, recordings[recording_id], recording_items)
                if recording_items
                else []
            )
        ]
        return LassoResult(serialize_annotations(session, annotations), batch.id, skipped)


def _iter_boxes(recording_levels: RecordingLevels, points: Sequence[SelectedPoint]) -> Iterator[Box]:
    """Yield the boxes of `points`. Consecutive minutes are read together, so that a call across two gets one box."""
    if (last := max(point.second for point in points)) >= recording_levels.info.duration_s:
        name, duration_s = recording_levels.recording.name, recording_levels.info.duration_s
        raise InvalidError(f"A dot at {last} s is past the end of {name}, {duration_s:g} s.", code="past-end")
    # Refinement may extend a box into the previous or next second.
    nearby_seconds = np.array([point.second for point in points])[:, None] + [-1, 0, 1]
    minutes = np.unique((nearby_seconds // MINUTE_S).clip(0, recording_levels.minute_count - 1))
    for minute_run in np.split(minutes, np.flatnonzero(np.diff(minutes) > 1) + 1):
        start_s, end_s = int(minute_run[0]) * MINUTE_S, (int(minute_run[-1]) + 1) * MINUTE_S
        cells = [(point.second - start_s, point.band) for point in points if start_s <= point.second < end_s]
        for box in convert_points_to_boxes(
            recording_levels.load_minutes(minute_run.tolist()), recording_levels.scale, cells
        ):
            yield box.shift_time(start_s)
