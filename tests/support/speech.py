"""Synthesized speech, for tests of the voice detector."""

import io
import shutil
import subprocess

import pytest
import soundfile

from tests.support.audio import synthesize_tones


def synthesize_speech():
    """Return 18 s of faint noise at 22,050 Hz, with speech from 6 s to about 9 s."""
    if shutil.which("espeak-ng") is None:
        pytest.skip("needs espeak-ng")
    wav = subprocess.check_output(
        ["espeak-ng", "--stdout", "-v", "en-us+f3", "Did you bring the spare memory card? I think I left mine."]
    )
    voice, sample_rate = soundfile.read(io.BytesIO(wav), dtype="float32")
    samples = synthesize_tones(18, sample_rate=sample_rate)
    samples[6 * sample_rate :][: len(voice)] += voice / 2
    return samples
