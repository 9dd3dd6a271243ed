"""Compute levels, the input of the map and proposals: a coarse spectrogram in dB above each band's background."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, UInt8
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from callbox.audio.io.reader import Audio
from callbox.learning.maps.boxes import Box

BANDS = 64
FRAMES_PER_S = 20
# The background is estimated separately for each interval of this length, so it follows weather and time of day.
MINUTE_S = 60
STEPS_PER_DB = 4
_BACKGROUND_PERCENTILE = 40
# Keeps digital silence, and the bands that a codec emptied, from turning rounding noise into sound.
_FLOOR_BELOW_PEAK = 1e-7
# The highest band is this many times as wide as the lowest: close to the mel scale for audible sound.
_WIDENING = 12

Levels = UInt8[np.ndarray, "frames bands"]


@dataclass(frozen=True)
class FrequencyScale:
    """The bands between two frequencies, which are the project's: audible, ultrasonic or infrasonic."""

    low_hz: float
    high_hz: float

    @cached_property
    def edges_hz(self) -> Float[np.ndarray, "edges"]:
        share = (np.geomspace(1, _WIDENING, BANDS + 1) - 1) / (_WIDENING - 1)
        return self.low_hz + (self.high_hz - self.low_hz) * share

    def to_band_position(self, hz: float) -> float:
        """Convert a frequency to a fractional band edge, from 0 to BANDS."""
        return float(np.interp(hz, self.edges_hz, np.arange(BANDS + 1)))

    def to_hz(self, position: float) -> float:
        return float(np.interp(position, np.arange(BANDS + 1), self.edges_hz))

    def to_cells(self, box: Box) -> tuple[slice, slice]:
        """Return the frames and bands that `box` touches."""
        first, end = math.floor(box.start_s * FRAMES_PER_S + 1e-6), math.ceil(box.end_s * FRAMES_PER_S - 1e-6)
        low, high = (
            math.floor(self.to_band_position(box.low_hz) + 1e-6),
            math.ceil(self.to_band_position(box.high_hz) - 1e-6),
        )
        return slice(max(first, 0), max(end, first + 1, 0)), slice(low, max(high, low + 1))

    def to_box(self, frames: slice, bands: slice, *, label: int | None = None, score: float = 1.0) -> Box:
        start_s, end_s = frames.start / FRAMES_PER_S, frames.stop / FRAMES_PER_S
        return Box(float(start_s), float(end_s), self.to_hz(bands.start), self.to_hz(bands.stop), label, float(score))


def count_minutes(duration_s: float) -> int:
    return max(1, math.ceil(duration_s / MINUTE_S))


def read_minute(audio: Audio, scale: FrequencyScale, minute: int, *, channel: int = 0) -> Levels:
    """Measure one minute of a recording, padded to whole seconds."""
    rate = audio.info.sample_rate
    end_s = min((minute + 1) * MINUTE_S, math.ceil(audio.info.duration_s))
    # A short last minute extends into the previous one; otherwise a call that fills it would be its own background.
    start_s = max(0, end_s - MINUTE_S)
    levels = measure_levels(audio.read(start_s * rate, end_s * rate, channel=channel), rate, scale)
    return levels[(minute * MINUTE_S - start_s) * FRAMES_PER_S :]


def measure_levels(samples: Float[np.ndarray, "samples"], sample_rate: int, scale: FrequencyScale) -> Levels:
    """Return the level above each band's background, in steps of 1 / STEPS_PER_DB dB, padded to whole seconds."""
    power = _compute_band_power(samples, sample_rate, scale)
    decibels = 10 * np.log10(power + power.max() * _FLOOR_BELOW_PEAK + 1e-20)
    unpadded = decibels[: max(1, len(samples) * FRAMES_PER_S // sample_rate)]
    above = decibels - np.percentile(unpadded, _BACKGROUND_PERCENTILE, axis=0)
    levels: Levels = np.round(above * STEPS_PER_DB).clip(0, 255).astype(np.uint8)
    return levels


def to_decibels(levels: Levels) -> Float[np.ndarray, "frames bands"]:
    return levels.astype(np.float32) / STEPS_PER_DB


def _compute_band_power(samples: Float[np.ndarray, "samples"], sample_rate: int, scale: FrequencyScale) -> np.ndarray:
    """Sum two half-overlapping transforms per frame, so that a click registers at any offset."""
    seconds = max(1, math.ceil(len(samples) / sample_rate))
    width = max(2, sample_rate // FRAMES_PER_S)
    size = fft.next_fast_len(width, real=True)
    # Mirrored ends: a step to zero would be a click in every band.
    padded = np.pad(samples - samples.mean(), width // 4, mode="reflect")
    padded = np.pad(padded, (0, width), mode="reflect")
    padded = np.pad(padded, (0, seconds * sample_rate - len(samples)))
    starts = np.arange(2 * FRAMES_PER_S) * sample_rate // (2 * FRAMES_PER_S)
    windows, taper = sliding_window_view(padded, width), np.hanning(width).astype(np.float32)
    bank = _build_filter_bank(size, sample_rate, scale)
    power = np.empty((seconds, 2 * FRAMES_PER_S, BANDS), np.float32)
    for second in range(seconds):
        spectra = fft.rfft(windows[starts + second * sample_rate] * taper, size)
        power[second] = np.square(np.abs(spectra)) @ bank
    frames: np.ndarray = power.reshape(-1, 2, BANDS).sum(axis=1)
    frames[math.ceil(len(samples) * FRAMES_PER_S / sample_rate) :] = 0
    return frames


def _build_filter_bank(size: int, sample_rate: int, scale: FrequencyScale) -> Float[np.ndarray, "bins bands"]:
    """Distribute each FFT bin over the bands that it overlaps, so that no narrow band is empty."""
    bin_edges = (np.arange(size // 2 + 2)[:, None] - 0.5) * sample_rate / size
    shared = np.minimum(bin_edges[1:], scale.edges_hz[1:]) - np.maximum(bin_edges[:-1], scale.edges_hz[:-1])
    bank: np.ndarray = (shared.clip(0) * size / sample_rate).astype(np.float32)
    return bank
