"""Propose boxes with the trained detector or, without one, from salient regions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.special import expit

from callbox.learning.maps import networks
from callbox.learning.maps.boxes import Box, compute_containment, compute_iou
from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, FrequencyScale, Levels, to_decibels
from callbox.learning.maps.model import MapModel
from callbox.learning.maps.targets import get_step_slice
from callbox.learning.proposals.regions import find_salient_regions

_STEPS_PER_S = FRAMES_PER_S / networks.FRAMES_PER_STEP
_SMOOTHING_STEPS = 0.7
_MIN_PEAK = 0.1
# A box extends from its peak until the probability falls to this fraction of it.
_EDGE_FRACTION = 0.5
# A box this far above the background gets half the score of a very loud one.
_FAINT_DB = 5
# Beyond this many times the label's longest box, a sound is more likely weather or a machine.
_MAX_DURATION_RATIO = 1.25
# A region without a predicted label may be a call of a label that has no boxes yet.
_UNLABELLED_WEIGHT = 0.5
_DUPLICATE_IOU = 0.5
# Score penalties for lying inside a better box, and for having the same time span as one.
_CONTAINMENT_PENALTY, _SIMULTANEITY_PENALTY = 0.4, 0.3
# The penalty for lying within `_PROXIMITY_S` of a better box in the same band, as another syllable would.
_PROXIMITY_PENALTY, _PROXIMITY_S = 0.25, 2.5
_MIN_SCORE = 0.03


def propose_boxes(model: MapModel | None, levels: Levels, scale: FrequencyScale) -> list[Box]:
    """Return the boxes proposed for a few minutes of `levels`, by descending score."""
    regions = find_salient_regions(levels, scale)
    if model is None or not networks.has_detector(model.weights):
        return regions
    logits, low, high = (values[0] for values in networks.run_detector(model.weights, to_decibels(levels)[None]))
    probabilities = ndimage.gaussian_filter1d(expit(logits[:, : 1 + len(model.labels)]), _SMOOTHING_STEPS, axis=0)
    any_event = probabilities[:, 0]
    boxes = []
    for column, label in enumerate(model.labels):
        for steps in _iter_peak_spans(probabilities[:, 1 + column]):
            inside = probabilities[steps, 1 + column]
            lowest = np.clip(np.average(low[steps, column], weights=inside) * BANDS, 0, BANDS - 1)
            highest = np.clip(np.average(high[steps, column], weights=inside) * BANDS, lowest + 1, BANDS)
            box = Box(
                steps.start / _STEPS_PER_S, steps.stop / _STEPS_PER_S, scale.to_hz(lowest), scale.to_hz(highest), label
            )
            loudness = np.sqrt(np.square(to_decibels(levels[scale.to_cells(box)])).mean())
            score = np.sqrt(inside.mean()) * any_event[steps].max() ** 2 * loudness / (loudness + _FAINT_DB)
            score *= (
                min(
                    1,
                    (_MAX_DURATION_RATIO * model.max_durations_s[column] + 2 / _STEPS_PER_S)
                    / (box.end_s - box.start_s),
                )
                ** 2
            )
            boxes.append(replace(box, score=float(score)))
    for region in regions:
        likely = float(any_event[get_step_slice(region, scale, networks.FRAMES_PER_STEP)].mean())
        boxes.append(replace(region, score=_UNLABELLED_WEIGHT * likely * region.score**0.3))
    return _suppress_duplicates(boxes)


def _iter_peak_spans(probabilities: Float[np.ndarray, "steps"]) -> Iterator[slice]:
    """Yield the steps around each peak, highest first, unless they overlap those of a higher peak."""
    is_covered = np.zeros(len(probabilities), bool)
    peaks = np.flatnonzero(probabilities >= ndimage.maximum_filter1d(probabilities, 3).clip(_MIN_PEAK))
    for peak in peaks[np.argsort(-probabilities[peaks])]:
        if is_covered[peak]:
            continue
        valleys = np.r_[-1, np.flatnonzero(probabilities < _EDGE_FRACTION * probabilities[peak]), len(probabilities)]
        after = valleys.searchsorted(peak)
        steps = slice(int(valleys[after - 1]) + 1, int(valleys[after]))
        if not is_covered[steps].any():
            is_covered[steps] = True
            yield steps


def _suppress_duplicates(boxes: Sequence[Box]) -> list[Box]:
    """Apply soft non-maximum suppression, and return the remaining `boxes` by descending score."""
    spans = [replace(box, low_hz=0, high_hz=1) for box in boxes]
    decay = (1 - _CONTAINMENT_PENALTY * compute_containment(boxes, boxes).T) * (
        1 - _SIMULTANEITY_PENALTY * compute_iou(spans, spans)
    )
    widened = [replace(box, start_s=box.start_s - _PROXIMITY_S, end_s=box.end_s + _PROXIMITY_S) for box in boxes]
    decay *= 1 - _PROXIMITY_PENALTY * compute_containment(boxes, widened).T
    decay *= compute_iou(boxes, boxes) < _DUPLICATE_IOU
    scores = np.array([box.score for box in boxes])
    ranked = []
    while scores.max(initial=0) >= _MIN_SCORE:
        best = int(scores.argmax())
        ranked.append(replace(boxes[best], score=float(scores[best])))
        scores *= decay[best]
        scores[best] = 0
    return ranked
