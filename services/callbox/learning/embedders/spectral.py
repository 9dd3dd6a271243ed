"""An embedder with no weights: the texture and rhythm of a mel spectrogram, wherever in the window a sound falls."""

import librosa
import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, sparse

from callbox.learning.embedders.catalogue import DIMENSIONS, HIGHEST_HZ

SAMPLE_RATE = 32_000
FRAME, HOP = 512, 192
BANDS, LOWEST_HZ = 64, 50
# The frequency resolution of the features, in groups of bands.
GROUPS = 16
BACKGROUND_PERCENTILE = 40
# Keeps the bands that a codec or a low sample rate emptied from turning rounding noise into sound.
FLOOR_BELOW_PEAK = 1e-7
# Texture is measured in patches of 5 x 5 cells, with cells of these many frames and bands.
CELLS = ((1, 1), (3, 1), (8, 2))
COSINES = fft.dct(np.eye(5, dtype=np.float32), norm="ortho", axis=0)[:4]
# The lower edges of 12 ranges of repetition rate, in steps of a third of a hertz, from slow songs to buzzes.
RHYTHM_EDGES = (1, 3, 6, 10, 16, 24, 34, 48, 68, 96, 136, 190)
RHYTHM_FRAMES = 512

Spectrogram = Float[np.ndarray, "frames bands"]


class SpectralEmbedder:
    sample_rate = SAMPLE_RATE
    dimensions = DIMENSIONS["spectral"]

    def __init__(self, *, threads: int) -> None:
        self.threads = threads
        # librosa's mel spectrogram, built from its scales: importing `librosa.feature` or `librosa.filters` compiles
        # unrelated Numba kernels, which takes over ten seconds on a new installation.
        edges_hz = librosa.mel_frequencies(BANDS + 2, fmin=LOWEST_HZ, fmax=HIGHEST_HZ["spectral"])
        bins_hz = librosa.fft_frequencies(sr=SAMPLE_RATE, n_fft=FRAME)
        corners = sliding_window_view(edges_hz, 3)
        bank = [np.interp(bins_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
        self.bank = sparse.csr_array(np.array(bank, np.float32))
        self.taper = np.hanning(FRAME + 1)[:-1].astype(np.float32)

    def embed(self, samples: Float[np.ndarray, "windows samples"]) -> Float[np.ndarray, "windows dimensions"]:
        return np.stack(
            [
                _extract_features(_compute_relative_levels(self.compute_mel_power(_normalize_window(window))))
                for window in samples
            ]
        )

    def compute_mel_power(self, samples: Float[np.ndarray, "samples"]) -> Spectrogram:
        spectra = fft.rfft(sliding_window_view(samples, FRAME)[::HOP] * self.taper)
        power: np.ndarray = (self.bank @ (spectra.real**2 + spectra.imag**2).T).T
        return power


def _normalize_window(window: Float[np.ndarray, "samples"]) -> Float[np.ndarray, "samples"]:
    """Remove the gain and DC offset from `window`, and leave its padding at zero."""
    sound = np.trim_zeros(window, "b")
    centred = np.zeros(len(window), np.float32)
    if len(sound) and (span := float(sound.max()) - float(sound.min())):
        centred[: len(sound)] = (sound - sound.mean(dtype=np.float64)) / span
    return centred


def _compute_relative_levels(power: Spectrogram) -> Spectrogram:
    """Return each band's level relative to its background, without the silent frames."""
    sounding = power[power.any(axis=1)]
    if not len(sounding):
        return power
    background = np.percentile(sounding, BACKGROUND_PERCENTILE, axis=0) + power.max() * FLOOR_BELOW_PEAK
    levels: np.ndarray = np.log1p(sounding / background, dtype=np.float32)
    missing = max(0, max(frames for frames, _ in CELLS) - len(levels))
    return np.pad(levels, ((0, missing), (0, 0)))


def _extract_features(levels: Spectrogram) -> Float[np.ndarray, "dimensions"]:
    """Concatenate the feature groups at unit norm, so that none dominates a linear classifier."""
    parts = [*(_compute_texture(levels, *cell) for cell in CELLS), _compute_rhythm(levels)]
    return np.concatenate([part.ravel() / (np.linalg.norm(part) + 1e-3) for part in parts], dtype=np.float32)


def _compute_texture(levels: Spectrogram, cell_frames: int, cell_bands: int) -> Float[np.ndarray, "groups 15"]:
    """Return each band group's response to each 2-D cosine pattern: tones, clicks, sweeps and trills."""
    whole = levels[: len(levels) // cell_frames * cell_frames]
    cells = whole.reshape(-1, cell_frames, BANDS // cell_bands, cell_bands).mean(axis=(1, 3))
    size = COSINES.shape[1]
    padded = np.pad(cells, size // 2, mode="edge")
    along_time = COSINES @ sliding_window_view(padded, size, axis=0).swapaxes(1, 2)
    by_band = np.ascontiguousarray(along_time.T).reshape(padded.shape[1], -1)
    responses = COSINES @ sliding_window_view(by_band, size, axis=0).swapaxes(1, 2)
    # The fourth power lets a short call count beside seconds of background. The first response is the plain mean.
    power = np.square(responses).reshape(cells.shape[1], -1, len(cells))[:, 1:]
    strength = np.sqrt(np.square(power).mean(axis=2))
    texture: np.ndarray = np.sqrt(strength.reshape(GROUPS, -1, strength.shape[1]).mean(axis=1))
    return texture


def _compute_rhythm(levels: Spectrogram) -> Float[np.ndarray, "rates groups"]:
    """Return each band group's amplitude modulation at each rate."""
    power = np.abs(fft.rfft(levels - levels.mean(axis=0), RHYTHM_FRAMES, axis=0)) ** 2 / len(levels)
    by_rate = np.add.reduceat(power, RHYTHM_EDGES)
    rhythm: np.ndarray = by_rate.reshape(len(by_rate), GROUPS, -1).mean(axis=2) ** 0.25
    return rhythm
