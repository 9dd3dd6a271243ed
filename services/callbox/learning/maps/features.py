"""The map model's input features for one second, over all bands or within one frequency zone."""

import numpy as np
from jaxtyping import Float

from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, STEPS_PER_DB, Levels

ZONES = 8
BANDS_PER_ZONE = BANDS // ZONES
# Of a band's 20 frames, sorted. Sorting ignores where in the second a sound falls, which the grid alone decides.
_RANKS = [4, 10, 14, 17, 19]
STATISTICS = len(_RANKS) + 2
FEATURE_SIZE = BANDS * STATISTICS
_FEATURE_SCALE_DB = 12

Features = Float[np.ndarray, "points bands statistics"]


def extract_features(levels: Levels) -> Features:
    """Return five order statistics, the neighbours' peak and the fluctuation per second and band. Background is 0."""
    seconds = levels.reshape(-1, FRAMES_PER_S, BANDS).transpose(0, 2, 1).astype(np.float32, order="C")
    flicker = 2 * np.abs(np.diff(seconds)).mean(axis=2, keepdims=True)
    ranked = np.sort(seconds)[..., _RANKS]
    # High in a pause inside a call, but not in the second next to a call.
    peaks = np.pad(ranked[..., -1:], ((1, 1), (0, 0), (0, 0)))
    enclosed = np.minimum(peaks[:-2], peaks[2:])
    features: Features = np.concatenate([ranked, enclosed, flicker], axis=2) / (STEPS_PER_DB * _FEATURE_SCALE_DB)
    return features


def isolate_zones(features: Features, zones: np.ndarray) -> Features:
    """Set the bands outside each row's entry in `zones` to the background level."""
    masked: Features = features * (np.arange(BANDS) // BANDS_PER_ZONE == zones[:, None])[..., None]
    return masked


def compute_noise_features(
    decibels: Float[np.ndarray, "points bands"], fluctuation: Float[np.ndarray, "points"]
) -> Features:
    """Return the features of stationary noises, each with a spread of `fluctuation` times its level."""
    profile = np.array([1, 1, 1, 1, 1, 1, 0]) + fluctuation[:, None] * np.array([-0.7, 0, 0.4, 0.7, 1, 1, 0])
    features: Features = (decibels[..., None] * profile[:, None] / _FEATURE_SCALE_DB).astype(np.float32)
    return features
