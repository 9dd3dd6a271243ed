"""Stream a blob in chunks."""

from collections.abc import Iterator

from callbox.storage.backend import Backend
from callbox.storage.blobs import CHUNK_BYTES


def iter_blob_chunks(backend: Backend, key: str) -> Iterator[bytes]:
    with backend.blobs.open(key) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
