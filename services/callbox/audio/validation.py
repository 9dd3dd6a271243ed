"""Validate the span, channel and frequency band of a request for a spectrogram or audio."""

import math

from callbox.audio.errors import AudioError
from callbox.audio.io.info import AudioInfo


def check_channel(info: AudioInfo, channel: int) -> None:
    """Raise `AudioError` if the recording lacks `channel`."""
    if not 0 <= channel < info.channels:
        raise AudioError(
            f"There is no channel {channel}: this recording has {info.channels}, counted from 0.",
            code="channel-out-of-range",
        )


def check_span(info: AudioInfo, *, start_s: float, end_s: float, channel: int) -> None:
    """Raise `AudioError` unless the span starts within the recording. `end_s` may exceed its duration."""
    check_channel(info, channel)
    if not 0 <= start_s < end_s < math.inf:
        raise AudioError(
            f"end_s ({end_s:g}) must be finite and greater than start_s ({start_s:g}), which must be at least 0.",
            code="span-reversed",
        )
    if start_s >= info.duration_s:
        raise AudioError(
            f"start_s ({start_s:g}) is after the recording's end, at {info.duration_s:.3f} s.",
            code="span-outside-recording",
        )


def check_band(info: AudioInfo, *, low_hz: float | None, high_hz: float | None) -> tuple[float, float]:
    """Return `low_hz` and `high_hz`, limited to the Nyquist frequency. Raise `AudioError` if the band is empty."""
    nyquist_hz = info.sample_rate / 2
    low_hz = low_hz or 0.0
    high_hz = nyquist_hz if high_hz is None else high_hz
    if low_hz >= nyquist_hz:
        raise AudioError(
            f"low_hz ({low_hz:g}) is too high: this recording holds nothing above {nyquist_hz:g} Hz.",
            code="band-outside-recording",
        )
    if not 0 <= low_hz < high_hz:
        raise AudioError(
            f"high_hz ({high_hz:g}) must be greater than low_hz ({low_hz:g}), which must be at least 0.",
            code="band-reversed",
        )
    return low_hz, min(high_hz, nyquist_hz)
