"""Resolve labelling records into present, absent or unknown for each window and label, without database access."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from callbox.intervals import Span, SpanIndex, subtract_spans

PRESENT, ABSENT, UNKNOWN = 1, 0, -1
MIN_OVERLAP_S = 0.25
# The tolerance of time comparisons.
_EPSILON_S = 1e-6
# The channel of the presence that a decision states.
ANY_CHANNEL = -1
_MAX_BATCH_ID = np.iinfo(np.int32).max


class AnnotationSpan(NamedTuple):
    """An annotation's fields for resolution. A higher `batch_id` is later."""

    start_s: float
    end_s: float
    label_id: int | None
    author_id: int
    batch_id: int
    sure: bool = True
    is_clip: bool = False
    disputed: bool = False
    channel: int = 0
    # 0 for the presence that a decision states.
    id: int = 0
    # The user who last relabelled or moved it, if an earlier review or decision saw another state.
    editor_id: int | None = None
    # The batches of the decisions that contained it when they were made. They hold while it still overlaps them.
    decision_batch_ids: frozenset[int] = frozenset()


class Segment(NamedTuple):
    """A span with a set of labels."""

    start_s: float
    end_s: float
    label_ids: frozenset[int]


class ReviewSpan(NamedTuple):
    """A review's fields for resolution."""

    start_s: float
    end_s: float
    label_ids: frozenset[int]
    author_id: int
    batch_id: int
    blind: bool = False
    channel: int | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    # True for a clip that a model chose. Such a review states each label's presence and endorses no annotation.
    is_answer: bool = False
    id: int = 0
    # Consecutive subspans, each with the labels whose absence it supports. Empty if the review has no gaps.
    segments: tuple[Segment, ...] = ()

    @property
    def endorses(self) -> bool:
        return not self.blind and not self.is_answer

    def includes_channel_and_band(self, channel: int, low_hz: float = 0.0, high_hz: float = np.inf) -> bool:
        """Return whether the review included `channel` and the whole band from `low_hz` to `high_hz`."""
        has_band = (self.low_hz or 0.0) <= low_hz and (self.high_hz is None or self.high_hz >= high_hz)
        return has_band and self.channel in (None, channel)


class DecisionSpan(NamedTuple):
    """A decision's fields for resolution."""

    start_s: float
    end_s: float
    label_id: int
    present: bool
    batch_id: int
    author_id: int = 0


@dataclass
class LabelData:
    """The active records of one recording."""

    annotations: list[AnnotationSpan] = field(default_factory=list)
    reviews: list[ReviewSpan] = field(default_factory=list)
    decisions: list[DecisionSpan] = field(default_factory=list)
    # Annotations that have been removed or changed since a review endorsed them. `author_id` is the reviewer's.
    endorsements: list[AnnotationSpan] = field(default_factory=list)
    # The spans of endorsed or decided events that were since removed. A presence decided on one is an event.
    removed_event_spans: set[Span] = field(default_factory=set)


class LabelIndex:
    """The label columns of a result, and their aliases. `merged_into` maps each label to its root, or to None."""

    def __init__(self, merged_into: Mapping[int, int | None]) -> None:
        self.label_ids = [label_id for label_id, target in merged_into.items() if target is None]
        column_by_root = {label_id: column for column, label_id in enumerate(self.label_ids)}
        self.column_by_label = {
            label_id: column_by_root[target or label_id] for label_id, target in merged_into.items()
        }
        self._alias_ids = sorted(self.column_by_label, key=self.column_by_label.__getitem__)
        self.alias_column_by_label = {label_id: alias_column for alias_column, label_id in enumerate(self._alias_ids)}
        self._first_alias_columns = np.searchsorted(
            [self.column_by_label[alias_id] for alias_id in self._alias_ids], range(len(self.label_ids))
        )
        self._masks: dict[frozenset[int], Bool[np.ndarray, "aliases"]] = {}

    def get_alias_mask(self, label_ids: frozenset[int]) -> Bool[np.ndarray, "aliases"]:
        if label_ids not in self._masks:
            self._masks[label_ids] = np.array([alias_id in label_ids for alias_id in self._alias_ids], dtype=bool)
        return self._masks[label_ids]

    def reduce_aliases(self, values: Shaped[np.ndarray, "windows aliases"]) -> Shaped[np.ndarray, "windows labels"]:
        """Return the minimum of `values` over each root label and its aliases."""
        has_aliases = len(self._alias_ids) != len(self.label_ids)
        return np.minimum.reduceat(values, self._first_alias_columns, 1) if has_aliases else values


def compute_window_states(
    label_data: LabelData,
    starts: Float[np.ndarray, "windows"],
    ends: Float[np.ndarray, "windows"],
    label_index: LabelIndex,
    *,
    channel: int = 0,
    low_hz: float = 0.0,
    high_hz: float = np.inf,
) -> Int[np.ndarray, "windows labels"]:
    """Return PRESENT, ABSENT or UNKNOWN for each window and label.

    `starts` and `ends` must be ascending and clipped to the recording. An absence needs a review of the whole band.
    """
    windows = WindowIndex(starts, ends)
    reviews = [review for review in label_data.reviews if review.includes_channel_and_band(channel, low_hz, high_hz)]
    absence_ids = _compute_absence_batch_ids(label_data.decisions, windows, label_index)
    matrix = _AnnotationMatrix(
        windows, label_index, absence_ids, channel, list_active_annotations(label_data, label_index)
    )

    segments = [segment for review in reviews for segment in review.segments or [review]]
    is_covered = compute_coverage(segments, windows, label_index) | (absence_ids > 0)
    absent = label_index.reduce_aliases(is_covered) & ~matrix.is_annotated
    present = (matrix.first_present_batch_ids < _MAX_BATCH_ID) & ~matrix.disputed
    if present.any():
        # An annotation made after a decided absence is a disagreement, until a decision confirms it.
        present &= ~matrix.contradicts_decision | (matrix.confirming_batch_ids > 0)
        present &= ~_find_disagreements(reviews, matrix, windows, label_index)
    states = np.full(present.shape, UNKNOWN, np.int8)
    states[absent] = ABSENT
    states[present] = PRESENT
    return states


class WindowIndex:
    def __init__(self, starts: Float[np.ndarray, "windows"], ends: Float[np.ndarray, "windows"]) -> None:
        self.starts, self.ends = starts, ends
        self._starts: list[float] = starts.tolist()
        self._ends: list[float] = ends.tolist()

    def find_overlapping(self, start_s: float, end_s: float) -> range:
        """A shared edge is no overlap. A point on an edge belongs to the window that starts there, or else the last."""
        if end_s - start_s > 2 * _EPSILON_S:
            return range(bisect_right(self._ends, start_s + _EPSILON_S), bisect_left(self._starts, end_s - _EPSILON_S))
        first, stop = bisect_right(self._ends, start_s + _EPSILON_S), bisect_right(self._starts, start_s + _EPSILON_S)
        at_the_end = first == stop == len(self._ends) > 0 and start_s <= self._ends[-1] + _EPSILON_S
        return range(first - 1 if at_the_end else first, stop)

    def get_span(self, index: int) -> Span:
        return self._starts[index], self._ends[index]

    def find_contained(self, start_s: float, end_s: float) -> slice:
        return slice(bisect_left(self._starts, start_s - _EPSILON_S), bisect_right(self._ends, end_s + _EPSILON_S))


def has_min_overlap(window: Span, annotation: AnnotationSpan) -> bool:
    """Return whether enough of `annotation`, which overlaps `window`, lies in it to make its label present there."""
    start_s, end_s = window
    length_s = annotation.end_s - annotation.start_s
    needed_s = length_s if annotation.is_clip else min(MIN_OVERLAP_S, length_s / 2, (end_s - start_s) / 2)
    return min(end_s, annotation.end_s) - max(start_s, annotation.start_s) >= needed_s - _EPSILON_S


class _AnnotationMatrix:
    """The annotations' effect on each window and label, except where a later decision marks the label absent."""

    def __init__(
        self,
        windows: WindowIndex,
        label_index: LabelIndex,
        absence_ids: Int[np.ndarray, "windows aliases"],
        channel: int,
        annotations: Iterable[tuple[AnnotationSpan, int]],
    ) -> None:
        label_absence_ids = label_index.reduce_aliases(absence_ids)
        shape = label_absence_ids.shape
        self.is_annotated, self.contradicts_decision = np.zeros(shape, bool), np.zeros(shape, bool)
        self.first_present_batch_ids = first_ids = np.full(shape, _MAX_BATCH_ID, np.int32)
        # The batch id of the last decision that the label is present.
        self.confirming_batch_ids = confirming_ids = np.zeros(shape, np.int32)
        self.cells_by_author: dict[int, list[tuple[range, int | slice]]] = {}
        last_dispute_ids = np.zeros(shape, np.int32)
        for annotation, confirming_id in annotations:
            overlapping = windows.find_overlapping(annotation.start_s, annotation.end_s)
            column = slice(None) if annotation.label_id is None else label_index.column_by_label[annotation.label_id]
            # A decided presence is not attributed to its author, whose own review may contradict it.
            author_ids = {annotation.author_id, annotation.editor_id or annotation.author_id}
            for author_id in author_ids if annotation.channel != ANY_CHANNEL else [0]:
                self.cells_by_author.setdefault(author_id, []).append((overlapping, column))
            batch_id = max(annotation.batch_id, confirming_id)
            can_be_present = annotation.channel in (channel, ANY_CHANNEL) and (annotation.sure or confirming_id)
            for window in overlapping:
                if isinstance(column, slice):
                    self.is_annotated[window] |= label_absence_ids[window] < batch_id
                elif (
                    absence_id := absence_ids[window, label_index.alias_column_by_label[annotation.label_id or 0]]
                ) < batch_id:
                    self.is_annotated[window, column] = True
                    if can_be_present and has_min_overlap(windows.get_span(window), annotation):
                        first_ids[window, column] = min(first_ids[window, column], batch_id)
                        confirming_ids[window, column] = max(confirming_ids[window, column], confirming_id)
                        if absence_id:
                            self.contradicts_decision[window, column] = True
                        if annotation.disputed and not confirming_id:
                            last_dispute_ids[window, column] = max(last_dispute_ids[window, column], batch_id)
        self.disputed = last_dispute_ids > self.confirming_batch_ids


def list_active_annotations(label_data: LabelData, label_index: LabelIndex) -> Iterable[tuple[AnnotationSpan, int]]:
    """Return the annotations that are not overruled and the presences that decisions state.

    Each comes with the batch id of the decision that confirmed it, or 0. Among merged labels, a decided presence
    applies to the whole group, but a decided absence only to its own label.
    """
    if not label_data.decisions:
        return ((annotation, 0) for annotation in label_data.annotations)
    decisions: dict[int, list[DecisionSpan]] = {}
    for decision in sorted(label_data.decisions, key=lambda decision: decision.batch_id):
        decisions.setdefault(label_index.column_by_label[decision.label_id], []).append(decision)
    event_spans = label_data.removed_event_spans
    presences = [
        AnnotationSpan(
            start_s, end_s, label_id, author_id, batch_id, True, (start_s, end_s) not in event_spans, False, ANY_CHANNEL
        )
        for start_s, end_s, label_id, present, batch_id, author_id in label_data.decisions
        if present
    ]
    indexes = {column: SpanIndex(column_decisions) for column, column_decisions in decisions.items()}
    active = []
    for annotation in [*label_data.annotations, *presences]:
        index = None if annotation.label_id is None else indexes.get(label_index.column_by_label[annotation.label_id])
        if (confirming_id := apply_decisions(annotation, index.find_near(*annotation[:2])) if index else 0) is not None:
            active.append((annotation, confirming_id))
    return active


def apply_decisions(annotation: AnnotationSpan, decisions: Sequence[DecisionSpan]) -> int | None:
    """Return None if `decisions` overrule `annotation`, else the batch id of the one that confirms it, or 0.

    `decisions` are those on the label of `annotation` and on labels merged with it, oldest first.
    """
    rejected_spans = []
    for decision in reversed(decisions):
        was_contained = decision.batch_id in annotation.decision_batch_ids
        if not (decision.present or decision.label_id == annotation.label_id):
            continue
        if decision.batch_id < annotation.batch_id and not was_contained:
            continue
        span = decision.start_s - _EPSILON_S, decision.end_s + _EPSILON_S
        if span[0] > annotation.end_s or span[1] < annotation.start_s:
            continue
        if was_contained or (span[0] <= annotation.start_s and annotation.end_s <= span[1]):
            return decision.batch_id if decision.present else None
        if not decision.present:
            rejected_spans.append(span)
            if not subtract_spans((annotation.start_s, annotation.end_s), rejected_spans):
                return None
    return 0


def _compute_absence_batch_ids(
    decisions: Sequence[DecisionSpan], windows: WindowIndex, label_index: LabelIndex
) -> Int[np.ndarray, "windows aliases"]:
    """Return the batch id of the last decided absence that contains each window, or 0."""
    absence_ids = np.zeros((len(windows.starts), len(label_index.alias_column_by_label)), np.int32)
    for decision in sorted(decisions, key=lambda decision: decision.batch_id):
        if not decision.present:
            rows = windows.find_contained(decision.start_s, decision.end_s)
            absence_ids[rows, label_index.alias_column_by_label[decision.label_id]] = decision.batch_id
    return absence_ids


def compute_coverage(
    reviews: Sequence[ReviewSpan | Segment], windows: WindowIndex, label_index: LabelIndex
) -> Bool[np.ndarray, "windows aliases"]:
    """Return, for each window and each label or alias, whether the union of its `reviews` covers the window."""
    if not reviews or not label_index.label_ids:
        return np.zeros((len(windows.starts), len(label_index.alias_column_by_label)), bool)
    review_starts, review_ends = np.array([review[:2] for review in reviews]).T
    masks = np.array([label_index.get_alias_mask(review.label_ids) for review in reviews], dtype=np.int32)
    edges = np.unique(np.concatenate([review_starts, review_ends, windows.starts, windows.ends]))
    steps = np.zeros((len(edges), masks.shape[1]), np.int32)
    np.add.at(steps, edges.searchsorted(review_starts), masks)
    np.subtract.at(steps, edges.searchsorted(review_ends), masks)
    gaps = (steps.cumsum(0, dtype=np.int32)[:-1] == 0) & (np.diff(edges) > _EPSILON_S)[:, None]
    gaps_before = np.zeros_like(steps)
    gaps.cumsum(0, out=gaps_before[1:])
    return np.equal(gaps_before[edges.searchsorted(windows.ends)], gaps_before[edges.searchsorted(windows.starts)])


def _find_disagreements(
    reviews: Sequence[ReviewSpan], matrix: _AnnotationMatrix, windows: WindowIndex, label_index: LabelIndex
) -> Bool[np.ndarray, "windows labels"]:
    """Return where an author reviewed a present label, did not annotate or endorse it, and was not overruled."""
    disagreements = np.zeros(matrix.is_annotated.shape, bool)
    for author_id in {review.author_id for review in reviews}:
        if matrix.cells_by_author.keys() == {author_id}:
            continue
        author_reviews = [review for review in reviews if review.author_id == author_id]
        differs = label_index.reduce_aliases(compute_coverage(author_reviews, windows, label_index))
        differs = differs & (matrix.first_present_batch_ids < _MAX_BATCH_ID)
        for overlapping, column in matrix.cells_by_author.get(author_id, []):
            differs[overlapping.start : overlapping.stop, column] = False
        if not differs.any():
            continue
        last_review_ids, last_endorsement_ids = np.zeros(differs.shape, np.int32), np.zeros(differs.shape, np.int32)
        for review in sorted(author_reviews, key=lambda review: review.batch_id):
            overlapping = windows.find_overlapping(review.start_s, review.end_s)
            checked = label_index.reduce_aliases(label_index.get_alias_mask(review.label_ids)[None])[0]
            last_review_ids[overlapping.start : overlapping.stop, checked] = review.batch_id
            if review.endorses:
                last_endorsement_ids[overlapping.start : overlapping.stop, checked] = review.batch_id
        is_unendorsed = last_endorsement_ids < matrix.first_present_batch_ids
        disagreements |= differs & is_unendorsed & (last_review_ids > matrix.confirming_batch_ids)
    return disagreements
