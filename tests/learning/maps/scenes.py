"""A minute of noise with two kinds of call, for tests that train."""

import numpy as np

from callbox.learning.maps.boxes import Box
from tests.support.audio import synthesize_tones

RATE = 16_000
LOW_HZ, HIGH_HZ = 1000, 4500
LOW, HIGH = 1, 2


def make_scene(seed, duration_s=60):
    """Return samples and ground-truth boxes: a call every four seconds, alternately low and high."""
    rng = np.random.default_rng(seed)
    starts = np.arange(1, duration_s - 3, 4) + rng.uniform(0, 1)
    calls = [(start, start + 1.2, (LOW_HZ, HIGH_HZ)[index % 2]) for index, start in enumerate(starts.round(2).tolist())]
    boxes = [Box(start, end, hz - 200, hz + 200, LOW if hz == LOW_HZ else HIGH) for start, end, hz in calls]
    return synthesize_calls(duration_s, *calls, seed=seed), boxes


def synthesize_calls(duration_s, *calls, sample_rate=RATE, seed=0):
    """Return noise with a tone for each of `calls`, faded in and out to avoid clicks."""
    samples = synthesize_tones(duration_s, sample_rate=sample_rate, seed=seed)
    for start_s, end_s, hz in calls:
        span = np.arange(round(start_s * sample_rate), round(end_s * sample_rate))
        fade = np.minimum(1, 20 * np.hanning(len(span)))
        samples[span] += 0.03 * fade * np.sin(2 * np.pi * hz * span / sample_rate)
    return samples
