"""Short-time spectra in decibels, the input of every spectrogram and measurement."""

import math
from functools import cache

import numpy as np
import scipy.fft
from jaxtyping import Float32
from numpy.lib.stride_tricks import sliding_window_view

from callbox.audio.io.reader import Audio

FFT_SIZES = (64, 128, 256, 512, 1024, 2048, 4096, 8192)
DEFAULT_FFT_SIZE = 512
SILENCE_DB = -200.0

_READ_FRAMES = 1 << 20
_BATCH_SAMPLES = 1 << 16  # a batch, its transform and its magnitudes stay in the processor's cache


def count_spectra_per_column(step: float, fft_size: int) -> int:
    """Return the number of half-overlapping spectra that cover a column of `step` frames."""
    return math.ceil(step / (fft_size / 2))


def compute_pooled_spectra(
    audio: Audio, *, channel: int, fft_size: int, start: float, step: float, columns: int
) -> Float32[np.ndarray, "columns bins"]:
    """Return the maximum level per bin in each column of `step` frames, in dB relative to a full-scale tone.

    The maximum, unlike a mean or a sample, keeps a short call visible in a long view.
    """
    pooled_count = count_spectra_per_column(step, fft_size)
    peaks = np.zeros((columns, fft_size // 2 + 1), np.float32)
    per_read = max(1, int(_READ_FRAMES / step))
    per_batch = max(1, _BATCH_SAMPLES // (pooled_count * fft_size))
    for first in range(0, columns, per_read):
        part = peaks[first : first + per_read]
        centres = start + (first * pooled_count + np.arange(len(part) * pooled_count) + 0.5) * (step / pooled_count)
        starts = np.floor(centres).astype(np.int64) - fft_size // 2
        if starts[0] >= audio.info.frames:
            break
        samples = read_padded(audio, int(starts[0]), int(starts[-1]) + fft_size, channel=channel)
        frames = sliding_window_view(samples, fft_size)
        offsets = (starts - starts[0]).reshape(-1, pooled_count)
        for column in range(0, len(part), per_batch):
            batch = slice(column, column + per_batch)
            _compute_magnitudes(frames[offsets[batch]]).max(axis=1, out=part[batch])
    peaks[max(0, math.ceil((audio.info.frames - start) / step)) :] = 0
    return _to_decibels(peaks)


def compute_sampled_spectra(
    audio: Audio, *, channel: int, fft_size: int, start: float, step: float, columns: int, run_length: int
) -> Float32[np.ndarray, "columns run bins"]:
    """Return `run_length` consecutive spectra from the middle of each column. The cost is independent of `step`."""
    length = run_length * fft_size
    starts = (start + (np.arange(columns) + 0.5) * step - length / 2).astype(np.int64)
    excerpts = np.stack([read_padded(audio, first, first + length, channel=channel) for first in starts.tolist()])
    return _to_decibels(_compute_magnitudes(excerpts.reshape(columns, run_length, fft_size)))


def read_padded(audio: Audio, start: int, end: int, *, channel: int) -> Float32[np.ndarray, "frames"]:
    """Read a span that may extend outside the recording. Edge samples are repeated, since a step would click."""
    samples = audio.read(max(start, 0), max(end, 0), channel=channel)
    if len(samples) == end - start:
        return samples
    if not len(samples):
        return np.zeros(end - start, np.float32)
    before = max(-start, 0)
    return np.pad(samples, (before, end - start - before - len(samples)), "edge")


@cache
def _get_hann_window(fft_size: int) -> Float32[np.ndarray, "samples"]:
    hann = np.hanning(fft_size + 1)[:-1]
    return np.asarray(2 * hann / hann.sum(), np.float32)


def _compute_magnitudes(frames: Float32[np.ndarray, "*batch samples"]) -> Float32[np.ndarray, "*batch bins"]:
    frames *= _get_hann_window(frames.shape[-1])
    magnitudes: np.ndarray = np.abs(scipy.fft.rfft(frames))
    return magnitudes


def _to_decibels(magnitudes: Float32[np.ndarray, "*shape"]) -> Float32[np.ndarray, "*shape"]:
    np.maximum(magnitudes, 10 ** (SILENCE_DB / 20), out=magnitudes)
    np.log(magnitudes, out=magnitudes)  # twice as fast as log10
    magnitudes *= 20 / math.log(10)
    return magnitudes
