"""A recording's levels above the background, stored per minute in a size-limited disk cache."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from callbox.audio.io.disk_cache import DiskCache
from callbox.audio.io.info import resolve_analysis_channel
from callbox.audio.io.reader import Audio
from callbox.features.media.service import get_spectrogram_key
from callbox.features.recordings.service import get_audio_info, open_recording
from callbox.features.recordings.tables import Recording
from callbox.learning.maps.levels import BANDS, FrequencyScale, Levels, count_minutes, read_minute
from callbox.storage.backend import Backend

# About 200 hours of audio.
_CACHE_BYTES = 10**9
# Increment when the level computation changes.
_CACHE_VERSION = 1


class RecordingLevels:
    """Reads a recording's levels. Use it outside transactions: a cache miss decodes audio."""

    def __init__(self, backend: Backend, recording: Recording, scale: FrequencyScale, *, channel: int) -> None:
        self._backend = backend
        self._cache = DiskCache(backend.settings.cache_dir / "levels", _CACHE_BYTES)
        self.recording, self.scale = recording, scale
        self.info = get_audio_info(recording)
        self.channel = resolve_analysis_channel(channel, recording.channels)
        self.minute_count = count_minutes(self.info.duration_s)

    def load_minute(self, minute: int) -> Levels:
        key = f"{get_spectrogram_key(self.recording)}-{self.channel}-{self.scale}-{minute}-{_CACHE_VERSION}"
        stored = self._cache.read_bytes(
            key, lambda: read_minute(self._audio, self.scale, minute, channel=self.channel).tobytes()
        )
        return np.frombuffer(stored, np.uint8).reshape(-1, BANDS)

    def load_minutes(self, minutes: Iterable[int]) -> Levels:
        return np.concatenate([self.load_minute(minute) for minute in minutes])

    @cached_property
    def _audio(self) -> Audio:
        return open_recording(self._backend, self.recording)
