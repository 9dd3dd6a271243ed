"""Whether each annotation is accepted, contested or overruled, from the states of the windows that it lies in."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Float, Int
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.loader import RecordingLabelData, build_label_index, load_label_data
from callbox.features.annotations.resolution.window_states import (
    ANY_CHANNEL,
    PRESENT,
    UNKNOWN,
    AnnotationSpan,
    LabelData,
    LabelIndex,
    ReviewSpan,
    WindowIndex,
    compute_window_states,
    has_min_overlap,
    list_active_annotations,
)
from callbox.features.annotations.tables import IS_UNCERTAIN, Annotation, Decision, Review
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.intervals import Span, SpanIndex, intersects
from callbox.learning.windows import WindowGrid

AnnotationStatus = Literal["accepted", "contested", "overruled"]
# The length given to a point annotation where a span is needed.
POINT_S = 0.01


@dataclass(frozen=True, slots=True)
class ResolvedAnnotation:
    """`annotation.id` is 0 for a presence that only a decision states."""

    annotation: AnnotationSpan
    status: AnnotationStatus


class RecordingResolution:
    """The status of the annotations in `label_data`, evaluated on the windows of `grid`."""

    def __init__(self, label_data: RecordingLabelData, labels: Labels, grid: WindowGrid, duration_s: float) -> None:
        self.label_data, self._labels, self._grid, self._duration_s = label_data, labels, grid, duration_s
        self.analysis_channel = resolve_analysis_channel(grid.channel, label_data.channels)

    @cached_property
    def label_index(self) -> LabelIndex:
        """Limited to the labels that the records use, because a project may have thousands."""
        data = self.label_data
        label_ids = {record.label_id for record in (*data.annotations, *data.endorsements)}
        return build_label_index(self._labels, label_ids.union(decision.label_id for decision in data.decisions))

    @cached_property
    def annotation_index(self) -> SpanIndex[AnnotationSpan]:
        return SpanIndex(self.label_data.annotations)

    @cached_property
    def endorsement_index(self) -> SpanIndex[AnnotationSpan]:
        return SpanIndex(self.label_data.endorsements)

    @cached_property
    def review_index(self) -> SpanIndex[ReviewSpan]:
        return SpanIndex(self.label_data.reviews)

    @cached_property
    def _windows(self) -> WindowIndex:
        return WindowIndex(self._grid.get_starts(self._duration_s), self._grid.get_ends(self._duration_s))

    def find_windows(self, annotation: AnnotationSpan) -> list[Span]:
        """Return the windows in which `annotation` would make its label present, or its own span if there are none."""
        windows = map(self._windows.get_span, self._windows.find_overlapping(annotation.start_s, annotation.end_s))
        annotation_span = annotation.start_s, max(annotation.end_s, annotation.start_s + POINT_S)
        return [window for window in windows if has_min_overlap(window, annotation)] or [annotation_span]

    def resolve_annotations(self) -> list[ResolvedAnnotation]:
        """Return every annotation, and each presence that a decision states without confirming an annotation."""
        if _has_one_opinion(self.label_data):
            return [
                ResolvedAnnotation(annotation, "accepted" if annotation.sure else "contested")
                for annotation in self.label_data.annotations
            ]
        confirming_ids = dict(self._active_annotations)
        annotations = [annotation for annotation in self.label_data.annotations if annotation in confirming_ids]
        annotations += _find_decided_presences(self.label_data, self.label_index, self._active_annotations)
        resolved = [
            ResolvedAnnotation(annotation, "overruled")
            for annotation in self.label_data.annotations
            if annotation not in confirming_ids
        ]
        for annotation, states in zip(annotations, self._compute_window_states(annotations), strict=True):
            is_sure = bool(confirming_ids[annotation]) or (annotation.sure and not annotation.disputed)
            is_present = annotation.label_id is None or (PRESENT in states and UNKNOWN not in states)
            resolved.append(ResolvedAnnotation(annotation, "accepted" if is_sure and is_present else "contested"))
        return resolved

    def list_open_endorsements(self) -> list[AnnotationSpan]:
        """Return the endorsements that leave a window unknown in which no annotation awaits a decision."""
        columns = self.label_index.column_by_label
        annotations = [annotation for annotation in self.label_data.endorsements if annotation.label_id in columns]
        if not annotations:
            return []
        active = SpanIndex(
            [annotation for annotation, _ in self._active_annotations if annotation.label_id is not None]
        )

        def is_annotated(window: Span, label_id: int) -> bool:
            # Without the minimum overlap, an annotation is evaluated on other windows and cannot resolve `window`.
            return any(
                columns[annotation.label_id or 0] == columns[label_id]
                and intersects(window, annotation[:2])
                and has_min_overlap(window, annotation)
                for annotation in active.find_near(*window)
            )

        return [
            annotation
            for annotation, states in zip(annotations, self._compute_window_states(annotations), strict=True)
            if any(
                state == UNKNOWN and not is_annotated(window, annotation.label_id or 0)
                for window, state in zip(self.find_windows(annotation), states, strict=True)
            )
        ]

    def get_channel(self, annotation: AnnotationSpan) -> int:
        return self.analysis_channel if annotation.channel == ANY_CHANNEL else annotation.channel

    @cached_property
    def _active_annotations(self) -> list[tuple[AnnotationSpan, int]]:
        return list(list_active_annotations(self.label_data, self.label_index))

    def _compute_window_states(self, annotations: Sequence[AnnotationSpan]) -> list[list[int]]:
        """Return the state of each annotation's label in each of its windows, on its own channel."""
        windows = [[] if annotation.label_id is None else self.find_windows(annotation) for annotation in annotations]
        spans: defaultdict[int, set[Span]] = defaultdict(set)
        for annotation, annotation_windows in zip(annotations, windows, strict=True):
            spans[self.get_channel(annotation)].update(annotation_windows)
        states = {}
        for channel, channel_spans in spans.items():
            starts, ends = np.array(list(channel_spans), float).reshape(-1, 2).T
            rows = compute_clip_states(self.label_data, starts, ends, self.label_index, channel=channel)
            states[channel] = dict(zip(channel_spans, rows, strict=True))
        columns = self.label_index.column_by_label
        return [
            [
                int(states[self.get_channel(annotation)][window][columns[annotation.label_id or 0]])
                for window in annotation_windows
            ]
            for annotation, annotation_windows in zip(annotations, windows, strict=True)
        ]


def resolve_statuses(
    session: Session, project: Project, labels: Labels, recording_ids: Collection[int], *, span: Span | None = None
) -> dict[int, list[ResolvedAnnotation]]:
    """Resolve the annotations, or those in `span`, of the recordings on which opinions may differ.

    On any other recording an annotation is accepted if it is sure, and else contested.
    """
    if not (contestable_ids := find_contestable_recordings(session, recording_ids)):
        return {}
    grid = project.grid
    span = span and (span[0] - grid.length_s, span[1] + grid.length_s)
    label_data = load_label_data(session, project.id, recording_ids=contestable_ids, span=span)
    durations = select(Recording.id, Recording.duration_s).where(Recording.id.in_(contestable_ids))
    return {
        recording_id: RecordingResolution(label_data[recording_id], labels, grid, duration_s or 0).resolve_annotations()
        for recording_id, duration_s in session.execute(durations)
    }


def find_contestable_recordings(session: Session, recording_ids: Collection[int]) -> set[int]:
    """Return those of `recording_ids` with a decision, a dispute, or one person's review and another's annotation."""
    decided = select(Decision.recording_id).where(Decision.recording_id.in_(recording_ids), ~Decision.deleted)
    disputed = select(Annotation.recording_id).where(Annotation.recording_id.in_(recording_ids), IS_UNCERTAIN)
    contestable_ids = set(session.scalars(decided.union(disputed.where(Annotation.disputed, ~Annotation.deleted))))
    authors: defaultdict[int, set[int]] = defaultdict(set)
    for table in (Review, Annotation):
        ids = recording_ids if table is Review else authors.keys() - contestable_ids
        query = select(table.recording_id, table.author_id).where(table.recording_id.in_(ids)).distinct()
        for recording_id, author_id in session.execute(query) if ids else ():
            authors[recording_id].add(author_id)
    return contestable_ids.union(recording_id for recording_id, author_ids in authors.items() if len(author_ids) > 1)


def list_counted_annotations(label_data: LabelData, label_index: LabelIndex) -> list[AnnotationSpan]:
    """Return the annotations for exports and counts: those of `resolve_annotations` that are not overruled."""
    active = list(list_active_annotations(label_data, label_index))
    annotations = [annotation for annotation, _ in active if annotation.channel != ANY_CHANNEL]
    return annotations + _find_decided_presences(label_data, label_index, active)


def compute_clip_states(
    label_data: LabelData,
    starts: Float[np.ndarray, "clips"],
    ends: Float[np.ndarray, "clips"],
    label_index: LabelIndex,
    *,
    channel: int,
) -> Int[np.ndarray, "clips labels"]:
    """Like `compute_window_states`, for clips that may be unordered or nested."""
    states = np.empty((len(starts), len(label_index.label_ids)), np.int8)
    for indices in _split_into_series(starts, ends):
        states[indices] = compute_window_states(
            label_data, starts[indices], ends[indices], label_index, channel=channel
        )
    return states


def _split_into_series(
    starts: Float[np.ndarray, "clips"], ends: Float[np.ndarray, "clips"]
) -> Iterator[Int[np.ndarray, "series"]]:
    """Split clips into series with ascending `starts` and `ends`, as `compute_window_states` requires."""
    remaining = np.lexsort((ends, starts))
    while len(remaining):
        # Keeping those that enclose no later clip removes nested clips in a few rounds.
        rises = ends[remaining] <= np.minimum.accumulate(ends[remaining][::-1])[::-1]
        yield remaining[rises]
        remaining = remaining[~rises]


def _find_decided_presences(
    label_data: LabelData, label_index: LabelIndex, active: Sequence[tuple[AnnotationSpan, int]]
) -> list[AnnotationSpan]:
    """Return the latest decided presence on each span and label that confirms no annotation."""
    if not label_data.decisions:
        return []
    confirmed = SpanIndex(
        [annotation for annotation, batch_id in active if batch_id and annotation.channel != ANY_CHANNEL]
    )
    presences = {
        (annotation.start_s, annotation.end_s, label_index.column_by_label[annotation.label_id or 0]): annotation
        for annotation, _ in active
        if annotation.channel == ANY_CHANNEL
    }
    return [
        presence
        for (start_s, end_s, column), presence in presences.items()
        if not any(
            label_index.column_by_label[annotation.label_id or 0] == column
            and (
                presence.batch_id in annotation.decision_batch_ids
                or start_s <= annotation.start_s <= annotation.end_s <= end_s
            )
            for annotation in confirmed.find_near(start_s, end_s)
        )
    ]


def _has_one_opinion(label_data: LabelData) -> bool:
    annotations, reviews = label_data.annotations, label_data.reviews
    authors = {annotation.author_id for annotation in annotations} | {review.author_id for review in reviews}
    is_unanimous = len(authors) == 1 or not reviews
    return is_unanimous and not label_data.decisions and not any(annotation.disputed for annotation in annotations)
