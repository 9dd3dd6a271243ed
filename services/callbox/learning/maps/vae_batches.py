"""Training batches for the map: real seconds, some with a labelled sound pasted over them."""

from collections.abc import Sequence

import numpy as np

from callbox.learning.maps import targets as map_targets
from callbox.learning.maps.features import ZONES, Features, compute_noise_features, extract_features, isolate_zones
from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, FrequencyScale
from callbox.learning.maps.networks import count_padded_outputs
from callbox.learning.maps.targets import Excerpt

BATCH_SIZE = 128
# Rows with a sound pasted in; and rows that keep only one zone, with such a sound and without.
_PASTED = 48
_ZONED, _ZONED_PLAIN = 8, 16
# The range of gains, and the most bands up or down.
_EVENT_AUGMENTATION = (0.4, 1.3), 4
_BACKGROUND_AUGMENTATION = (0.6, 1.6), 3


class BatchSampler:
    """Samples batches in which a label's positives are the contents of its boxes, pasted over random seconds.

    So a second animal that happened to call at the same time, in another band, never becomes part of the label.
    """

    def __init__(self, excerpts: Sequence[Excerpt], labels: Sequence[int], scale: FrequencyScale, *, seed: int) -> None:
        columns = 1 + count_padded_outputs(labels)
        self._rng = np.random.default_rng(seed)
        self.features = np.concatenate([extract_features(excerpt.levels) for excerpt in excerpts])
        negatives = [
            map_targets.compute_negative_weights(excerpt, labels, scale, frames_per_step=FRAMES_PER_S)
            for excerpt in excerpts
        ]
        self._negatives = np.pad(np.concatenate(negatives), ((0, 0), (0, columns - 1 - len(labels))))
        self._labelled_rows = np.flatnonzero(self._negatives.any(axis=1))
        self._unboxed = np.concatenate([map_targets.find_unboxed_zones(excerpt, scale) for excerpt in excerpts])
        self._presumed = map_targets.PRESUMED_WEIGHT * (np.arange(columns) <= len(labels))
        sounds, positives, names = [], [], []
        for excerpt in excerpts:
            for box in excerpt.events:
                first_s, levels = map_targets.isolate_box(excerpt, box, scale)
                for second, second_features in enumerate(extract_features(levels), first_s):
                    if second in box.get_covered_seconds():
                        sounds.append(second_features)
                        positives.append(
                            np.isin(np.arange(columns), map_targets.get_output_columns(box, labels)) * box.score
                        )
                        names.append(box.label)
        self._sounds, self._positives = np.array(sounds), np.array(positives, np.float32)
        self._cumulative_probabilities = map_targets.compute_sampling_probabilities(names).cumsum()

    def draw_batch(self) -> dict[str, np.ndarray]:
        rng = self._rng
        rows = rng.integers(len(self.features), size=BATCH_SIZE)
        if len(self._labelled_rows):
            # In a large project few seconds are labelled, so they are oversampled.
            rows[: BATCH_SIZE * 3 // 4] = rng.choice(self._labelled_rows, BATCH_SIZE * 3 // 4)
        features, weights = (
            self._augment_features(self.features[rows], *_BACKGROUND_AUGMENTATION),
            self._negatives[rows],
        )
        targets = np.zeros_like(weights)
        zones = rng.integers(ZONES, size=_ZONED + _ZONED_PLAIN)
        plain = np.arange(_PASTED, _PASTED + _ZONED_PLAIN)
        features[plain] = self.features[rows[plain]]
        unboxed = plain[self._unboxed[rows[plain], zones[_ZONED:]]]
        weights[unboxed] = np.maximum(weights[unboxed], self._presumed)
        if len(self._sounds):
            # Noise that the labelled recordings happen to lack must not be classified as an event.
            noises = compute_noise_features(
                map_targets.generate_weather_noise(rng, BATCH_SIZE // 4), rng.uniform(0, 0.3, BATCH_SIZE // 4)
            )
            np.maximum(features[::4], noises, out=features[::4])
            picked = self._cumulative_probabilities.searchsorted(
                rng.random(_PASTED) * self._cumulative_probabilities[-1]
            )
            sounds, positives = (
                self._augment_features(self._sounds[picked], *_EVENT_AUGMENTATION),
                self._positives[picked],
            )
            # A single-zone example is a positive only if that zone contains a large part of the event.
            strength = np.square(sounds[:_ZONED]).reshape(_ZONED, ZONES, -1).sum(axis=2)
            zones[:_ZONED] = (strength * rng.uniform(0.3, 1, strength.shape)).argmax(axis=1)
            np.maximum(features[:_PASTED], sounds, out=features[:_PASTED])
            targets[:_PASTED] = positives > 0
            weights[:_PASTED] = np.where(positives > 0, positives, weights[:_PASTED])
        zoned = np.r_[:_ZONED, plain]
        features[zoned] = isolate_zones(features[zoned], zones)
        noise = rng.standard_normal((BATCH_SIZE, 2), np.float32)
        return {"features": features, "targets": targets, "weights": weights, "noise": noise}

    def _augment_features(self, features: Features, gain: tuple[float, float], shift: int) -> Features:
        """Apply a random shift of up to `shift` bands, and a random factor within `gain`, to each row."""
        shifts = self._rng.integers(-shift, shift + 1, (len(features), 1))
        shifted = features[np.arange(len(features))[:, None], (np.arange(BANDS) + shifts).clip(0, BANDS - 1)]
        varied: Features = shifted * self._rng.uniform(*gain, (len(features), 1, 1)).astype(np.float32)
        return varied
