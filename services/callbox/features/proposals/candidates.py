"""Compute and serialize the proposal candidates of one recording."""

import json
from collections.abc import Callable
from dataclasses import astuple

from callbox.features.maps.model_versions import MapVersions
from callbox.features.maps.overlap import clip_to_recording
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import MINUTE_S
from callbox.learning.maps.model import MapModel
from callbox.learning.proposals.inference import propose_boxes

# The candidates of a longer recording are computed by a worker.
MAX_INLINE_MINUTES = 15
_MINUTES_PER_PASS = 5


def find_candidates(
    recording_levels: RecordingLevels, model: MapModel | None, on_progress: Callable[[float], None] | None = None
) -> list[Box]:
    """Return boxes by descending score. Each pass reads one extra minute per side, so that no call is split."""
    boxes = []
    for first in range(0, recording_levels.minute_count, _MINUTES_PER_PASS):
        end = first + _MINUTES_PER_PASS
        minute_range = range(max(0, first - 1), min(end + 1, recording_levels.minute_count))
        pass_boxes = (
            box.shift_time(minute_range.start * MINUTE_S)
            for box in propose_boxes(model, recording_levels.load_minutes(minute_range), recording_levels.scale)
        )
        boxes += [box for box in pass_boxes if first * MINUTE_S <= box.start_s < end * MINUTE_S]
        if on_progress:
            on_progress(min(1, end / recording_levels.minute_count))
    return sorted(clip_to_recording(boxes, recording_levels.info), key=lambda box: -box.score)


def build_candidates_key(versions: MapVersions | None, recording_levels: RecordingLevels) -> str:
    """Return a key of the model version, channel and frequency range that the candidates depend on."""
    model = versions.latest.id if versions and versions.is_finetuned else "regions"
    return f"{model}-{recording_levels.channel}-{recording_levels.scale.low_hz}-{recording_levels.scale.high_hz}"


def serialize_boxes(boxes: list[Box]) -> bytes:
    return json.dumps([astuple(box) for box in boxes]).encode()


def deserialize_boxes(data: bytes) -> list[Box]:
    return [Box(*fields) for fields in json.loads(data)]
