"""Lossless working copies of lossy or damaged files: bare interleaved float32 samples."""

from pathlib import Path
from typing import BinaryIO

from callbox.audio.io.disk_cache import DiskCache
from callbox.audio.io.info import AudioInfo, Opener


class WorkingCopies:
    """Thread- and process-safe. A key must change whenever the file's content does."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self._cache = DiskCache(directory, max_bytes)

    def create_copy(self, opener: Opener, *, key: str) -> AudioInfo:
        """Decode a file into its working copy, and return its `AudioInfo`."""
        results: list[AudioInfo] = []
        self._cache.put(key, lambda copy: results.append(_decode_to_copy(opener, copy)))
        return results[0]

    def open(self, opener: Opener, *, key: str) -> BinaryIO:
        """Open a file's working copy, decoding it again if it was evicted."""
        return self._cache.open(key, lambda copy: _decode_to_copy(opener, copy))

    def get_repair_message(self, opener: Opener, *, key: str) -> str | None:
        """Return the file's `AudioInfo.repair`, which is cached after the first decode."""
        if (message := self._cache.get(f"{key}-repair")) is None:
            message = (self.create_copy(opener, key=key).repair or "").encode()
            self._cache.put(f"{key}-repair", lambda file: file.write(message))
        return message.decode() or None


def _decode_to_copy(opener: Opener, copy: BinaryIO) -> AudioInfo:
    # FFmpeg's libraries take time and memory to load, and an archive of WAV files never needs them.
    from callbox.audio.io.decoder import decode_audio

    with opener() as original:
        return decode_audio(original, copy)
