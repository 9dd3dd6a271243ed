"""Convert the annotations, reviews and rejections of audio excerpts to training targets and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit

from callbox.learning.maps.boxes import Box
from callbox.learning.maps.features import BANDS_PER_ZONE, ZONES
from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, FrequencyScale, Levels

# Unannotated audio next to annotations is a probable negative. These weights are used only in training.
PRESUMED_WEIGHT = 0.3
REJECTED_WEIGHT = 0.8
_RUMBLE_DB = 35


@dataclass(frozen=True)
class Excerpt:
    """Whole seconds of audio. Box times are relative to its start, and `Box.score` is the training weight."""

    levels: Levels
    # Where reviews mark each label absent; None if the excerpt has no review.
    absent: Bool[np.ndarray, "seconds labels"] | None = None
    events: Sequence[Box] = field(default_factory=tuple)
    # Unsure, disputed or clip-level boxes: neither positives nor presumed negatives.
    uncertain: Sequence[Box] = field(default_factory=tuple)
    rejected: Sequence[Box] = field(default_factory=tuple)


def compute_negative_weights(
    excerpt: Excerpt, labels: Sequence[int], scale: FrequencyScale, *, frames_per_step: int
) -> Float[np.ndarray, "steps columns"]:
    """Return each step's negative weight for "any event", then each label: 1 if marked absent, 0 if unknown."""
    weights = np.zeros((len(excerpt.levels) // frames_per_step, 1 + len(labels)), np.float32)
    weights[:] = PRESUMED_WEIGHT if excerpt.events else 0
    for box in excerpt.rejected:
        steps = get_step_slice(box, scale, frames_per_step)
        # If it were another of the project's labels, the user would probably have relabelled it.
        weights[steps, 0] = PRESUMED_WEIGHT
        weights[steps, get_output_columns(box, labels)[-1]] = REJECTED_WEIGHT
    if excerpt.absent is not None and labels:
        is_absent = np.column_stack([excerpt.absent.all(axis=1), excerpt.absent])
        weights[is_absent.repeat(FRAMES_PER_S // frames_per_step, axis=0)] = 1
    for box in (*excerpt.events, *excerpt.uncertain):
        # A box with no label yet may turn out to be any of them.
        columns = slice(None) if box.label is None else get_output_columns(box, labels)
        weights[get_step_slice(box, scale, frames_per_step), columns] = 0
    return weights


def find_unboxed_zones(excerpt: Excerpt, scale: FrequencyScale) -> Bool[np.ndarray, "seconds zones"]:
    """Return a mask of the seconds and zones without a box, if `excerpt` has any event."""
    unboxed = np.full((len(excerpt.levels) // FRAMES_PER_S, ZONES), bool(excerpt.events))
    for box in (*excerpt.events, *excerpt.uncertain):
        unboxed[get_step_slice(box, scale, FRAMES_PER_S), get_zone_slice(box, scale)] = False
    return unboxed


def get_zone_slice(box: Box, scale: FrequencyScale) -> slice:
    _, bands = scale.to_cells(box)
    return slice(bands.start // BANDS_PER_ZONE, -(-bands.stop // BANDS_PER_ZONE))


def get_step_slice(box: Box, scale: FrequencyScale, frames_per_step: int) -> slice:
    frames, _ = scale.to_cells(box)
    return slice(frames.start // frames_per_step, -(-frames.stop // frames_per_step))


def get_output_columns(box: Box, labels: Sequence[int]) -> list[int]:
    """Return the output columns of `box`: "any event", and its label's if that is in `labels`."""
    return [0, 1 + labels.index(box.label)] if box.label in labels else [0]


def isolate_box(excerpt: Excerpt, box: Box, scale: FrequencyScale) -> tuple[int, Levels]:
    """Return the first second that `box` touches, and the levels of its seconds with zeros outside the box."""
    frames, bands = scale.to_cells(box)
    seconds = get_step_slice(box, scale, FRAMES_PER_S)
    first = seconds.start * FRAMES_PER_S
    source = excerpt.levels[first : seconds.stop * FRAMES_PER_S]
    inside = slice(frames.start - first, frames.stop - first), bands
    levels = np.zeros_like(source)
    levels[inside] = source[inside]
    return seconds.start, levels


def compute_sampling_probabilities(labels: Sequence[int | None]) -> Float[np.ndarray, "examples"]:
    """Return sampling probabilities inversely proportional to the square root of each label's count."""
    _, group, counts = np.unique([-1 if label is None else label for label in labels], False, True, True)
    probabilities: np.ndarray = counts[group] ** -0.5
    probabilities /= probabilities.sum()
    return probabilities


def generate_weather_noise(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count bands"]:
    """Return `count` random noise spectra in dB: low-frequency wind or traffic, plus broadband rain."""
    height = np.linspace(0, 1, BANDS)
    rumble = expit((rng.uniform(0, 0.25, (count, 1)) - height) / rng.uniform(0.01, 0.05, (count, 1)))
    hiss = np.exp(-(((height - rng.uniform(0, 1, (count, 1))) / rng.uniform(0.2, 0.8, (count, 1))) ** 2))
    rises: np.ndarray = rumble * rng.uniform(0, _RUMBLE_DB, (count, 1)) + hiss * rng.exponential(1.5, (count, 1))
    return rises.astype(np.float32)
