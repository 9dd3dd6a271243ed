"""Materialized aggregates of annotations and reviews for reports."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np
from sqlalchemy.orm import Session

from callbox.features.aggregates.base import AggregateTables
from callbox.features.annotations.aggregate import RecordingAggregate
from callbox.features.annotations.resolution.annotation_states import POINT_S, RecordingResolution, ResolvedAnnotation
from callbox.features.annotations.resolution.loader import (
    RecordingLabelData,
    build_label_index,
    compute_grid_states,
    load_label_data,
)
from callbox.features.annotations.resolution.window_states import ABSENT, UNKNOWN, LabelIndex
from callbox.features.detections.results import DetectorResults
from callbox.features.detections.tables import Detector
from callbox.features.projects.tables import Project
from callbox.learning.detection.merging import (
    build_detections,
    compute_window_union,
    concatenate_detections,
    from_spans,
    merge_windows,
)
from callbox.learning.detection.muting import trim_muted_clips


class ConfirmedEventAggregate(RecordingAggregate):
    """The accepted annotations that are not wholly muted, merged like detections, under each label's id.

    The contested ones, and the removed ones that a review endorsed, are under `get_contested_key` of that id.
    """

    name = "confirmed_events"

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        spans: defaultdict[str, list[tuple[int, float, float]]] = defaultdict(list)
        for id_, label_data in load_label_data(self.session, self.project.id, recording_ids=list(durations_s)).items():
            resolution = RecordingResolution(label_data, self.labels, self.project.grid, durations_s[id_])
            removed = [
                ResolvedAnnotation(annotation, "contested") for annotation in resolution.list_open_endorsements()
            ]
            for item in resolution.resolve_annotations() + removed:
                start_s, end_s, label_id = item.annotation[:3]
                if label_id and item.status != "overruled":
                    root_id = self.labels.get_root(label_id).id
                    key = str(root_id) if item.status == "accepted" else get_contested_key(root_id)
                    spans[key].append((id_, start_s, max(end_s, start_s + POINT_S)))
        muted = self.recording_index.muted[np.isin(self.recording_index.muted["recording_id"], list(durations_s))]
        return {
            key: merge_windows(trim_muted_clips(from_spans(label_spans), muted)) for key, label_spans in spans.items()
        }


def get_contested_key(label_id: int) -> str:
    return f"contested_{label_id}"


class ReviewEffortAggregate(RecordingAggregate):
    """The spans with a known state for a label (`settled`), and those that a survey review covers (`searched`).

    Only `searched` can yield a 0: a "no" on a clip that a model selected is not a survey of the site.
    """

    name = "review_effort"

    def __init__(self, session: Session, project: Project, *, label_id: int) -> None:
        super().__init__(session, project, label_id=label_id)
        self._label_id = label_id

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        session, columns = self.session, build_label_index(self.labels, [self._label_id])
        label_data_by_id = load_label_data(
            session, self.project.id, recording_ids=list(durations_s), label_ids=list(columns.column_by_label)
        )
        settled, searched, by_key = (
            list[np.ndarray](),
            list[np.ndarray](),
            dict[Hashable, tuple[np.ndarray, np.ndarray]](),
        )
        for id_, duration_s in durations_s.items():
            if (label_data := label_data_by_id.get(id_)) and duration_s:
                # Without annotations the result depends only on the reviews, which most recordings share.
                review_keys = frozenset(review._replace(author_id=0, batch_id=0, id=0) for review in label_data.reviews)
                key = (
                    id_
                    if label_data.annotations or label_data.decisions
                    else (duration_s, label_data.channels, review_keys)
                )
                if key not in by_key:
                    by_key[key] = self._find_windows(label_data, duration_s, columns)
                for parts, (starts, ends) in zip((settled, searched), by_key[key], strict=True):
                    parts.append(build_detections(id_, starts, ends, 1.0))
        unmuted = self.recording_index.filter_unmuted
        return {
            "settled": compute_window_union(unmuted(concatenate_detections(settled))),
            "searched": compute_window_union(unmuted(concatenate_detections(searched))),
        }

    def _find_windows(
        self, label_data: RecordingLabelData, duration_s: float, columns: LabelIndex
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the starts and ends of the settled windows, and of the searched ones."""
        grid = self.project.grid
        spans = np.array([grid.get_starts(duration_s), grid.get_ends(duration_s)])
        is_settled = compute_grid_states(label_data, grid, duration_s, columns)[:, 0] != UNKNOWN
        resolution = RecordingResolution(label_data, self.labels, grid, duration_s)
        # An accepted annotation on another channel settles its windows too.
        if any(annotation.channel != resolution.analysis_channel for annotation in label_data.annotations):
            accepted = (item.annotation for item in resolution.resolve_annotations() if item.status == "accepted")
            windows = {
                window
                for annotation in accepted
                if annotation.label_id
                for window in resolution.find_windows(annotation)
            }
            is_settled |= [window in windows for window in zip(*spans.tolist(), strict=True)]
        surveys = [review._replace(segments=()) for review in label_data.reviews if not review.is_answer]
        is_covered = (
            compute_grid_states(
                RecordingLabelData(reviews=surveys, channels=label_data.channels), grid, duration_s, columns
            )
            == ABSENT
        )
        return spans[:, is_settled], spans[:, is_settled & is_covered[:, 0]]


class UnrejectedDetectionAggregate(RecordingAggregate):
    """The `detections` of a label whose clip state is not ABSENT."""

    name = "unrejected_detections"

    def __init__(self, session: Session, project: Project, *, detector_id: int, label_id: int) -> None:
        super().__init__(session, project, detector_id=detector_id, label_id=label_id)
        self._results = DetectorResults(session, project, session.get_one(Detector, detector_id))
        self._label = self.labels.get_root(label_id)

    def get_dependencies(self) -> object:
        return super().get_dependencies(), self._results.get_source_key(self._label), self._results.detector.channel

    def compute_rows(self, durations_s: dict[int, float]) -> AggregateTables:
        detections = self._results.get_detections(self._label)
        detections = detections[np.isin(detections["recording_id"], list(durations_s))]
        return {"detections": detections[self._results.load_clip_states(self._label, detections) != ABSENT]}
