"""Where a review covers a label but does not support its absence."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from callbox.features.annotations.resolution.window_states import AnnotationSpan, LabelData, ReviewSpan, Segment
from callbox.intervals import SpanIndex, intersects

# The gap that a point annotation leaves.
_POINT_S = 1e-3

# For each label that was merged at the time of a review, the labels of that group that have been separated from it.
SeparatedLabels = Mapping[int, frozenset[int]]


def apply_review_gaps(label_data: LabelData, separated_by_review: Mapping[int, SeparatedLabels]) -> None:
    """Set `segments` on the reviews that have gaps.

    A review supports no absence under an endorsed annotation that was removed. One that was made while labels were
    merged supports none, for the other labels of that group, under an annotation of one of them.
    """
    endorsements = SpanIndex(label_data.endorsements)
    annotations = SpanIndex([*label_data.annotations, *label_data.endorsements] if separated_by_review else [])
    for index, review in enumerate(label_data.reviews):
        gaps = [
            _make_gap(
                review,
                annotation,
                review.label_ids if annotation.label_id is None else frozenset({annotation.label_id}),
            )
            for annotation in endorsements.find_near(*review[:2])
            if intersects(review[:2], annotation[:2])
        ]
        if separated := separated_by_review.get(review.id):
            gaps += (
                _make_gap(review, annotation, separated[annotation.label_id or 0])
                for annotation in annotations.find_near(*review[:2])
                if annotation.label_id in separated and intersects(review[:2], annotation[:2])
            )
        if gaps := [gap for gap in gaps if gap.label_ids & review.label_ids]:
            label_data.reviews[index] = review._replace(segments=_split_review(review, gaps))


def _make_gap(review: ReviewSpan, annotation: AnnotationSpan, label_ids: frozenset[int]) -> Segment:
    start_s = max(min(annotation.start_s, review.end_s - _POINT_S), review.start_s)
    return Segment(start_s, min(max(annotation.end_s, start_s + _POINT_S), review.end_s), label_ids)


def _split_review(review: ReviewSpan, gaps: Sequence[Segment]) -> tuple[Segment, ...]:
    edges = sorted({*review[:2], *(edge for gap in gaps for edge in gap[:2])})
    pending, segments = sorted(gaps, key=lambda gap: -gap.start_s), []
    active: list[Segment] = []
    for start_s, end_s in pairwise(edges):
        active = [gap for gap in active if gap.end_s > start_s]
        while pending and pending[-1].start_s <= start_s:
            active.append(pending.pop())
        gap_label_sets = frozenset(gap.label_ids for gap in active)
        segments.append(Segment(start_s, end_s, _subtract_labels(review.label_ids, gap_label_sets)))
    return tuple(segments)


@lru_cache(maxsize=256)
def _subtract_labels(label_ids: frozenset[int], label_sets: frozenset[frozenset[int]]) -> frozenset[int]:
    """Cached so that thousands of segments share one set, which may hold thousands of labels."""
    return label_ids.difference(*label_sets)
