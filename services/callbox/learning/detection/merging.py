"""Merge neighbouring windows into detections.

Merging is independent of the user's threshold. Otherwise each threshold would give different detections, and the
precision measured at one would not apply to another.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from jaxtyping import Bool, Float, Int

from callbox.intervals import ADJACENCY_TOLERANCE_S, Span
from callbox.learning.windows import WindowGrid

MIN_SCORE = 0.25
# Windows above and below this score are not merged, so that uncertain neighbours do not extend a clear call.
STRONG_SCORE = 0.5
# Without a limit, a bird that sings for an hour would count as much as one that calls once.
MAX_MERGED_WINDOWS = 10

# A detection has the score of its best window, and that window is its clip.
DETECTION_DTYPE = np.dtype(
    [
        ("recording_id", "<i4"),
        ("score", "<f8"),
        *((name, "<f8") for name in ("start_s", "end_s", "clip_start_s", "clip_end_s")),
    ]
)
# An array of DETECTION_DTYPE for one label, sorted by recording and time.
Detections = np.ndarray
NO_DETECTIONS = np.empty(0, DETECTION_DTYPE)


def build_detections(
    recording_ids: Int[np.ndarray, "windows"] | int,
    starts: Float[np.ndarray, "windows"],
    ends: Float[np.ndarray, "windows"],
    scores: Float[np.ndarray, "windows"] | float,
) -> Detections:
    windows = np.empty(len(starts), DETECTION_DTYPE)
    windows["recording_id"], windows["score"] = recording_ids, scores
    windows["start_s"] = windows["clip_start_s"] = starts
    windows["end_s"] = windows["clip_end_s"] = ends
    return windows


def merge_windows(windows: Detections) -> Detections:
    """Merge the `windows` that touch or overlap. They must be sorted by recording and start."""
    if not len(windows):
        return windows
    ids, scores, starts, ends = (windows[name] for name in ("recording_id", "score", "start_s", "end_s"))
    is_strong = scores >= STRONG_SCORE
    is_first = np.ones(len(windows), bool)
    is_first[1:] = (
        (ids[1:] != ids[:-1]) | (starts[1:] > ends[:-1] + ADJACENCY_TOLERANCE_S) | (is_strong[1:] != is_strong[:-1])
    )
    run_starts = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
    longest_s = MAX_MERGED_WINDOWS * np.maximum(ends - starts, ADJACENCY_TOLERANCE_S)[run_starts]
    is_first[1:] |= np.diff((starts - starts[run_starts] + ADJACENCY_TOLERANCE_S) // longest_s) > 0

    firsts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    is_best = scores == np.maximum.reduceat(scores, firsts)[groups]
    merged: Detections = windows[np.minimum.reduceat(np.where(is_best, np.arange(len(windows)), len(windows)), firsts)]
    merged["start_s"], merged["end_s"] = starts[firsts], np.maximum.reduceat(ends, firsts)
    return merged


def detect_from_scores(
    grid: WindowGrid,
    recording_ids: Int[np.ndarray, "windows"],
    window_indices: Int[np.ndarray, "windows"],
    durations_s: Float[np.ndarray, "windows"],
    scores: Float[np.ndarray, "windows"],
) -> Detections:
    """Return one label's detections from scored windows of `grid`, given in any order."""
    indices = np.flatnonzero(scores >= MIN_SCORE)
    indices = indices[np.lexsort((window_indices[indices], recording_ids[indices]))]
    starts = np.round(window_indices[indices] * grid.hop_s, 9)
    ends = np.minimum(np.round(starts + grid.length_s, 9), durations_s[indices])
    # Rounded before thresholding, so that a score in a table is the one that was compared.
    return merge_windows(
        build_detections(recording_ids[indices], starts, ends, np.round(scores[indices].astype(np.float64), 6))
    )


def get_clip_spans(detections: Detections) -> Detections:
    return build_detections(*(detections[name] for name in ("recording_id", "clip_start_s", "clip_end_s", "score")))


def from_spans(spans: Iterable[tuple[int, float, float]]) -> Detections:
    """Convert `spans` of (recording_id, start_s, end_s) to sorted detections."""
    ids, starts, ends = np.array(sorted(spans), np.float64).reshape(-1, 3).T
    return build_detections(ids, starts, ends, 1.0)


def from_recording_spans(spans: Mapping[int, Iterable[Span]]) -> Detections:
    """Like `from_spans`, for spans that are listed by recording."""
    return from_spans(
        (recording_id, *span) for recording_id, recording_spans in spans.items() for span in recording_spans
    )


def concatenate_detections(parts: Iterable[Detections]) -> Detections:
    """Concatenate `parts`, which share no recording, in order of recording."""
    # As plain bytes, rows are copied several times faster than field by field.
    rows = [part.view(f"V{DETECTION_DTYPE.itemsize}") for part in (NO_DETECTIONS, *parts)]
    detections = np.concatenate(rows).view(DETECTION_DTYPE)
    in_order = (np.diff(detections["recording_id"]) >= 0).all()
    return detections if in_order else detections.take(np.argsort(detections["recording_id"], kind="stable"))


def filter_detections(detections: Detections, mask: Bool[np.ndarray, "detections"]) -> Detections:
    """Return `detections[mask]`, faster, and without a copy if `mask` is all true."""
    return detections if mask.all() else detections.take(np.flatnonzero(mask))


def compute_window_union(windows: Detections) -> Detections:
    """Return the union of a grid's sorted `windows` as disjoint spans."""
    ids, starts, ends = (windows[name] for name in ("recording_id", "start_s", "end_s"))
    is_first = np.ones(len(windows), bool)
    is_first[1:] = (ids[1:] != ids[:-1]) | (starts[1:] > ends[:-1])
    return build_detections(ids[is_first], starts[is_first], ends[np.roll(is_first, -1)], 1.0)
