"""Clip boxes to a recording, and find those that overlap existing annotations and rejections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.audio.io.reader import AudioInfo
from callbox.features.annotations.tables import Annotation, Rejection
from callbox.features.labels.service import Labels
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.learning.maps.boxes import Box, compute_containment, compute_iou
from callbox.storage.batching import iter_batches

_DUPLICATE_IOU = 0.3
_MIN_CONTAINMENT = 0.5
# Bounds the size of the pairwise overlap matrices.
COMPARISON_BATCH_SIZE = 200


def clip_to_recording(boxes: Sequence[Box], info: AudioInfo) -> list[Box]:
    """Clip `boxes` to the recording's duration and Nyquist frequency, and drop those that become empty."""
    clipped = (
        replace(
            box,
            start_s=round(box.start_s, 3),
            end_s=min(round(box.end_s, 3), info.duration_s),
            low_hz=round(box.low_hz, 1),
            high_hz=min(round(box.high_hz, 1), info.sample_rate / 2),
        )
        for box in boxes
    )
    return [box for box in clipped if box.start_s < box.end_s and box.low_hz < box.high_hz]


def find_annotated_boxes(
    session: Session, labels: Labels, recording_levels: RecordingLevels, boxes: Sequence[Box]
) -> Bool[np.ndarray, "boxes"]:
    """Return a mask of the `boxes` that lie mostly inside an annotation of their label, or any if unlabelled."""
    drawn = _load_boxes(session, labels, recording_levels, Annotation, Annotation.extent == "event")
    masks = [np.zeros(0, bool)]
    for chunk in iter_batches(boxes, COMPARISON_BATCH_SIZE):
        label_ids = _to_label_array(chunk)[:, None]
        masks.append(
            (
                (compute_containment(chunk, drawn) >= _MIN_CONTAINMENT)
                & ((label_ids == _to_label_array(drawn)) | (label_ids == 0))
            ).any(axis=1)
        )
    return np.concatenate(masks)


def load_annotated_and_rejected_boxes(session: Session, labels: Labels, recording_levels: RecordingLevels) -> list[Box]:
    """Return the event annotations and rejected proposals on the channel of `recording_levels`."""
    drawn = _load_boxes(session, labels, recording_levels, Annotation, Annotation.extent == "event")
    return drawn + _load_boxes(session, labels, recording_levels, Rejection)


def find_duplicate_boxes(boxes: Sequence[Box], others: Sequence[Box]) -> Bool[np.ndarray, "boxes"]:
    """Return a mask of the `boxes` that duplicate one of `others`. Nested boxes with different labels do not."""
    label_ids, other_label_ids = _to_label_array(boxes)[:, None], _to_label_array(others)
    nested = np.maximum(compute_containment(boxes, others), compute_containment(others, boxes).T) >= _MIN_CONTAINMENT
    same = (compute_iou(boxes, others) >= _DUPLICATE_IOU) | (
        nested & ((label_ids == other_label_ids) | (label_ids == 0) | (other_label_ids == 0))
    )
    is_duplicate: np.ndarray = same.any(axis=1)
    return is_duplicate


def _to_label_array(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([box.label or 0 for box in boxes], int)


def _load_boxes(
    session: Session,
    labels: Labels,
    recording_levels: RecordingLevels,
    table: type[Annotation | Rejection],
    *conditions: ColumnElement[bool],
) -> list[Box]:
    query = select(table.start_s, table.end_s, table.low_hz, table.high_hz, table.label_id)
    query = query.where(
        table.recording_id == recording_levels.recording.id,
        table.channel == recording_levels.channel,
        ~table.deleted,
        *conditions,
    )
    top_hz = recording_levels.info.sample_rate / 2
    return [
        Box(
            start_s,
            end_s,
            low_hz or 0.0,
            top_hz if high_hz is None else high_hz,
            label_id and labels.get_root(label_id).id,
        )
        for start_s, end_s, low_hz, high_hz, label_id in session.execute(query)
    ]
