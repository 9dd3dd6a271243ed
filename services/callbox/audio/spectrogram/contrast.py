"""Automatic contrast, measured once per recording so that all of its spectrogram images match."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float32

from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.spectra import SILENCE_DB, compute_sampled_spectra

_MAX_EXCERPTS, _SPECTRA_PER_EXCERPT = 32, 16
_MIN_RANGE_DB, _MAX_RANGE_DB = 42.0, 72.0
_EMPTY_BAND_DB = 30.0  # this far below the background lies what an MP3 encoder or a resampler has removed


@dataclass(frozen=True)
class Contrast:
    """The levels drawn darkest and brightest, and the steady background in each frequency bin."""

    black_db: float
    white_db: float
    background_db: Float32[np.ndarray, "bins"]

    def normalize_levels(
        self, levels_db: Float32[np.ndarray, "columns bins"], *, pooled_count: int, denoise: bool
    ) -> Float32[np.ndarray, "columns bins"]:
        """Scale `levels_db` in place to 0 (black) and 1 (white). Each is the maximum of `pooled_count` spectra."""
        # The highest of n noise powers averages 1 + 1/2 + ... + 1/n times one, which would turn long views grey.
        rise_db = 10 * math.log10(math.log(pooled_count) + np.euler_gamma + 0.423 / pooled_count)
        black_db = self.background_db + 3 if denoise else np.float32(self.black_db)
        levels_db -= black_db + rise_db
        levels_db *= 1 / (self.white_db - self.black_db)
        return levels_db

    def to_bytes(self) -> bytes:
        return np.array([self.black_db, self.white_db, *self.background_db], "<f4").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        values = np.frombuffer(data, "<f4")
        return cls(float(values[0]), float(values[1]), values[2:])


def measure_contrast(audio: Audio, *, channel: int, fft_size: int) -> Contrast:
    """Measure the background and the loudest sounds in excerpts spread over the recording."""
    frames = audio.info.frames
    excerpts = min(_MAX_EXCERPTS, math.ceil(frames / (_SPECTRA_PER_EXCERPT * fft_size)))
    levels = compute_sampled_spectra(
        audio,
        channel=channel,
        fft_size=fft_size,
        start=0,
        step=frames / excerpts,
        columns=excerpts,
        run_length=_SPECTRA_PER_EXCERPT,
    ).reshape(excerpts * _SPECTRA_PER_EXCERPT, -1)
    levels = levels[levels.max(axis=1) > SILENCE_DB + 1]
    if not len(levels):
        return Contrast(-110.0, -110.0 + _MAX_RANGE_DB, np.full(fft_size // 2 + 1, -110.0, np.float32))

    ordered = np.sort(levels.T, axis=1)
    background = ordered[:, int(0.4 * len(levels))]  # below the median, for bands in which something mostly sings
    in_use = background > np.quantile(background, 0.8) - _EMPTY_BAND_DB
    white = float(np.quantile(ordered[fft_size // 64 + 1 :, -1], 0.97))  # the lowest bins hold wind and traffic
    black = max(float(np.quantile(background[in_use], 0.4)) - 2, white - _MAX_RANGE_DB)
    return Contrast(black, max(white, black + _MIN_RANGE_DB), np.maximum(background, black - 6))
