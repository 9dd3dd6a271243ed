"""Resolve a label's state in arbitrary clips, on or off the project's window grid."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np
from jaxtyping import Int
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.annotation_states import compute_clip_states
from callbox.features.annotations.resolution.loader import RecordingLabelData, build_label_index, load_label_data
from callbox.features.annotations.resolution.window_states import ABSENT, PRESENT, UNKNOWN
from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.tables import Project
from callbox.intervals import Span
from callbox.learning.detection.merging import Detections
from callbox.storage.batching import iter_batches

Answer = Literal["yes", "no", "unsure"]
# A review covers exactly this clip, and its state is still unknown.
UNSURE = 2
ANSWER_BY_STATE: dict[int, Answer | None] = {PRESENT: "yes", ABSENT: "no", UNSURE: "unsure", UNKNOWN: None}
_RECORDING_BATCH_SIZE = 2000


class ClipStateResolver:
    """The label data of up to a few thousand recordings, for every label or for `only_label`.

    Clips are resolved on `channel`, by default the project's.
    """

    def __init__(
        self,
        session: Session,
        project: Project,
        labels: Labels,
        recording_ids: Collection[int],
        *,
        only_label: Label | None = None,
        channel: int | None = None,
    ) -> None:
        self.columns = build_label_index(labels, [only_label.id] if only_label else None)
        label_ids = list(self.columns.column_by_label) if only_label else None
        self.facts: Mapping[int, RecordingLabelData] = load_label_data(
            session, project.id, recording_ids=list(recording_ids), label_ids=label_ids
        )
        self._channel = project.channel if channel is None else channel

    def resolve_clips(
        self, label_ids: Int[np.ndarray, "detections"] | int, detections: Detections
    ) -> Int[np.ndarray, "detections"]:
        """Return PRESENT, ABSENT, UNSURE or UNKNOWN for each detection's label and clip."""
        states = np.full(len(detections), UNKNOWN, np.int8)
        order = np.argsort(detections["recording_id"], kind="stable")
        ids, clip_label_ids = detections["recording_id"][order], np.broadcast_to(label_ids, len(detections))
        for recording_id in filter(self.facts.__contains__, np.unique(ids)):
            indices = order[ids.searchsorted(recording_id) : ids.searchsorted(recording_id, "right")]
            label_data, recording_label_ids = self.facts[int(recording_id)], clip_label_ids[indices].tolist()
            starts, ends = detections["clip_start_s"][indices], detections["clip_end_s"][indices]
            channel, columns = (
                resolve_analysis_channel(self._channel, label_data.channels),
                [self.columns.column_by_label[label_id] for label_id in recording_label_ids],
            )
            resolved = compute_clip_states(label_data, starts, ends, self.columns, channel=channel)[
                np.arange(len(indices)), columns
            ]
            reviewed_labels: defaultdict[Span, list[frozenset[int]]] = defaultdict(list)
            for review in label_data.reviews:
                if review.includes_channel_and_band(channel):
                    reviewed_labels[review.start_s, review.end_s].append(review.label_ids)
            is_reviewed = [
                any(label_id in checked for checked in reviewed_labels.get((start_s, end_s), ()))
                for label_id, start_s, end_s in zip(recording_label_ids, starts.tolist(), ends.tolist(), strict=True)
            ]
            states[indices] = np.where((resolved == UNKNOWN) & is_reviewed, UNSURE, resolved)
        return states


def load_clip_states(
    session: Session,
    project: Project,
    labels: Labels,
    label: Label | Int[np.ndarray, "clips"],
    clips: Detections,
    *,
    channel: int | None = None,
) -> Int[np.ndarray, "clips"]:
    """Return the state of each of `clips`. `label` is one label, or an array with a label id per clip."""
    only_label = label if isinstance(label, Label) else None
    states = np.empty(len(clips), np.int8)
    for recording_ids in iter_batches(np.unique(clips["recording_id"]).tolist(), _RECORDING_BATCH_SIZE):
        mask = np.isin(clips["recording_id"], recording_ids)
        resolver = ClipStateResolver(session, project, labels, recording_ids, only_label=only_label, channel=channel)
        states[mask] = resolver.resolve_clips(label.id if isinstance(label, Label) else label[mask], clips[mask])
    return states
