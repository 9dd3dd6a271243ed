"""Suppress a classifier's scores on silence and stationary noise.

It was trained on field recordings, so its scores for the output of a failed microphone are arbitrary.
"""

import numpy as np
from jaxtyping import Float
from scipy import fft

from callbox.learning.classifiers.logistic import fit_logistic, sigmoid
from callbox.learning.classifiers.model import LinearModel
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.resampling import resample_windows
from callbox.learning.search.query_embedding import embed_in_parallel
from callbox.learning.windows import INPUT_DURATION_S

NOISE_WINDOW_COUNT, _DC_WINDOW_COUNT = 96, 12
# A label that scores every noise window below this is left unchanged.
MAX_NOISE_SCORE = 0.05
_NOISE_WEIGHT = 3.5
_PENALTY = 0.1
_STEPS = 40
_NYQUISTS_HZ = (4000, 8000, 11_025, 12_000, 16_000, 22_050, 24_000, 24_000)


def generate_noise(sample_rate: int, rng: np.random.Generator) -> Float[np.ndarray, "samples"]:
    """Return a window of white to brown noise, with a random bandwidth and sometimes truncated."""
    count = round(INPUT_DURATION_S * sample_rate)
    hz = np.linspace(0, sample_rate / 2, count // 2 + 1, dtype=np.float32)
    corner_hz, slope = 10 ** rng.uniform(0.5, 3.9), float(rng.choice([0, 0.25, 0.5, 0.5]))
    shape = (hz**2 + corner_hz**2) ** -slope * (hz <= rng.choice(_NYQUISTS_HZ))
    samples = fft.irfft(rng.standard_normal(2 * len(hz), np.float32).view(np.complex64) * shape, count)
    samples *= 0.1 / samples.std()
    if rng.random() < 0.4:
        samples[round(count * rng.random() ** 2) + 1 :] = 0
    return np.asarray(samples, np.float32)


def _generate_dc_offset(count: int, rng: np.random.Generator) -> Float[np.ndarray, "samples"]:
    """Return a failed recorder's DC offset, with resampling errors and the padding of a last window."""
    length = min(count, round(count * rng.uniform(0.02, 1.3)))
    level = np.full((1, round(length * rng.uniform(0.3, 2))), 0.01, np.float32)
    return np.pad(resample_windows(level, length)[0], (0, count - length))


def embed_noise_windows(embedder: Embedder) -> Float[np.ndarray, "blanks dimensions"]:
    rng = np.random.default_rng(0)
    silence = np.zeros(round(INPUT_DURATION_S * embedder.sample_rate), np.float32)
    offsets = [_generate_dc_offset(len(silence), rng) for _ in range(_DC_WINDOW_COUNT)]
    windows = np.array(
        [silence, *offsets, *(generate_noise(embedder.sample_rate, rng) for _ in range(NOISE_WINDOW_COUNT))], np.float32
    )
    return embed_in_parallel(embedder, windows)


def suppress_noise_scores(
    model: LinearModel,
    *,
    noise_vectors: Float[np.ndarray, "blanks dimensions"],
    reference_vectors: Float[np.ndarray, "windows dimensions"],
) -> LinearModel:
    """Return `model`, minimally changed to score `noise_vectors` low and to preserve `reference_vectors`' scores."""
    affected_labels = np.flatnonzero(model.predict_probabilities(noise_vectors).max(axis=0) >= MAX_NOISE_SCORE)
    if not len(affected_labels):
        return model
    # Real noise varies more, so extrapolate the differences. This needs no further embedding.
    others = noise_vectors[np.random.default_rng(0).integers(len(noise_vectors), size=(2, len(noise_vectors)))]
    noise_vectors = np.concatenate(
        [noise_vectors, noise_vectors + others[0] - others[1], 2 * noise_vectors - noise_vectors.mean(axis=0)]
    )
    vectors = np.concatenate([noise_vectors, reference_vectors], dtype=np.float32)
    offsets = model.compute_logits(vectors)[:, affected_labels]
    targets, weights = sigmoid(offsets), np.ones_like(offsets)
    targets[: len(noise_vectors)], weights[: len(noise_vectors)] = 0, _NOISE_WEIGHT
    # Row 0 is the only example of digital silence.
    weights[0] *= 20
    centre = vectors[len(noise_vectors) :].mean(axis=0)
    scale = float(np.sqrt(np.square(vectors - centre).sum(axis=1).mean())) or 1.0
    features = np.column_stack([(vectors - centre) / scale, np.full(len(vectors), 0.3, np.float32)])
    change = fit_logistic(features, targets, weights, offsets=offsets, penalty=_PENALTY, steps=_STEPS)
    adjusted = LinearModel(model.weights.copy(), model.bias.copy())
    adjusted.weights[:, affected_labels] += change[:-1] / scale
    adjusted.bias[affected_labels] += 0.3 * change[-1] - centre @ change[:-1] / scale
    return adjusted
