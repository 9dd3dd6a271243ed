"""Audio with some spans silenced and some channels withheld."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Collection, Iterable

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio, Samples
from callbox.intervals import Span, merge_spans


class MutedAudio(Audio):
    """Mutes samples as they are read, so that no spectrogram, filter or measurement can contain muted audio."""

    def __init__(self, audio: Audio, muted: Iterable[Span], *, channels: Collection[int] | None = None) -> None:
        vars(self).update(vars(audio))
        rate = audio.info.sample_rate
        self._frames = [(math.floor(start_s * rate), math.ceil(end_s * rate)) for start_s, end_s in merge_spans(muted)]
        self._withheld = [] if channels is None else sorted(set(range(audio.info.channels)).difference(channels))
        digest = hashlib.sha256(repr((self._frames, self._withheld)).encode()).hexdigest()[:16]
        # Part of the key of anything cached from these samples. Empty if nothing is muted or withheld.
        self.cache_suffix = f"-{digest}" if self._frames or self._withheld else ""

    def read(self, start_frame: int, end_frame: int, *, channel: int = 0) -> Samples:
        if channel in self._withheld:
            raise AudioError(
                f"Channel {channel + 1} has not been screened for speech. An owner can share it anyway.",
                code="speech-unscreened",
            )
        start_frame = max(int(start_frame), 0)
        samples = super().read(start_frame, end_frame, channel=channel)
        for first, last in self._frames[bisect_right(self._frames, start_frame, key=lambda span: span[1]) :]:
            if first >= start_frame + len(samples):
                break
            if not samples.flags.writeable:
                samples = samples.copy()
            samples[max(first - start_frame, 0) : last - start_frame] = 0
        return samples
