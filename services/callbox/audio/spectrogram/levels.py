"""The levels of one channel at any zoom. Long views use an overview that is computed once, in chunks."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float32, Int16

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.contrast import Contrast, measure_contrast
from callbox.audio.spectrogram.spectra import (
    FFT_SIZES,
    compute_pooled_spectra,
    compute_sampled_spectra,
    count_spectra_per_column,
)
from callbox.audio.validation import check_channel

# Returns the bytes cached under a key for one recording, computing and storing them on a miss.
GetOrCompute = Callable[[str, Callable[[], bytes]], bytes]

_OVERVIEW_STEP_FFTS = 64  # an overview takes a byte for every 64 frames, whatever the FFT size
_CHUNK_FRAMES = 1 << 24
_DRAFT_COLUMNS = 4  # that share one read


def compute_uncached(name: str, compute: Callable[[], bytes]) -> bytes:
    """Call `compute`. This is the `GetOrCompute` of a caller without a cache."""
    return compute()


@dataclass(frozen=True)
class ChannelLevels:
    """One channel of a recording, analysed with one FFT size."""

    audio: Audio
    channel: int
    fft_size: int
    get_or_compute: GetOrCompute = compute_uncached

    def __post_init__(self) -> None:
        check_channel(self.audio.info, self.channel)
        if self.fft_size not in FFT_SIZES:
            raise AudioError(
                f"The FFT size must be one of {', '.join(map(str, FFT_SIZES))}, but fft_size is {self.fft_size}.",
                code="fft-size-invalid",
            )

    def compute_intensities(
        self, *, start: float, step: float, columns: int, denoise: bool = False, draft: bool = False
    ) -> Float32[np.ndarray, "columns bins"]:
        """Return columns of `step` frames, where 0 is the background and 1 a loud call. `draft` subsamples them."""
        pooled_count = count_spectra_per_column(step, self.fft_size)
        channel, fft_size = self.channel, self.fft_size
        if draft:
            pooled_count = min(pooled_count, 16)
            runs = math.ceil(columns / _DRAFT_COLUMNS)
            sampled = compute_sampled_spectra(
                self.audio,
                channel=channel,
                fft_size=fft_size,
                start=start,
                step=step * _DRAFT_COLUMNS,
                columns=runs,
                run_length=pooled_count,
            )
            levels_db = sampled.max(axis=1).repeat(_DRAFT_COLUMNS, axis=0)[:columns]
        elif step >= self._overview_step:
            levels_db = self._pool_overview(start, step, columns)
        else:
            levels_db = compute_pooled_spectra(
                self.audio, channel=channel, fft_size=fft_size, start=start, step=step, columns=columns
            )
        return self.get_contrast().normalize_levels(levels_db, pooled_count=pooled_count, denoise=denoise)

    def get_contrast(self) -> Contrast:
        """Return the recording's automatic contrast."""

        def compute_contrast_bytes() -> bytes:
            return measure_contrast(self.audio, channel=self.channel, fft_size=self.fft_size).to_bytes()

        return Contrast.from_bytes(
            self.get_or_compute(f"contrast-{self.channel}-{self.fft_size}", compute_contrast_bytes)
        )

    @property
    def overview_chunk_count(self) -> int:
        return math.ceil(self.audio.info.frames / _CHUNK_FRAMES)

    def get_overview_chunk(self, index: int) -> Int16[np.ndarray, "columns bins"]:
        """Return chunk `index` of the overview, in tenths of a decibel."""
        start = index * _CHUNK_FRAMES

        def compute_chunk_bytes() -> bytes:
            columns = math.ceil(min(_CHUNK_FRAMES, self.audio.info.frames - start) / self._overview_step)
            levels_db = compute_pooled_spectra(
                self.audio,
                channel=self.channel,
                fft_size=self.fft_size,
                start=start,
                step=self._overview_step,
                columns=columns,
            )
            return bytes(np.rint(levels_db * 10).astype("<i2").tobytes())

        data = self.get_or_compute(f"summary-{self.channel}-{self.fft_size}-{index}", compute_chunk_bytes)
        return np.frombuffer(data, "<i2").reshape(-1, self.fft_size // 2 + 1)

    @property
    def _overview_step(self) -> int:
        return _OVERVIEW_STEP_FFTS * self.fft_size

    def _pool_overview(self, start: float, step: float, columns: int) -> Float32[np.ndarray, "columns bins"]:
        tenths = np.full((columns, self.fft_size // 2 + 1), np.iinfo(np.int16).min, np.int16)
        edges = start + np.arange(columns + 1) * step
        chunk_stop = min(math.ceil(edges[-1] / _CHUNK_FRAMES), self.overview_chunk_count)
        for index in range(int(start // _CHUNK_FRAMES), chunk_stop):
            chunk = self.get_overview_chunk(index)
            # An overview column belongs to the output column that contains its centre.
            rows = np.ceil((edges - index * _CHUNK_FRAMES) / self._overview_step - 0.5).clip(0, len(chunk)).astype(int)
            rows[edges > self.audio.info.frames - 0.5] = len(chunk)  # the last one's centre may lie past the end
            for column in np.flatnonzero(np.diff(rows)).tolist():
                np.maximum(tenths[column], chunk[rows[column] : rows[column + 1]].max(axis=0), out=tenths[column])
        return tenths * np.float32(0.1)
