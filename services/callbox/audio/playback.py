"""Audio for the browser: a span of one channel, band-passed and at any speed."""

import io
import math

import numpy as np
import scipy.fft
import soundfile
import soxr
from jaxtyping import Float32

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.spectra import read_padded
from callbox.audio.validation import check_band, check_span

MIN_SPEED, MAX_SPEED = 0.05, 4.0
MIN_RATE, MAX_RATE = 8_000, 96_000  # every browser plays these
MAX_PLAYBACK_S = 600
MAX_FRAMES = 60_000_000

_BLOCK_FRAMES = 1 << 19
_MAX_MARGIN_FRAMES = 1 << 17


def render_audio(
    audio: Audio,
    *,
    start_s: float,
    end_s: float,
    channel: int = 0,
    low_hz: float | None = None,
    high_hz: float | None = None,
    speed: float = 1.0,
    sample_rate: int | None = None,
) -> bytes:
    """Render a span as 16-bit WAV. `speed` also scales the pitch, which makes bats and whales audible.

    Consecutive spans join without a click, so a player can fetch a long span in chunks.
    """
    info = audio.info
    check_span(info, start_s=start_s, end_s=end_s, channel=channel)
    band = check_band(info, low_hz=low_hz, high_hz=high_hz)
    if not MIN_SPEED <= speed <= MAX_SPEED:
        raise AudioError(
            f"speed ({speed:g}) must be between {MIN_SPEED:g} and {MAX_SPEED:g}.", code="speed-out-of-range"
        )
    if sample_rate is not None and not MIN_RATE <= sample_rate <= MAX_RATE:
        raise AudioError(
            f"sample_rate ({sample_rate:,}) must be between {MIN_RATE:,} and {MAX_RATE:,} Hz.",
            code="sample-rate-unsupported",
        )
    end_s = min(end_s, info.duration_s)
    max_duration_s = min(MAX_PLAYBACK_S * speed, MAX_FRAMES / info.sample_rate)
    if end_s - start_s > max_duration_s:
        raise AudioError(
            f"At speed {speed:g}, at most {max_duration_s:g} s can be fetched at once, "
            f"but start_s to end_s is {end_s - start_s:g} s.",
            code="span-too-long",
        )

    played_rate = info.sample_rate * speed
    if sample_rate is None:
        playable = MIN_RATE <= played_rate <= MAX_RATE and played_rate == round(played_rate)
        sample_rate = round(played_rate) if playable else 48_000
    ratio = sample_rate / played_rate
    first, last = (round(time_s * info.sample_rate * ratio) for time_s in (start_s, end_s))
    block = round(_BLOCK_FRAMES * min(ratio, 1))

    wav = io.BytesIO()
    with soundfile.SoundFile(wav, "w", sample_rate, 1, "PCM_16", format="WAV") as out:
        for start in range(first, last, block):
            samples = _render_block(audio, start, min(start + block, last), channel=channel, band=band, ratio=ratio)
            out.write(np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16))
    return wav.getvalue()


def _render_block(
    audio: Audio, start: int, end: int, *, channel: int, band: tuple[float, float], ratio: float
) -> Float32[np.ndarray, "frames"]:
    """Render output frames `start` to `end`, with a margin on both sides in which the filters settle."""
    rate = audio.info.sample_rate
    low_hz, high_hz = band
    filtered = low_hz > 0 or high_hz < rate / 2
    skirt_hz = max(0.05 * min(high_hz - low_hz, low_hz or math.inf), 4 * rate / _MAX_MARGIN_FRAMES)
    margin = math.ceil(4 * rate / skirt_hz * filtered + 256 / min(ratio, 1))

    # Start on the input frame that lies closest to an output frame, so that all blocks share one output grid.
    candidates = math.floor(start / ratio) - margin - np.arange(1024)
    first = int(candidates[np.abs(candidates * ratio - np.rint(candidates * ratio)).argmin()])
    samples = read_padded(audio, first, math.ceil(end / ratio) + margin, channel=channel)
    if filtered:
        size = scipy.fft.next_fast_len(len(samples), real=True)
        hz = scipy.fft.rfftfreq(size, 1 / rate).astype(np.float32)
        outside = (np.maximum(low_hz - hz, hz - high_hz) / skirt_hz).clip(0, 1)
        spectrum = scipy.fft.rfft(samples, size) * (0.5 + 0.5 * np.cos(np.pi * outside))
        samples = scipy.fft.irfft(spectrum, size)[: len(samples)]
    if ratio != 1:
        samples = soxr.resample(samples, 1.0, ratio)
    return samples[start - round(first * ratio) :][: end - start]
