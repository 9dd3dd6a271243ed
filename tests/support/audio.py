"""Small synthetic audio files for tests."""

import io

import numpy as np
import soundfile


def synthesize_tones(duration_s, *bursts, sample_rate=22_050, seed=0):
    """Return quiet noise, with a tone for each `(start_s, end_s, hz)` in `bursts`."""
    samples = np.random.default_rng(seed).normal(0, 0.003, round(duration_s * sample_rate)).astype(np.float32)
    for start_s, end_s, hz in bursts:
        span = np.arange(round(start_s * sample_rate), round(end_s * sample_rate))
        samples[span] += 0.3 * np.sin(2 * np.pi * hz * span / sample_rate)
    return samples


def encode_wav(samples, sample_rate=22_050):
    file = io.BytesIO()
    soundfile.write(file, samples, sample_rate, format="WAV", subtype="PCM_16")
    return file.getvalue()
