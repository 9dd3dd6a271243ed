"""Immutable blobs keyed by their SHA-256, stored in a directory or in the database in seekable chunks."""

import hashlib
import io
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock
from sqlalchemy import delete, select, update

from callbox.storage.database import Database, build_upsert
from callbox.storage.schema import get_utc_now
from callbox.storage.tables import BlobChunk, StoredBlob

CHUNK_BYTES = 512 * 1024
_CHUNKS_PER_TRANSACTION = 16
_MAX_BATCH_BYTES = 2 * _CHUNKS_PER_TRANSACTION * CHUNK_BYTES
_BLOBS_PER_QUERY = 32


@dataclass(frozen=True)
class Blob:
    key: str
    size: int


class BlobStore(ABC):
    """Store a blob before, and outside, the transaction that refers to it."""

    def put(self, file: BinaryIO) -> Blob:
        blob = _hash_file(file)
        if not self._touch_blob(blob.key):
            file.seek(0)
            self._write_blob(blob, file)
        return blob

    def put_many(self, files: Sequence[BinaryIO]) -> list[Blob]:
        return list(map(self.put, files))

    def move_file(self, file: BinaryIO) -> Blob:
        """Store `file`, which must be named and synced to disk. It may be moved, so do not use it afterwards."""
        return self.put(file)

    def put_bytes(self, data: bytes) -> str:
        return self.put(io.BytesIO(data)).key

    def read(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def read_each(self, keys: Sequence[str]) -> Iterator[bytes]:
        """Read many blobs of a megabyte or less, in order."""
        return map(self.read, keys)

    @abstractmethod
    def has(self, key: str) -> bool: ...

    @abstractmethod
    def open(self, key: str) -> BinaryIO: ...

    @abstractmethod
    def remove_unused(self, in_use: Container[str], *, stored_before: datetime) -> int:
        """Delete the blobs not `in_use`, and partial writes, older than `stored_before`. Return the bytes freed."""

    @abstractmethod
    def _touch_blob(self, key: str) -> bool:
        """Return whether `key` exists, and update its timestamp so that it is not collected before it is referenced."""

    @abstractmethod
    def _write_blob(self, blob: Blob, file: BinaryIO) -> None: ...


class DirectoryBlobStore(BlobStore):
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def move_file(self, file: BinaryIO) -> Blob:
        blob = _hash_file(file)
        if not self._touch_blob(blob.key):
            (path := self._get_path(blob.key)).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.utime(file.name)
                Path(file.name).replace(path)
            except OSError:  # On another disk, or open on Windows.
                return self.put(file)
        return blob

    def has(self, key: str) -> bool:
        return self._get_path(key).exists()

    def open(self, key: str) -> BinaryIO:
        return self._get_path(key).open("rb")

    def remove_unused(self, in_use: Container[str], *, stored_before: datetime) -> int:
        freed_bytes = 0
        for path in self._directory.glob("*/*"):
            if path.name not in in_use:
                with self._make_lock(), suppress(FileNotFoundError):
                    if (stat := path.stat()).st_mtime < stored_before.timestamp():
                        path.unlink()
                        freed_bytes += stat.st_size
        return freed_bytes

    def _touch_blob(self, key: str) -> bool:
        if self.has(key):
            with self._make_lock(), suppress(FileNotFoundError):
                os.utime(self._get_path(key))
                return True
        return False

    def _make_lock(self) -> FileLock:
        return FileLock(self._directory.with_suffix(".lock"))

    def _write_blob(self, blob: Blob, file: BinaryIO) -> None:
        path = self._get_path(blob.key)
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".part")
        try:
            with os.fdopen(descriptor, "wb") as part:
                shutil.copyfileobj(file, part, CHUNK_BYTES)
                part.flush()
                os.fsync(part.fileno())
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)

    def _get_path(self, key: str) -> Path:
        return self._directory / key[:2] / key


class DatabaseBlobStore(BlobStore):
    def __init__(self, database: Database) -> None:
        self._database = database

    def put_many(self, files: Sequence[BinaryIO]) -> list[Blob]:
        """Store small files in one transaction."""
        if len(files) < 2 or sum(file.seek(0, os.SEEK_END) for file in files) > _MAX_BATCH_BYTES:
            return super().put_many(files)
        blobs, contents = [], {}
        for file in files:
            file.seek(0)
            content = file.read()
            blobs.append(Blob(hashlib.sha256(content).hexdigest(), len(content)))
            contents[blobs[-1].key] = content
        # Sorted, so that two requests with the same files cannot deadlock.
        rows = [{"key": key, "size": len(contents[key]), "whole": True} for key in sorted(contents)]
        chunks = [
            {"key": key, "number": number, "data": content[offset : offset + CHUNK_BYTES]}
            for key, content in contents.items()
            for number, offset in enumerate(range(0, len(content), CHUNK_BYTES))
        ]
        with self._database.write() as session:
            refreshed = {"created_at": get_utc_now(), "whole": True}
            session.execute(
                build_upsert(session, StoredBlob).on_conflict_do_update(index_elements=["key"], set_=refreshed), rows
            )
            if chunks:
                session.execute(build_upsert(session, BlobChunk).on_conflict_do_nothing(), chunks)
        return blobs

    def has(self, key: str) -> bool:
        return self._get_size(key) is not None

    def open(self, key: str) -> BinaryIO:
        size = self._get_size(key)
        if size is None:
            raise FileNotFoundError(key)
        return io.BufferedReader(_ChunkReader(self._database, Blob(key, size)))

    def read_each(self, keys: Sequence[str]) -> Iterator[bytes]:
        chunks = select(BlobChunk.key, BlobChunk.data).order_by(BlobChunk.key, BlobChunk.number)
        for start in range(0, len(keys), _BLOBS_PER_QUERY):
            key_batch = keys[start : start + _BLOBS_PER_QUERY]
            with self._database.bytes_engine.connect() as connection:
                rows = connection.execute(chunks.where(BlobChunk.key.in_(key_batch)))
                contents = {
                    key: b"".join(row.data for row in key_rows) for key, key_rows in groupby(rows, itemgetter(0))
                }
            yield from (contents[key] if key in contents else self.read(key) for key in key_batch)

    def remove_unused(self, in_use: Container[str], *, stored_before: datetime) -> int:
        is_old = StoredBlob.created_at < stored_before
        with self._database.read() as session:
            unused_keys = [key for key in session.scalars(select(StoredBlob.key).where(is_old)) if key not in in_use]
        freed_bytes = 0
        for key in unused_keys:
            with self._database.write() as session:
                size = session.scalar(
                    delete(StoredBlob).where(StoredBlob.key == key, is_old).returning(StoredBlob.size)
                )
                if size is not None:
                    session.execute(delete(BlobChunk).where(BlobChunk.key == key))
                    freed_bytes += size
        return freed_bytes

    def _touch_blob(self, key: str) -> bool:
        with self._database.write() as session:
            touched = update(StoredBlob).where(StoredBlob.key == key, StoredBlob.whole).values(created_at=get_utc_now())
            return session.scalar(touched.returning(StoredBlob.key)) is not None

    def _get_size(self, key: str) -> int | None:
        with self._database.engine.connect() as connection:
            return connection.scalar(select(StoredBlob.size).where(StoredBlob.key == key, StoredBlob.whole))

    def _write_blob(self, blob: Blob, file: BinaryIO) -> None:
        chunk_count = -(-blob.size // CHUNK_BYTES)
        for first in range(0, max(chunk_count, 1), _CHUNKS_PER_TRANSACTION):
            numbers = range(first, min(first + _CHUNKS_PER_TRANSACTION, chunk_count))
            chunks = [{"key": blob.key, "number": number, "data": file.read(CHUNK_BYTES)} for number in numbers]
            with self._database.write() as session:
                whole = {"whole": True} if numbers.stop == chunk_count else {}
                insert = build_upsert(session, StoredBlob).values(key=blob.key, size=blob.size, **whole)
                session.execute(
                    insert.on_conflict_do_update(index_elements=["key"], set_={"created_at": get_utc_now(), **whole})
                )
                if chunks:
                    session.execute(build_upsert(session, BlobChunk).on_conflict_do_nothing(), chunks)


def _hash_file(file: BinaryIO) -> Blob:
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(CHUNK_BYTES):
        digest.update(chunk)
    return Blob(digest.hexdigest(), file.tell())


class _ChunkReader(io.RawIOBase):
    """Holds one chunk and no connection, so a slow decoder keeps no transaction open."""

    def __init__(self, database: Database, blob: Blob) -> None:
        self._database = database
        self._blob = blob
        self._position = 0
        self._chunk_index = -1
        self._chunk = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._blob.size}[whence]
        if position < 0:
            raise OSError("Cannot seek before the start.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._blob.size:
            return 0
        number, offset = divmod(self._position, CHUNK_BYTES)
        if number != self._chunk_index:
            with self._database.bytes_engine.connect() as connection:
                chunk = select(BlobChunk.data).where(BlobChunk.key == self._blob.key, BlobChunk.number == number)
                data = connection.scalar(chunk)
            if data is None:
                raise FileNotFoundError(f"Chunk {number} of blob {self._blob.key} is missing.")
            self._chunk = memoryview(data)
            self._chunk_index = number
        part = self._chunk[offset : offset + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)
