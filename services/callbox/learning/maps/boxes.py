"""Rectangles in time and frequency, and how much they overlap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Box:
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    # The label id, or None for an unlabelled box.
    label: int | None = None
    score: float = 1.0

    def shift_time(self, seconds: float) -> "Box":
        return replace(self, start_s=self.start_s + seconds, end_s=self.end_s + seconds)

    def get_covered_seconds(self) -> range:
        """Return the whole seconds that contain at least 0.25 s, or half, of this box."""
        min_overlap_s = min(0.25, (self.end_s - self.start_s) / 2)
        first = math.floor(self.start_s + min_overlap_s - 1e-6) if min_overlap_s else math.floor(self.start_s)
        return range(first, max(first + 1, math.ceil(self.end_s - min_overlap_s + 1e-6)))


class _Areas(NamedTuple):
    intersection: np.ndarray
    first: np.ndarray
    second: np.ndarray


def compute_iou(first: Sequence[Box], second: Sequence[Box]) -> Float[np.ndarray, "first second"]:
    """Return the intersection over union of each pair of boxes."""
    shared, first_area, second_area = _compute_areas(first, second)
    shares: np.ndarray = shared / np.maximum(first_area + second_area - shared, 1e-12)
    return shares


def compute_containment(first: Sequence[Box], second: Sequence[Box]) -> Float[np.ndarray, "first second"]:
    """Return the fraction of each box in `first` that lies inside each box in `second`."""
    shared, first_area, _ = _compute_areas(first, second)
    shares: np.ndarray = shared / np.maximum(first_area, 1e-12)
    return shares


def _compute_areas(first: Sequence[Box], second: Sequence[Box]) -> _Areas:
    a, b = _to_corner_array(first)[:, None], _to_corner_array(second)[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return _Areas(sides.clip(0).prod(-1), (a[..., 2:] - a[..., :2]).prod(-1), (b[..., 2:] - b[..., :2]).prod(-1))


def _to_corner_array(boxes: Sequence[Box]) -> Float[np.ndarray, "boxes 4"]:
    return np.array([(box.start_s, box.low_hz, box.end_s, box.high_hz) for box in boxes], float).reshape(-1, 4)
