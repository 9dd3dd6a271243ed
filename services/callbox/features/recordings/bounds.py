"""Validate a span, a band or a channel against a recording, and clamp it to the recording's limits."""

from callbox.audio.io.reader import AudioInfo
from callbox.errors import InvalidError
from callbox.intervals import Span


def clamp_span(info: AudioInfo, start_s: float, end_s: float) -> Span:
    """Clamp `end_s` to the recording's duration. A span of zero length is a point."""
    if end_s < start_s:
        raise InvalidError(f"The end, {end_s:g} s, is before the start, {start_s:g} s.", code="span-reversed")
    if start_s >= info.duration_s and end_s > info.duration_s:
        raise InvalidError(
            f"The start, {start_s:g} s, is past the end of the recording, {info.duration_s:g} s.",
            code="span-outside-recording",
        )
    return start_s, min(end_s, info.duration_s)


def clamp_band(info: AudioInfo, low_hz: float | None, high_hz: float | None) -> tuple[float | None, float | None]:
    """Clamp `high_hz` to the recording's Nyquist frequency."""
    nyquist_hz = info.sample_rate / 2
    if low_hz is not None and high_hz is not None and high_hz < low_hz:
        raise InvalidError(
            f"The high frequency, {high_hz:g} Hz, is below the low one, {low_hz:g} Hz.", code="band-reversed"
        )
    if low_hz is not None and low_hz > nyquist_hz:
        raise InvalidError(
            f"low_hz ({low_hz:g}) is too high: this recording holds nothing above {nyquist_hz:g} Hz.",
            code="band-outside-recording",
        )
    return low_hz, None if high_hz is None else min(high_hz, nyquist_hz)


def validate_channel(info: AudioInfo, channel: int) -> int:
    if channel >= info.channels:
        raise InvalidError(
            f"This recording has {info.channels} channel(s), numbered from 0, so no channel {channel}.",
            code="channel-out-of-range",
        )
    return channel
