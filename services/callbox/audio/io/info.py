"""A recording's audio properties, and their limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from callbox.audio.errors import AudioError

Opener = Callable[[], BinaryIO]
"""Returns a new seekable handle on each call: a file, or a blob in the database."""

MIN_SAMPLE_RATE = 100
MAX_SAMPLE_RATE = 2_000_000
MAX_CHANNELS = 64
MAX_DURATION_S = 7 * 24 * 3600
MAX_DECODED_BYTES = 64 * 2**30

CUT_SHORT = "The header promised more sound than the file holds. All that it holds is used."
UNFINISHED = "The header gave no length, or too short a one. All the sound in the file is used."
DAMAGED = "The file ends in damage, or is cut off. All the sound before that is used."


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    channels: int
    frames: int
    format: str
    direct: bool
    """Whether the original is read directly, and not through a working copy."""
    repair: str | None = None
    """What was wrong with the file and what was done about it."""

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate


def resolve_analysis_channel(requested_channel: int, channel_count: int | None) -> int:
    """Return `requested_channel`, or the recording's last channel if it has too few."""
    return min(requested_channel, channel_count - 1) if channel_count else requested_channel


def check_limits(*, sample_rate: int, channels: int, frames: int) -> None:
    """Raise `AudioError` if `sample_rate`, `channels` or `frames` is outside the supported range."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise AudioError(
            f"The file gives a sample rate of {sample_rate:,} Hz. "
            f"Callbox reads {MIN_SAMPLE_RATE:,} to {MAX_SAMPLE_RATE:,} Hz.",
            code="sample-rate-unsupported",
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(
            f"The file has {channels:,} channels. Callbox reads 1 to {MAX_CHANNELS}.", code="channel-count-unsupported"
        )
    if frames > MAX_DURATION_S * sample_rate:
        raise AudioError(
            f"The recording is longer than {MAX_DURATION_S // 86400} days. Split it into shorter files.",
            code="recording-too-long",
        )
