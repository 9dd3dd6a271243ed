"""Zip archives, streamed out and unpacked within limits."""

import io
import re
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from callbox.formats.errors import FormatError
from callbox.formats.limits import MAX_BYTES, MAX_FILES

TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".xml", ".svl")
_BIRDNET_SETTINGS = ("_analysis_params.csv", ".analyze-params.csv")
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)

ArchiveEntries = Iterable[tuple[str, Iterable[bytes]]]


class _Pipe(io.RawIOBase):
    """A write buffer for `zipfile`. It cannot seek, so each entry's sizes follow its data."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written += data
        return len(data)

    def flush_chunks(self) -> Iterator[bytes]:
        if self._written:
            data, self._written = bytes(self._written), bytearray()
            yield data


def stream_zip(entries: ArchiveEntries, *, compress: bool = True) -> Iterator[bytes]:
    """Stream a zip archive of `entries`, without holding a whole entry in memory."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, chunks in entries:
            info = zipfile.ZipInfo(name, time.gmtime()[:6])
            info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            info.external_attr = 0o644 << 16
            with archive.open(info, "w", force_zip64=name.endswith(".npy")) as entry:  # only arrays pass 2 GB
                for chunk in chunks:
                    entry.write(chunk)
                    yield from pipe.flush_chunks()
    yield from pipe.flush_chunks()


def stream_npy(parts: Iterable[np.ndarray], dtype: str, shape: tuple[int, ...]) -> Iterator[bytes]:
    """Stream a .npy file from `parts` of an array. A zip archive of such files is an .npz."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape})
    yield header.getvalue()
    for part in parts:
        yield part.astype(dtype, copy=False).tobytes()


def sanitize_file_name(name: str) -> str:
    """Return `name` as a single file or directory name that is valid on any system."""
    safe = _UNSAFE.sub("_", name).encode()[:180].decode(errors="ignore").strip(" .") or "_"
    return f"_{safe}" if _DEVICES.fullmatch(safe) else safe


class UniqueNames:
    """Allocates paths that are distinct even on a case-insensitive file system."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def claim_name(self, stem: str, suffix: str = "") -> str:
        name = stem + suffix
        first = name.casefold()
        while name.casefold() in self._counts:
            self._counts[first] += 1
            name = f"{stem} ({self._counts[first]}){suffix}"
        self._counts[name.casefold()] = 1
        return name


def is_ignored_file(path: str) -> bool:
    """Return whether `path` is a macOS or Windows metadata file, or a BirdNET settings file."""
    name = path.replace("\\", "/").rpartition("/")[2].casefold()
    return name.startswith(".") or name in ("thumbs.db", "desktop.ini") or name.endswith(_BIRDNET_SETTINGS)


def unpack_tables(data: bytes) -> list[tuple[str, bytes]]:
    """Return the path and contents of each table in the zip archive `data`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [m for m in archive.infolist() if m.filename.casefold().endswith(TABLE_SUFFIXES)]
            members = [member for member in members if not is_ignored_file(member.filename)]
            if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
                raise FormatError(f"The archive holds over {MAX_FILES:,} tables or {MAX_BYTES >> 20} MB. Split it.")
            if not members:
                raise FormatError("The archive holds no tables.")
            if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
                raise FormatError("The archive uses an unusual compression. Unpack it, and choose its tables.")
            return [(member.filename, archive.open(member).read(member.file_size + 1)) for member in members]
    except FormatError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OverflowError) as error:
        raise FormatError("The archive is damaged or needs a password.") from error
