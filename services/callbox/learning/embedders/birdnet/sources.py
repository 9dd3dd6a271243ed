"""Find the model and its labels in a zip file or directory by size and checksum, regardless of file names."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from callbox.learning.embedders.birdnet.release import LABELS, MODEL, ModelUnavailableError, PublishedFile


def read_published_files(source: Path, *, source_name: str | None = None) -> dict[PublishedFile, bytes]:
    """Read both files from `source`: a zip file, a directory with them or their zip, or the .tflite file."""
    source_name = source_name or str(source)
    if not source.exists():
        raise ModelUnavailableError(f"{source_name} does not exist.")
    try:
        return {expected: _read_verified_file(source, expected, source_name) for expected in (MODEL, LABELS)}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise ModelUnavailableError(
            f"{source_name} is not BirdNET's zip file, or it is damaged or cut short."
        ) from error
    except OSError as error:
        raise ModelUnavailableError(f"{source_name} cannot be read: {error.strerror}.") from error


def _read_verified_file(source: Path, expected: PublishedFile, source_name: str) -> bytes:
    error_message = f"{source_name} does not hold BirdNET 2.4's {expected.name}."
    for content in _iter_contents_of_size(
        source.parent if source.suffix.lower() == ".tflite" else source, expected.size
    ):
        if hashlib.sha256(content).hexdigest() == expected.sha256:
            return content
        error_message = (
            f"{source_name} holds a damaged or changed {expected.name}: its SHA-256 is not the published one."
        )
    raise ModelUnavailableError(error_message)


def _iter_contents_of_size(source: Path, size: int) -> Iterator[bytes]:
    if not source.is_dir():
        with zipfile.ZipFile(source) as archive:
            yield from (archive.read(member) for member in archive.infolist() if member.file_size == size)
        return
    for path in source.rglob("*"):
        if not path.is_file():
            continue
        if path.stat().st_size == size:
            yield path.read_bytes()
        elif path.suffix.lower() == ".zip" and "birdnet" in path.name.lower() and zipfile.is_zipfile(path):
            yield from _iter_contents_of_size(path, size)
