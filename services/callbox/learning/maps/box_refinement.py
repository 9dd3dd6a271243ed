"""Convert selected map points to boxes that tightly bound the sound."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from callbox.learning.maps.boxes import Box
from callbox.learning.maps.features import BANDS_PER_ZONE, ZONES
from callbox.learning.maps.levels import FRAMES_PER_S, FrequencyScale, Levels, to_decibels

# In frames and bands: just enough to smooth the background noise.
_BLUR = (1.0, 0.7)
_MIN_DB = 5.0
# A sound ends where it has fallen to this share of its peak, in dB above the background.
_EDGE_FRACTION = 0.4
# A separate sound in the selection belongs in the box if it reaches this share of the peak.
_SECONDARY_PEAK_FRACTION = 0.6
# How far a box may follow a sound out of the selection, in frames and bands.
_MAX_EXTENSION = (FRAMES_PER_S // 2, BANDS_PER_ZONE // 2)


def convert_points_to_boxes(
    levels: Levels, scale: FrequencyScale, points: Iterable[tuple[int, int | None]]
) -> list[Box]:
    """Merge adjacent `points`, each a second and a zone (None for all zones), into refined boxes."""
    selected = np.zeros((len(levels) // FRAMES_PER_S, ZONES), bool)
    for second, zone in points:
        selected[second, slice(None) if zone is None else zone] = True
    groups, _ = ndimage.label(selected)
    boxes = []
    for seconds, zones in ndimage.find_objects(groups):
        frames = slice(seconds.start * FRAMES_PER_S, seconds.stop * FRAMES_PER_S)
        bands = slice(zones.start * BANDS_PER_ZONE, zones.stop * BANDS_PER_ZONE)
        boxes.append(refine_box(levels, scale, scale.to_box(frames, bands)))
    return boxes


def refine_box(levels: Levels, scale: FrequencyScale, box: Box) -> Box:
    """Fit `box` to the sound in it. Return it unchanged if it contains only background."""
    cells = scale.to_cells(box)
    around = [
        slice(max(0, side.start - extension), side.stop + extension)
        for side, extension in zip(cells, _MAX_EXTENSION, strict=True)
    ]
    inside = tuple(
        slice(side.start - wide.start, side.stop - wide.start) for side, wide in zip(cells, around, strict=True)
    )
    sharp = to_decibels(levels[tuple(around)])
    smooth = ndimage.gaussian_filter(sharp, _BLUR)
    peak = smooth[inside].max(initial=0)
    if peak < _MIN_DB:
        return box
    edge = max(_MIN_DB, _EDGE_FRACTION * peak)
    regions, count = ndimage.label(smooth >= edge)
    peaks = np.zeros(count + 1)
    np.maximum.at(peaks, regions[inside], smooth[inside])
    # The smoothed levels locate the sound, and the unsmoothed levels give its edges.
    sound = (peaks >= max(edge, _SECONDARY_PEAK_FRACTION * peak))[regions] & (sharp >= edge)
    if not sound.any():
        return box
    frames, bands = (
        slice(wide.start + side.start, wide.start + side.stop)
        for side, wide in zip(ndimage.find_objects(sound.astype(np.int8))[0], around, strict=True)
    )
    return scale.to_box(frames, bands, label=box.label, score=box.score)
