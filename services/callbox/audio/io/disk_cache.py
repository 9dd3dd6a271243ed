"""A size-limited disk cache with least-recently-used eviction."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

Writer = Callable[[BinaryIO], object]

# Evicting to well below `max_bytes` makes directory scans rare.
_TRIM_TARGET_FRACTION = 0.8
_DISK_BLOCK_BYTES = 4096


@dataclass(frozen=True)
class CacheEntry:
    path: Path
    # Empty for an entry written by 0.1.0, which no key reaches any more.
    source_id: str

    def remove(self) -> None:
        """The cache's ledger then overstates its size, which only makes the next scan come sooner."""
        _remove_entry(self.path)


class DiskCache:
    """Thread- and process-safe. The newest entry is never evicted, even if it alone exceeds `max_bytes`.

    A key starts with the id of its source, such as a recording's, up to the first hyphen. Purging relies on that.
    """

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.directory = directory
        self.max_bytes = max_bytes

    def open(self, key: str, write: Writer) -> BinaryIO:
        """Open the entry for `key`. If it is missing, one caller runs `write` while the others wait."""
        path = self._get_entry_path(key)
        with suppress(FileNotFoundError):
            return _open_and_touch(path)
        with _get_entry_lock(path):
            with suppress(FileNotFoundError):
                return _open_and_touch(path)
            return self._store_entry(path, write)

    def read_bytes(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """Return the cached bytes for `key`, calling `compute` on a miss."""
        with self.open(key, lambda file: file.write(compute())) as file:
            return file.read()

    def get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError), _open_and_touch(self._get_entry_path(key)) as file:
            return file.read()
        return None

    def put(self, key: str, write: Writer) -> None:
        """Write the entry for `key`, replacing any that is there."""
        path = self._get_entry_path(key)
        with _get_entry_lock(path):
            self._store_entry(path, write).close()

    def _get_entry_path(self, key: str) -> Path:
        source_id = re.split(r"\W", key, maxsplit=1)[0]
        return self.directory / "entries" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}-{source_id}"

    def _store_entry(self, path: Path, write: Writer) -> BinaryIO:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial_path = path.with_suffix(".partial")
        try:
            with partial_path.open("wb") as file:
                write(file)
                size = file.tell()
            # Under the ledger's lock, so that the entry cannot be evicted before it is open.
            with FileLock(self.directory / "locks" / "ledger"):
                partial_path.replace(path)
                self._update_ledger(path, size)
                return path.open("rb")
        finally:
            partial_path.unlink(missing_ok=True)

    def _update_ledger(self, newest: Path, size: int) -> None:
        ledger = self.directory / "bytes-held"
        try:
            total_bytes = int(ledger.read_text()) + max(size, _DISK_BLOCK_BYTES)
        except (FileNotFoundError, ValueError):
            total_bytes = None
        if total_bytes is None or total_bytes > self.max_bytes:
            total_bytes = self._evict_entries(keep=newest)
        ledger.write_text(str(total_bytes))

    def _evict_entries(self, *, keep: Path) -> int:
        entries = []
        for path in keep.parent.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, max(status.st_size, _DISK_BLOCK_BYTES), path))
        total_bytes = sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if total_bytes <= self.max_bytes * _TRIM_TARGET_FRACTION:
                break
            if path != keep and _remove_entry(path):
                total_bytes -= size
        return total_bytes


def list_cache_entries(directory: Path) -> Iterator[CacheEntry]:
    """Yield the entries of the `DiskCache` at `directory`, or nothing if there is none."""
    for path in directory.glob("entries/*"):
        yield CacheEntry(path, source_id=path.stem.partition("-")[2])


def _get_entry_lock(path: Path) -> FileLock:
    # Keys share 4,096 locks, which bounds the number of lock files.
    return FileLock(path.parent.parent / "locks" / path.name[:3])


def _remove_entry(path: Path) -> bool:
    try:
        if path.suffix == ".partial":
            # The lock is free only if the writer has died.
            with _get_entry_lock(path).acquire(blocking=False):
                path.unlink()
        else:
            path.unlink()
    except OSError:  # Being written, already gone, or open on Windows.
        return False
    return True


def _open_and_touch(path: Path) -> BinaryIO:
    os.utime(path)
    return path.open("rb")
