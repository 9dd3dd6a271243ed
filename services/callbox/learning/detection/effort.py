"""Distribute recorded time over hours, days and survey occasions."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

HOUR_S, DAY_S = 3600, 86_400
_EPOCH = datetime(1970, 1, 1)


class SpanPieces(NamedTuple):
    span_indices: Int[np.ndarray, "pieces"]
    step_indices: Int[np.ndarray, "pieces"]
    durations_s: Float[np.ndarray, "pieces"]


def to_day_number(day: date) -> int:
    return (day - _EPOCH.date()).days


def from_day_number(number: int) -> date:
    return _EPOCH.date() + timedelta(days=int(number))


def split_spans(starts: Float[np.ndarray, "spans"], ends: Float[np.ndarray, "spans"], *, step_s: float) -> SpanPieces:
    """Split spans at every multiple of `step_s`."""
    firsts = np.floor(starts / step_s).astype(np.int64)
    counts = np.maximum(np.ceil(ends / step_s).astype(np.int64) - firsts, 1)
    spans = np.repeat(np.arange(len(starts)), counts)
    steps = firsts[spans] + np.arange(len(spans)) - (np.cumsum(counts) - counts)[spans]
    seconds = np.minimum(ends[spans], (steps + 1) * step_s) - np.maximum(starts[spans], steps * step_s)
    return SpanPieces(spans, steps, seconds)


def build_cross_table(
    rows: Int[np.ndarray, "items"],
    columns: Int[np.ndarray, "items"],
    shape: tuple[int, int],
    weights: Float[np.ndarray, "items"] | None = None,
) -> Float[np.ndarray, "rows columns"]:
    """Count the items, or sum their `weights`, in each cell. Items outside `shape` are ignored."""
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    cells = rows[inside] * shape[1] + columns[inside]
    sums = np.bincount(cells, None if weights is None else weights[inside], shape[0] * shape[1])
    return sums.reshape(shape).astype(np.float64)
