"""Load annotations, reviews and rejections as per-minute training labels for the map's models."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Bool
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.annotation_states import AnnotationStatus, RecordingResolution
from callbox.features.annotations.resolution.loader import build_label_index, load_label_data
from callbox.features.annotations.resolution.window_states import ABSENT, LabelData, LabelIndex, compute_window_states
from callbox.features.annotations.tables import Annotation, Rejection
from callbox.features.labels.service import Labels
from callbox.features.maps.sampling import Minute
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import get_audio_info
from callbox.features.recordings.tables import Recording
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import MINUTE_S, FrequencyScale
from callbox.storage.batching import iter_batches


@dataclass
class MinuteLabels:
    """The training labels of one minute. Times are relative to its start, and label ids are never aliases."""

    # By label id, the mask of seconds that are marked absent. Labels without such a second are omitted.
    absent: dict[int, Bool[np.ndarray, "seconds"]] = field(default_factory=dict)
    events: list[Box] = field(default_factory=list)
    # Clip-level annotations, such as queue answers: the label is present somewhere in the span.
    clips: list[Box] = field(default_factory=list)
    uncertain: list[Box] = field(default_factory=list)
    rejected: list[Box] = field(default_factory=list)

    def add_box(self, box: Box, *, is_accepted: bool, is_clip: bool) -> None:
        (self.uncertain if not is_accepted else self.clips if is_clip else self.events).append(box)

    def is_absent_under(self, box: Box) -> bool:
        """Return whether `box.label` is marked absent in every second that `box` covers."""
        absent = _slice_under_box(self.absent, box)
        return bool(absent.size and absent.all())


def _slice_under_box(seconds: Mapping[int, Bool[np.ndarray, "seconds"]], box: Box) -> Bool[np.ndarray, "held"]:
    covered = box.get_covered_seconds()
    if box.label is None or box.label not in seconds:
        return np.zeros(0, bool)
    return seconds[box.label][max(0, covered.start) : max(0, covered.stop)]


def load_minute_labels(
    session: Session,
    project: Project,
    recordings: Mapping[int, Recording],
    minutes: Sequence[Minute],
    scale: FrequencyScale,
    *,
    checked_label_ids: Sequence[int] = (),
) -> dict[Minute, MinuteLabels]:
    """Return the labels of `minutes`. `absent` covers the labels used in the recording and `checked_label_ids`."""
    labels = Labels(session, project.id)
    labels_by_minute = {minute: MinuteLabels() for minute in minutes}
    indices_by_recording = defaultdict(list)
    for minute in sorted(labels_by_minute):
        indices_by_recording[minute.recording_id].append(minute.offset_min)

    def iter_minute_boxes(row: Any) -> Iterator[tuple[MinuteLabels, Box]]:
        label = labels.get_root(row.label_id).id if row.label_id else None
        high_hz = scale.high_hz if row.high_hz is None else row.high_hz
        box = Box(row.start_s, row.end_s, row.low_hz or 0.0, high_hz, label)
        first = int(box.start_s // MINUTE_S)
        for index in range(first, max(first + 1, math.ceil(box.end_s / MINUTE_S))):
            if minute_labels := labels_by_minute.get(Minute(row.recording_id, index)):
                yield minute_labels, box.shift_time(-index * MINUTE_S)

    for ids in iter_batches(list(indices_by_recording)):
        statuses: dict[int, AnnotationStatus] = {}
        for recording_id, label_data in load_label_data(session, project.id, recording_ids=ids).items():
            resolution = RecordingResolution(label_data, labels, project.grid, recordings[recording_id].duration_s or 0)
            statuses.update((item.annotation.id, item.status) for item in resolution.resolve_annotations())
            columns = build_label_index(labels, [*resolution.label_index.label_ids, *checked_label_ids])
            minute_states = _compute_second_states(
                label_data, columns, recordings[recording_id], project, indices_by_recording[recording_id], scale
            )
            for index, states in zip(indices_by_recording[recording_id], minute_states, strict=True):
                labels_by_minute[Minute(recording_id, index)].absent = _group_masks_by_label(states == ABSENT, columns)

        for row in _load_box_rows(session, Annotation, ids, Annotation.id, Annotation.extent):
            if (status := statuses.get(row.id, "overruled")) == "overruled":
                continue
            is_analysis_channel = row.channel == resolve_analysis_channel(
                project.channel, recordings[row.recording_id].channels
            )
            for minute_labels, box in iter_minute_boxes(row):
                minute_labels.add_box(
                    box, is_accepted=is_analysis_channel and status == "accepted", is_clip=row.extent == "clip"
                )
        for row in _load_box_rows(session, Rejection, ids):
            if row.channel == resolve_analysis_channel(project.channel, recordings[row.recording_id].channels):
                for minute_labels, box in iter_minute_boxes(row):
                    minute_labels.rejected.append(box)
    return labels_by_minute


def _load_box_rows(
    session: Session, table: type[Annotation | Rejection], ids: Sequence[int], *extra_columns: Any
) -> Sequence[Any]:
    location_columns = (table.recording_id, table.channel, table.start_s, table.end_s, table.low_hz, table.high_hz)
    query = select(*location_columns, table.label_id, *extra_columns).where(table.recording_id.in_(ids), ~table.deleted)
    return session.execute(query.order_by(table.id)).all()


def _compute_second_states(
    label_data: LabelData,
    columns: LabelIndex,
    recording: Recording,
    project: Project,
    minute_indices: Sequence[int],
    scale: FrequencyScale,
) -> list[np.ndarray]:
    """Return the label states of each second, in one array per minute."""
    info = get_audio_info(recording)
    starts = (np.array(minute_indices)[:, None] * MINUTE_S + np.arange(MINUTE_S, dtype=float)).ravel()
    starts = starts[starts < info.duration_s]
    states = compute_window_states(
        label_data,
        starts,
        np.minimum(starts + 1, info.duration_s),
        columns,
        channel=resolve_analysis_channel(project.channel, recording.channels),
        low_hz=scale.low_hz,
        high_hz=min(scale.high_hz, info.sample_rate / 2),
    )
    return np.split(states, np.arange(1, len(minute_indices)) * MINUTE_S)


def _group_masks_by_label(
    mask: Bool[np.ndarray, "seconds labels"], columns: LabelIndex
) -> dict[int, Bool[np.ndarray, "seconds"]]:
    return {columns.label_ids[column]: mask[:, column] for column in np.flatnonzero(mask.any(axis=0))}
