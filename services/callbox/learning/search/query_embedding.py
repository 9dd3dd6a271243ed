"""Embed the sound in a box, and not the loudest one around it.

Zeroing the rest would give a silence that no embedder was trained on, so everything outside the box is attenuated to
the recording's noise floor. docs/benchmarks/search.md explains the constants.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from callbox.audio.errors import AudioError
from callbox.audio.io.info import resolve_analysis_channel
from callbox.audio.io.reader import Audio
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.resampling import resample_windows
from callbox.learning.windows import INPUT_DURATION_S, WindowGrid

# The weights of five variants: the unchanged window, the box's band, the box alone, the other bands, and the noise
# floor. The last two are subtracted, so that concurrent sounds and ambience do not produce matches.
VARIANT_WEIGHTS = np.array([1 / 3, 1 / 3, 1 / 3, -0.2, -0.25], np.float32)
_FRAME = 1024
_FLOOR_PERCENTILE, _ABOVE_FLOOR = 25, 2
_TRANSITION_HZ, _TRANSITION_S = 200, 0.1
# A box longer than a window is represented by the loudest few of its first windows.
_MAX_EMBEDDED_WINDOWS, _MAX_SCANNED_WINDOWS = 3, 40


@dataclass(frozen=True)
class QueryBox:
    start_s: float
    end_s: float
    low_hz: float | None = None
    high_hz: float | None = None


VariantVectors = Float[np.ndarray, "5 dimensions"]


def embed_box(audio: Audio, embedder: Embedder, grid: WindowGrid, box: QueryBox) -> VariantVectors:
    """Return the vectors of the variants of `box`, in the order of `VARIANT_WEIGHTS`."""
    windows = [
        _QueryWindow(audio, embedder.sample_rate, grid, box, start_s)
        for start_s in _list_window_starts(audio, grid, box)
    ]
    loudest = sorted((window for window in windows if window.energy), key=lambda window: -window.energy)
    if not loudest:
        raise AudioError("There is no sound to search for there: it is silent, or muted for speech.")
    variants = [window.build_variants() for window in loudest[:_MAX_EMBEDDED_WINDOWS]]
    vectors = embed_in_parallel(embedder, np.concatenate(variants))
    return np.asarray(vectors.reshape(len(variants), len(VARIANT_WEIGHTS), -1).mean(axis=0))


def embed_in_parallel(
    embedder: Embedder, windows: Float[np.ndarray, "windows samples"]
) -> Float[np.ndarray, "windows dimensions"]:
    """Embed a few windows on all of the embedder's threads."""
    with ThreadPoolExecutor(embedder.threads) as threads:
        return np.concatenate(list(threads.map(embedder.embed, windows[:, None])))


def _list_window_starts(audio: Audio, grid: WindowGrid, box: QueryBox) -> list[float]:
    end_s = min(box.end_s, audio.info.duration_s)
    count = min(math.ceil((end_s - box.start_s) / grid.length_s - 1e-6), _MAX_SCANNED_WINDOWS)
    if count > 1:
        return [min(box.start_s + window * grid.length_s, end_s - grid.length_s) for window in range(count)]
    return [max(0, min((box.start_s + end_s - grid.length_s) / 2, audio.info.duration_s - grid.length_s))]


class _QueryWindow:
    """One window at the embedder's rate, with masks for the box in its spectrogram."""

    def __init__(self, audio: Audio, sample_rate: int, grid: WindowGrid, box: QueryBox, start_s: float) -> None:
        # Imported lazily: it takes a second, and detection workers do not need it.
        from scipy import signal

        first, frames = (round(time_s * audio.info.sample_rate) for time_s in (start_s, grid.length_s))
        read = audio.read(
            first, first + max(frames, 1), channel=resolve_analysis_channel(grid.channel, audio.info.channels)
        )
        self._size = round(INPUT_DURATION_S * sample_rate)
        length = max(1, round(len(read) * self._size / max(frames, 1)))
        self._samples = resample_windows(read[None], length)[0]
        padded = np.pad(self._samples, (0, max(0, _FRAME - length)))
        hz, times_s, self._spectra = signal.stft(padded, sample_rate, nperseg=_FRAME)
        high_hz = math.inf if box.high_hz is None else box.high_hz * grid.speed
        self._band = _build_soft_mask(hz, (box.low_hz or 0) * grid.speed, high_hz, _TRANSITION_HZ)[:, None]
        self._span = _build_soft_mask(
            times_s, (box.start_s - start_s) / grid.speed, (box.end_s - start_s) / grid.speed, _TRANSITION_S
        )
        self.energy = float((np.abs(self._spectra) ** 2 * self._band * self._span).sum())

    def build_variants(self) -> Float[np.ndarray, "5 samples"]:
        from scipy import signal

        levels = np.abs(self._spectra) + 1e-12
        floor = np.percentile(levels, _FLOOR_PERCENTILE, axis=1, keepdims=True)
        attenuation = np.minimum(1, _ABOVE_FLOOR * floor / levels)
        variants = np.zeros((len(VARIANT_WEIGHTS), self._size), np.float32)
        length = len(self._samples)
        variants[0, :length] = self._samples
        masks = (self._band, self._band * self._span, 1 - self._band, 0 * self._band)
        for samples, mask in zip(variants[1:], masks, strict=True):
            samples[:length] = signal.istft(self._spectra * (mask + (1 - mask) * attenuation), nperseg=_FRAME)[1][
                :length
            ]
        return variants


def _build_soft_mask(
    positions: Float[np.ndarray, "places"], first: float, last: float, transition: float
) -> Float[np.ndarray, "places"]:
    return np.asarray(np.clip(np.minimum(positions - first, last - positions) / transition + 1, 0, 1), np.float32)
