"""Signals with known times and frequencies."""

import io

import numpy as np
from PIL import Image


def make_noise(duration_s, rate, level=0.003):
    return np.random.default_rng(0).standard_normal(round(duration_s * rate), np.float32) * np.float32(level)


def add_tone(samples, rate, *, hz, start_s, end_s, level=0.2):
    first, last = round(start_s * rate), round(end_s * rate)
    frames = np.arange(last - first)
    fade = np.minimum(1, np.minimum(frames, frames[::-1]) / min(64, len(frames) / 4))
    samples[first:last] += level * fade * np.sin(2 * np.pi * hz * frames / rate)
    return samples


def measure_level_db(samples, rate, hz):
    window = np.hanning(len(samples))
    phasor = np.exp(-2j * np.pi * hz * np.arange(len(samples)) / rate)
    return 20 * np.log10(abs(np.sum(samples * window * phasor)) * 2 / window.sum() + 1e-12)


def decode_lightness(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)).convert("L"), float)
