"""Training batches for the detector: crops of real audio, with annotated events pasted in or erased."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from callbox.learning.maps import targets
from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, FrequencyScale, to_decibels
from callbox.learning.maps.networks import FRAMES_PER_STEP, count_padded_outputs
from callbox.learning.maps.targets import Excerpt

_CROPS_PER_BATCH = 16
_STEPS = 64
_FRAMES = _STEPS * FRAMES_PER_STEP
_PASTED_PER_CROP = 2
# Oversamples rejections, which may be few among hours of reviewed audio.
_REJECTION_PROBABILITY = 0.2
_ERASE_PROBABILITY = 0.15
_NOISE_PROBABILITY = 0.25
_GAIN = (0.5, 1.3)
_STRETCH = 0.15
_SHIFT_BANDS = 2


@dataclass(frozen=True)
class BoxedEvent:
    """An annotated box, in frames of the concatenated excerpts."""

    first: int
    end: int
    bands: slice
    columns: list[int]
    weight: float


class CropSampler:
    def __init__(self, excerpts: Sequence[Excerpt], labels: Sequence[int], scale: FrequencyScale, *, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._columns = 1 + count_padded_outputs(labels)
        self.events: list[BoxedEvent] = []
        levels, negatives, offset = [], [], 0
        for excerpt in excerpts:
            weights = targets.compute_negative_weights(excerpt, labels, scale, frames_per_step=FRAMES_PER_STEP)
            if not (weights.any() or excerpt.events):
                continue
            for box in excerpt.events:
                frames, bands = scale.to_cells(box)
                end = min(frames.stop, len(excerpt.levels))
                if frames.start < end and bands.start < BANDS:
                    columns = targets.get_output_columns(box, labels)
                    self.events.append(BoxedEvent(offset + frames.start, offset + end, bands, columns, box.score))
            levels.append(excerpt.levels)
            negatives.append(weights.astype(np.float16))
            offset += len(excerpt.levels)
        # The padding lets a crop start anywhere, even in a project of one second.
        self._levels = np.concatenate([*levels, np.zeros((_FRAMES, BANDS), np.uint8)])
        self._negatives = np.concatenate([*negatives, np.zeros((_STEPS, 1 + len(labels)), np.float16)])
        self._labelled_steps = np.flatnonzero(self._negatives.any(axis=1))
        self._rejected = np.flatnonzero((self._negatives == np.float16(targets.REJECTED_WEIGHT)).any(axis=1))
        self._firsts = np.array([event.first for event in self.events])
        self._ends = np.array([event.end for event in self.events])
        self._cumulative_probabilities = targets.compute_sampling_probabilities(
            [event.columns[-1] for event in self.events]
        ).cumsum()

    def compute_median_bounds(self) -> Float[np.ndarray, "columns 2"]:
        bounds = np.zeros((self._columns, 2), np.float32)
        for column in range(self._columns):
            if band_ranges := [
                (event.bands.start, event.bands.stop) for event in self.events if column in event.columns
            ]:
                bounds[column] = np.median(band_ranges, axis=0) / BANDS
        return bounds

    def compute_max_durations_s(self) -> Float[np.ndarray, "columns"]:
        longest = np.zeros(self._columns)
        for event in self.events:
            longest[event.columns] = np.maximum(longest[event.columns], (event.end - event.first) / FRAMES_PER_S)
        return longest

    def draw_batch(self) -> dict[str, np.ndarray]:
        batch = {
            "decibels": np.zeros((_CROPS_PER_BATCH, _FRAMES, BANDS), np.float32),
            "targets": np.zeros((_CROPS_PER_BATCH, _STEPS, self._columns), np.float32),
            "weights": np.zeros((_CROPS_PER_BATCH, _STEPS, self._columns), np.float32),
            "bounds": np.zeros((_CROPS_PER_BATCH, _STEPS, self._columns, 2), np.float32),
        }
        for index in range(_CROPS_PER_BATCH):
            crop = {name: values[index] for name, values in batch.items()}
            self._fill_crop(crop)
            for _ in range(self._rng.poisson(_PASTED_PER_CROP)):
                self._paste_event(crop)
        return batch

    def _fill_crop(self, crop: dict[str, np.ndarray]) -> None:
        rng = self._rng
        steps = (
            self._rejected if len(self._rejected) and rng.random() < _REJECTION_PROBABILITY else self._labelled_steps
        )
        middle = steps[rng.integers(len(steps))] if len(steps) else 0
        step = max(0, middle - rng.integers(_STEPS))
        first = step * FRAMES_PER_STEP
        crop["decibels"][:] = to_decibels(self._levels[first : first + _FRAMES]) * rng.uniform(*_GAIN)
        if rng.random() < _NOISE_PROBABILITY:
            # Wind gusts modulate all bands together, and each cell also has independent noise.
            fluctuation = rng.standard_normal((_FRAMES, 1), np.float32) + rng.standard_normal(
                (_FRAMES, BANDS), np.float32
            )
            rise = targets.generate_weather_noise(rng, 1)
            rise = rise + rise.clip(0, 10) * rng.uniform(0.1, 0.35) * fluctuation
            np.maximum(crop["decibels"], rise, out=crop["decibels"])
        crop["weights"][:, : self._negatives.shape[1]] = self._negatives[step : step + _STEPS]
        for index in np.flatnonzero((self._firsts < first + _FRAMES) & (self._ends > first)):
            event = self.events[index]
            frames = slice(max(event.first - first, 0), min(event.end - first, _FRAMES))
            if rng.random() < _ERASE_PROBABILITY and len(event.columns) > 1:
                # Concurrent sounds in other bands remain, and become negatives for this label.
                crop["decibels"][frames, event.bands] = 0
                crop["weights"][_to_step_slice(frames), event.columns[-1]] = targets.PRESUMED_WEIGHT
            else:
                _set_targets(crop, frames, event.bands, event)

    def _paste_event(self, crop: dict[str, np.ndarray]) -> None:
        rng = self._rng
        event = self.events[
            self._cumulative_probabilities.searchsorted(rng.random() * self._cumulative_probabilities[-1])
        ]
        length = max(1, round((event.end - event.first) * (1 + rng.uniform(-_STRETCH, _STRETCH))))
        start = rng.integers(-(length // 2), _FRAMES - length // 2)
        frames = slice(max(start, 0), min(start + length, _FRAMES))
        source = event.first + (np.arange(frames.start, frames.stop) - start) * (event.end - event.first) // length
        shift = min(max(rng.integers(-_SHIFT_BANDS, _SHIFT_BANDS + 1), -event.bands.start), BANDS - event.bands.stop)
        bands = slice(event.bands.start + shift, event.bands.stop + shift)
        under = crop["decibels"][frames, bands]
        np.maximum(under, to_decibels(self._levels[source, event.bands]) * rng.uniform(*_GAIN), out=under)
        _set_targets(crop, frames, bands, event)


def _to_step_slice(frames: slice) -> slice:
    return slice(frames.start // FRAMES_PER_STEP, -(-frames.stop // FRAMES_PER_STEP))


def _set_targets(crop: dict[str, np.ndarray], frames: slice, bands: slice, event: BoxedEvent) -> None:
    steps = _to_step_slice(frames)
    for column in event.columns:
        crop["targets"][steps, column] = 1
        crop["weights"][steps, column] = event.weight
        crop["bounds"][steps, column] = bands.start / BANDS, bands.stop / BANDS
