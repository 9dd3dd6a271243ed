"""Find sound events without a model, by their level above the background."""

import numpy as np
from scipy import ndimage

from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import FrequencyScale, Levels, to_decibels

# In frames and bands: joins the syllables of a call.
_BLUR = (3.0, 1.0)
_CORE_DB = 7.0
_EDGE_DB = 5.0
# The strength of a region whose score is one half.
_HALF_SCORE = 30


def find_salient_regions(levels: Levels, scale: FrequencyScale) -> list[Box]:
    """Return boxes for the regions above the background, strongest first."""
    smooth = ndimage.gaussian_filter(to_decibels(levels), _BLUR)
    regions, _ = ndimage.label(smooth >= _EDGE_DB)
    boxes = []
    for region_id, cells in enumerate(ndimage.find_objects(regions), 1):
        inside = smooth[cells][regions[cells] == region_id]
        if inside.max() >= _CORE_DB:
            strength = np.sqrt((inside - _EDGE_DB).sum())
            boxes.append(scale.to_box(*cells, score=strength / (strength + _HALF_SCORE)))
    return sorted(boxes, key=lambda box: -box.score)
