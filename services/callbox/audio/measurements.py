"""Acoustic measurements of a box."""

import math

import numpy as np

from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.spectra import DEFAULT_FFT_SIZE, FFT_SIZES, SILENCE_DB, compute_pooled_spectra
from callbox.audio.validation import check_band, check_span

MAX_FRAMES = 1 << 22


def measure_peak_frequency(
    audio: Audio,
    *,
    start_s: float,
    end_s: float,
    channel: int = 0,
    low_hz: float | None = None,
    high_hz: float | None = None,
) -> float | None:
    """Return the frequency in Hz of the loudest point in a box: Raven's Peak Freq, interpolated between bins.

    Return None for a silent box, a point, a line, or a box longer than `MAX_FRAMES` (87 s at 48 kHz).
    """
    if start_s == end_s or (low_hz or 0) == (audio.info.sample_rate / 2 if high_hz is None else high_hz):
        return None
    check_span(audio.info, start_s=start_s, end_s=end_s, channel=channel)
    low_hz, high_hz = check_band(audio.info, low_hz=low_hz, high_hz=high_hz)
    rate = audio.info.sample_rate
    frames = (min(end_s, audio.info.duration_s) - start_s) * rate
    if frames > MAX_FRAMES:
        return None

    # A narrow box needs finer bins than the default spectrogram has.
    fft_size = next(
        (size for size in FFT_SIZES if size >= DEFAULT_FFT_SIZE and 4 * rate / size <= high_hz - low_hz), FFT_SIZES[-1]
    )
    columns = math.ceil(frames / (16 * fft_size))
    levels = compute_pooled_spectra(
        audio, channel=channel, fft_size=fft_size, start=start_s * rate, step=frames / columns, columns=columns
    ).max(axis=0)
    bin_hz = rate / fft_size
    first = min(math.ceil(low_hz / bin_hz), len(levels) - 1)
    peak = first + int(levels[first : max(int(high_hz / bin_hz), first) + 1].argmax())
    if levels[peak] <= SILENCE_DB + 1:
        return None
    before, at_peak, after = np.pad(levels, 1, "reflect")[peak : peak + 3].tolist()
    shift = (after - before) / (2 * (2 * at_peak - before - after)) if at_peak > max(before, after) else 0
    return float(min(max((peak + shift) * bin_hz, low_hz), high_hz))
