"""File identity: a fast fingerprint of the first and last bytes, and the SHA-256 of all bytes."""

import hashlib
import io
from typing import BinaryIO, cast

_END_BYTES = 2**16


def compute_fingerprint(file: BinaryIO) -> str:
    """Hash the size in decimal digits, the first 64 KiB and the last 64 KiB. Equal files have equal fingerprints."""
    size = file.seek(0, io.SEEK_END)
    digest = hashlib.sha256(str(size).encode())
    for offset in (0, max(0, size - _END_BYTES)):
        file.seek(offset)
        digest.update(file.read(_END_BYTES))
    return digest.hexdigest()


def compute_sha256(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
