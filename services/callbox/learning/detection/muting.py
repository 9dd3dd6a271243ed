"""Keep the clips of detections out of muted spans."""

import numpy as np
from jaxtyping import Int

from callbox.intervals import Span, find_overlapping, subtract_spans
from callbox.learning.detection.merging import Detections, filter_detections, get_clip_spans

_EPSILON_S = 1e-6


def move_muted_clips(detections: Detections, muted: Detections) -> Detections:
    """Move each muted clip to another part of its detection, or drop the detection if none is long enough."""
    if not len(muted):
        return detections
    candidate_rows = np.flatnonzero(np.isin(detections["recording_id"], muted["recording_id"]))
    is_dropped = np.zeros(len(detections), bool)
    is_dropped[candidate_rows] = find_overlapping(get_clip_spans(detections[candidate_rows]), muted)
    if not is_dropped.any():
        return detections
    detections = detections.copy()
    for row in np.flatnonzero(is_dropped).tolist():
        id_, score, start_s, end_s, clip_start_s, clip_end_s = detections[row].tolist()
        length_s = clip_end_s - clip_start_s
        for first, last in subtract_spans((start_s, end_s), _get_recording_spans(muted, id_)):
            if last - first >= length_s - _EPSILON_S:
                # At either end of the detection, the clip is one of its windows.
                moved_s = first if last < end_s else round(last - length_s, 9)
                detections[row], is_dropped[row] = (
                    (id_, score, start_s, end_s, moved_s, round(moved_s + length_s, 9)),
                    False,
                )
                break
    return filter_detections(detections, ~is_dropped)


def trim_muted_clips(detections: Detections, muted: Detections) -> Detections:
    """Set each detection's clip to its first unmuted part, or drop the detection if it is entirely muted."""
    detections, is_dropped = detections.copy(), find_overlapping(detections, muted)
    for row in np.flatnonzero(is_dropped).tolist():
        id_, score, start_s, end_s, *_ = detections[row].tolist()
        if parts := subtract_spans((start_s, end_s), _get_recording_spans(muted, id_)):
            detections[row], is_dropped[row] = (id_, score, start_s, end_s, *parts[0]), False
    return filter_detections(detections, ~is_dropped)


def find_muting_changes(old: Detections, new: Detections) -> Int[np.ndarray, "ids"]:
    """Return the ids of the recordings whose muted spans differ between `old` and `new`. An id may repeat."""
    if old is new:
        return np.empty(0, np.int32)
    old_ids, new_ids = old["recording_id"], new["recording_id"]
    size = max(old_ids.max(initial=0), new_ids.max(initial=0)) + 1
    has_same_count = np.bincount(old_ids, minlength=size) == np.bincount(new_ids, minlength=size)
    # Both are sorted, so the remaining rows correspond pairwise.
    old, new = filter_detections(old, has_same_count[old_ids]), filter_detections(new, has_same_count[new_ids])
    differs = (old["start_s"] != new["start_s"]) | (old["end_s"] != new["end_s"])
    return np.concatenate([np.flatnonzero(~has_same_count), new["recording_id"][differs]])


def _get_recording_spans(muted: Detections, recording_id: int) -> list[Span]:
    rows = muted[muted["recording_id"] == recording_id]
    return list(zip(rows["start_s"].tolist(), rows["end_s"].tolist(), strict=True))
