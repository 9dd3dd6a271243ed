"""Combine the detections of merged labels, so that a sound detected under two of them counts once."""

from collections.abc import Sequence

import numpy as np

from callbox.learning.detection.merging import (
    MIN_SCORE,
    NO_DETECTIONS,
    STRONG_SCORE,
    Detections,
    concatenate_detections,
    detect_from_scores,
)
from callbox.learning.windows import WindowGrid

_ROUNDING_TOLERANCE = 1e-6


def combine_label_detections(parts: Sequence[Detections], grid: WindowGrid) -> Detections:
    """Split the detections in `parts` into windows, keep each window's maximum score, and merge them again.

    Only a detection's best score is stored, so its other windows get their lowest possible score.
    """
    parts = [part for part in parts if len(part)]
    if len(parts) < 2:
        return parts[0] if parts else NO_DETECTIONS
    detections = concatenate_detections(parts)
    first_indices, best_indices = (
        np.round(detections[name] / grid.hop_s).astype(np.int64) for name in ("start_s", "clip_start_s")
    )
    last_indices = np.ceil((detections["end_s"] - grid.length_s) / grid.hop_s - _ROUNDING_TOLERANCE).astype(np.int64)
    counts = np.maximum(last_indices, best_indices) - first_indices + 1
    windows = detections.repeat(counts)
    window_indices = np.arange(len(windows)) + (first_indices - (counts.cumsum() - counts)).repeat(counts)
    min_scores = np.where(windows["score"] >= STRONG_SCORE, STRONG_SCORE, MIN_SCORE)
    scores = np.where(window_indices == best_indices.repeat(counts), windows["score"], min_scores)

    ids = windows["recording_id"]
    order = np.lexsort((-scores, window_indices, ids))
    best_rows = order[np.append(True, (np.diff(ids[order]) != 0) | (np.diff(window_indices[order]) != 0))]
    return detect_from_scores(
        grid, ids[best_rows], window_indices[best_rows], windows["end_s"][best_rows], scores[best_rows]
    )
