import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import chirp

from callbox.learning.classifiers.model import TrainingLabels
from callbox.learning.classifiers.training import train_classifier
from callbox.learning.embedders.catalogue import HIGHEST_HZ
from callbox.learning.embedders.spectral import BANDS, FRAME, HOP, LOWEST_HZ, SAMPLE_RATE
from tests.learning.embedders.similarity import compute_cosines
from tests.support.audio import synthesize_tones

TIME_S = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
# All four have the same length and band, so only their shape and rhythm tell them apart.
CALLS = [
    np.tile(chirp(TIME_S[:4000], 3000, 0.125, 5000), 4),
    np.tile(chirp(TIME_S[:4000], 5000, 0.125, 3000), 4) * (TIME_S % 0.25 < 0.125),
    np.sin(2 * np.pi * 4000 * TIME_S) * (TIME_S % 0.025 < 0.01),
    np.sin(2 * np.pi * 4000 * TIME_S),
]


def test_a_linear_classifier_learns_overlapping_calls_of_one_band_at_any_time_and_gain(spectral):
    rng = np.random.default_rng(0)
    present = rng.random((120, len(CALLS))) < 0.3
    windows = rng.normal(0, 0.01, (len(present), 3 * SAMPLE_RATE)).astype(np.float32)
    for window, call in np.argwhere(present):
        windows[window, rng.integers(80_000) :][: len(TIME_S)] += CALLS[call] * rng.uniform(0.02, 0.05)
    vectors = spectral.embed(windows * rng.uniform(0.1, 10, (len(present), 1)).astype(np.float32))
    targets = present[:80].astype(np.float32)

    model = train_classifier(vectors[:80], TrainingLabels(np.arange(80), targets, np.ones_like(targets)), seed=0)

    assert ((model.predict_probabilities(vectors[80:]) > 0.5) == present[80:]).mean(axis=0).min() >= 0.85


def test_a_recorders_gain_and_offset_change_nothing(spectral):
    call = synthesize_tones(3, (1, 1.5, 4000), sample_rate=SAMPLE_RATE)
    plain, *others = spectral.embed(np.stack([call, call * 1e-3, call * 0.1 + 0.3]))
    assert compute_cosines(others, plain).min() > 0.9999


def test_padding_does_not_look_like_a_sound(spectral):
    quiet, call = (synthesize_tones(3, *bursts, sample_rate=SAMPLE_RATE) for bursts in ([], [(0.2, 0.5, 4000)]))
    mask = np.arange(len(quiet)) < SAMPLE_RATE
    quiet, call, short_quiet, short_call = spectral.embed(np.stack([quiet, call, quiet * mask, call * mask]))
    assert np.linalg.norm(short_quiet - quiet) < np.linalg.norm(call - quiet) / 2
    assert np.linalg.norm(short_call - call) < np.linalg.norm(call - quiet) / 2


def test_it_starts_without_librosas_compiled_kernels():
    code = (
        "import sys, numpy; from callbox.learning.embedders.spectral import SpectralEmbedder;"
        "SpectralEmbedder(threads=1).embed(numpy.ones((1, 96000), 'f4')); print('librosa.util.utils' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.soak
def test_its_mel_spectrogram_is_librosas(spectral):
    import librosa

    samples = synthesize_tones(3, (1, 2, 3000), sample_rate=SAMPLE_RATE)
    bands = {"n_mels": BANDS, "fmin": LOWEST_HZ, "fmax": HIGHEST_HZ["spectral"]}
    expected = librosa.feature.melspectrogram(
        y=samples, sr=SAMPLE_RATE, n_fft=FRAME, hop_length=HOP, center=False, **bands
    )
    np.testing.assert_allclose(spectral.compute_mel_power(samples).T, expected, rtol=1e-2, atol=1e-10)
