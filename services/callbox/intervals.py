"""Span arithmetic. A `Span` is `(start_s, end_s)`, in seconds from the start of a recording."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from jaxtyping import Bool

Span = tuple[float, float]
# Spans of many recordings: a structured array with at least the fields `recording_id`, `start_s` and `end_s`.
SpanArray = np.ndarray
# Spans in arrays that are this close, or overlap by this little, are adjacent.
ADJACENCY_TOLERANCE_S = 1e-3


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return the union of `spans` as sorted, disjoint spans."""
    disjoint: list[Span] = []
    for start_s, end_s in sorted(spans):
        if disjoint and start_s <= disjoint[-1][1]:
            disjoint[-1] = (disjoint[-1][0], max(disjoint[-1][1], end_s))
        else:
            disjoint.append((start_s, end_s))
    return disjoint


def subtract_spans(span: Span, removed: Iterable[Span]) -> list[Span]:
    """Return the parts of `span` that `removed` does not cover."""
    start_s, end_s = span
    edges = [-math.inf, *(edge for removed_span in merge_spans(removed) for edge in removed_span), math.inf]
    gaps = ((max(first, start_s), min(last, end_s)) for first, last in zip(edges[::2], edges[1::2], strict=True))
    return [(first, last) for first, last in gaps if first < last]


def sum_durations(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def overlaps_any(span: Span, others: Iterable[Span]) -> bool:
    """Return whether `span` overlaps one of `others`. A shared edge is no overlap, even for a point."""
    return any(start_s < span[1] and span[0] < end_s for start_s, end_s in others)


def intersects(first: Span, second: Span) -> bool:
    """A shared edge is no intersection, unless one of the spans is a point."""
    overlap_s = min(first[1], second[1]) - max(first[0], second[0])
    return overlap_s > 0 or (overlap_s == 0 and (first[0] == first[1] or second[0] == second[1]))


def contains_span(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


Item = TypeVar("Item", bound=tuple[Any, ...])
# Exceeds the tolerance of every comparison that callers apply to the result.
_MARGIN_S = 1e-3


class SpanIndex(Generic[Item]):
    """Tuples whose first two fields are `start_s` and `end_s`."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._starts = np.array([item[0] for item in items], float) - _MARGIN_S
        self._ends = np.array([item[1] for item in items], float) + _MARGIN_S

    def find_near(self, start_s: float, end_s: float) -> list[Item]:
        """Return the items that overlap or adjoin the span, in their original order."""
        if not self._items:
            return []
        return [self._items[index] for index in ((self._starts <= end_s) & (self._ends >= start_s)).nonzero()[0]]


def find_overlapping(spans: SpanArray, others: SpanArray) -> Bool[np.ndarray, "spans"]:
    """Return a mask of the `spans` that overlap one of `others`, which may be unsorted."""
    if not len(others) or not len(spans):
        return np.zeros(len(spans), bool)
    # Complex numbers sort by their real part and then their imaginary one: by recording, then by time.
    starts, ends = (np.sort(others["recording_id"] + 1j * others[name]) for name in ("start_s", "end_s"))
    started_counts = starts.searchsorted(spans["recording_id"] + 1j * (spans["end_s"] - ADJACENCY_TOLERANCE_S))
    ended_counts = ends.searchsorted(spans["recording_id"] + 1j * (spans["start_s"] + ADJACENCY_TOLERANCE_S), "right")
    return np.asarray(started_counts > ended_counts)
