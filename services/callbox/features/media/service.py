"""Open a recording for spectrograms and playback, with access control, muting and the shared caches."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from callbox.actor import Actor
from callbox.audio.io.disk_cache import DiskCache
from callbox.audio.io.info import resolve_analysis_channel
from callbox.audio.io.reader import Audio
from callbox.audio.spectrogram.levels import GetOrCompute, compute_uncached
from callbox.audio.spectrogram.tiles import Tile, render_tile
from callbox.features.recordings.service import get_recording, open_recording
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import Muting, load_muting
from callbox.settings import Settings
from callbox.storage.backend import Backend

# Part of every cache key and tile URL. Increment it when the rendering changes.
_RENDERER_VERSION = 1
# Storing a finer tile would add much to its rendering time, and the browser caches it anyway.
_FIRST_CACHED_LEVEL = 13


@dataclass(frozen=True)
class Media:
    audio: Audio
    key: str
    # The project's analysis channel.
    channel: int
    settings: Settings
    # From `get_media_key`. Unlike `key`, it differs between access levels even where the samples are the same.
    browser_key: str | None = None

    def resolve_channel(self, channel: int | None) -> int:
        return resolve_analysis_channel(self.channel, self.audio.info.channels) if channel is None else channel

    @property
    def overview_cache(self) -> GetOrCompute:
        """Overviews are expensive, so they have their own half of the disk cache, where tiles cannot evict them."""
        return self._open_cache("summaries")

    def get_tile(self, tile: Tile) -> bytes:
        get_or_compute = self._open_cache("tiles") if tile.level >= _FIRST_CACHED_LEVEL else compute_uncached
        return get_or_compute(tile.cache_key, lambda: render_tile(self.audio, tile, get_or_compute=self.overview_cache))

    def _open_cache(self, kind: str) -> GetOrCompute:
        cache = DiskCache(self.settings.cache_dir / kind, int(self.settings.tile_cache_gb * 1e9 / 2))
        return lambda name, compute: cache.read_bytes(f"{self.key}-{name}", compute)


def get_spectrogram_key(recording: Recording) -> str:
    """Return the cache key of a recording's spectrograms. Unlike an id, it is never reused for other audio."""
    return f"{recording.content_key}-{_RENDERER_VERSION}"


def get_media_key(recording: Recording, muting: Muting) -> str:
    """Return the key under which a browser may cache the tiles and audio of `recording` with `muting` applied."""
    return f"{get_spectrogram_key(recording)}-{muting.version}"


@contextmanager
def open_media(backend: Backend, *, actor: Actor, recording_id: int) -> Iterator[Media]:
    """Open a recording for any member of its project. No transaction stays open."""
    with backend.read() as session:
        recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
        muting = load_muting(session, project, recording)
    audio = muting.apply(open_recording(backend, recording))
    with audio.reuse_handles():
        key, media_key = get_spectrogram_key(recording) + audio.cache_suffix, get_media_key(recording, muting)
        yield Media(audio, key, project.channel, backend.settings, media_key)
