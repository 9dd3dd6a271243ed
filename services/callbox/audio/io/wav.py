"""The chunks of a WAV or RF64 file, including the ones a recorder left unfinished."""

import io
import struct
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from callbox.audio.errors import AudioError
from callbox.audio.io.info import CUT_SHORT, UNFINISHED, AudioInfo, check_limits
from callbox.audio.io.pcm import Encoding, PcmLayout

_MAX_CHUNKS = 1000
_TAIL_BYTES = 2**18
_UNSET_SIZE = 0xFFFFFFFF
_EXTENSIBLE = 0xFFFE
_ENCODINGS: dict[tuple[int, int], Encoding] = {
    (1, 1): "u1", (1, 2): "i2", (1, 3): "i3", (1, 4): "i4", (3, 4): "f4", (3, 8): "f8",
}  # fmt: skip
_METADATA_CHUNKS = (b"LIST", b"guan", b"wamd", b"id3 ", b"ID3 ", b"bext", b"iXML", b"cue ", b"smpl", b"_PMX", b"JUNK")


@dataclass(frozen=True)
class Chunk:
    name: bytes
    offset: int
    """The offset of the first byte after the chunk's eight-byte header."""
    size: int

    def read(self, file: BinaryIO, max_bytes: int) -> bytes:
        file.seek(self.offset)
        return file.read(min(self.size, max_bytes))


@dataclass
class WavChunks:
    data: Chunk | None = None
    """With its actual size, which may differ from the stated one."""
    others: list[Chunk] = field(default_factory=list)
    repair: str | None = None

    def find_by_name(self, name: bytes) -> list[Chunk]:
        return [chunk for chunk in self.others if chunk.name == name]


def read_chunks(file: BinaryIO) -> WavChunks | None:
    """List a WAV file's chunks, or return None for any other kind of file."""
    file_bytes = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = file.read(12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    chunks = WavChunks()
    position = 12
    while len(chunks.others) < _MAX_CHUNKS and (chunk := _read_chunk_header(file, position, file_bytes)):
        if chunk.name == b"data" and chunks.data is None:
            stated = _read_stated_data_size(file, chunk, chunks)
            size, chunks.repair = _find_actual_data_size(file, chunk.offset, stated, file_bytes, _get_riff_end(head))
            chunks.data = chunk = Chunk(chunk.name, chunk.offset, size)
        else:
            chunks.others.append(chunk)
        position = chunk.offset + chunk.size
    return chunks


def probe_wav(file: BinaryIO) -> tuple[AudioInfo, PcmLayout] | None:
    """Return the `AudioInfo` and layout of an uncompressed WAV file, or None for any other kind of file."""
    chunks = read_chunks(file)
    if chunks is None:
        return None
    format_header = next((chunk.read(file, 26) for chunk in chunks.find_by_name(b"fmt ")), b"")
    if len(format_header) < 16 or chunks.data is None:
        raise AudioError("The WAV header is damaged or cut short, so the sound cannot be found.", code="header-damaged")
    tag, channels, sample_rate, _, _, bits = struct.unpack_from("<HHIIHH", format_header)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(format_header[24:26], "little")
    check_limits(sample_rate=sample_rate, channels=channels, frames=0)
    encoding = _ENCODINGS.get((tag, _get_sample_bytes(format_header, channels, bits)))
    if encoding is None:
        return None
    layout = PcmLayout(chunks.data.offset, channels, encoding)
    frames = chunks.data.size // layout.frame_bytes
    if frames == 0:
        raise AudioError(
            "The file has a header but no sound. The recorder may have stopped just as it began.", code="no-audio"
        )
    check_limits(sample_rate=sample_rate, channels=channels, frames=frames)
    return AudioInfo(sample_rate, channels, frames, "WAV", direct=True, repair=chunks.repair), layout


def _get_sample_bytes(format_header: bytes, channels: int, bits: int) -> int:
    # Some recorders keep 24 bits in four bytes, which only the frame size shows.
    if bits == 24 and int.from_bytes(format_header[12:14], "little") == 4 * channels:
        return 4
    return (bits + 7) // 8


def _get_riff_end(head: bytes) -> int:
    return 8 + int.from_bytes(head[4:8], "little")


def _is_chunk_name(name: bytes) -> bool:
    return name.isascii() and name.decode().isprintable()


def _read_chunk_header(file: BinaryIO, position: int, file_bytes: int) -> Chunk | None:
    """Read the header at `position`, or after the pad byte that only some writers append to an odd-sized chunk."""
    if position + 8 > file_bytes:
        return None
    file.seek(position)
    raw = file.read(9)
    skip = int(raw[:1] <= b" " or raw[1:5] in (b"data", b"fmt ", *_METADATA_CHUNKS))
    name = raw[skip : skip + 4]
    if len(raw) < skip + 8 or not _is_chunk_name(name):
        return None
    return Chunk(name, position + skip + 8, int.from_bytes(raw[skip + 4 : skip + 8], "little"))


def _read_stated_data_size(file: BinaryIO, data: Chunk, chunks: WavChunks) -> int:
    for sizes in chunks.find_by_name(b"ds64"):
        if data.size == _UNSET_SIZE:
            return int.from_bytes(sizes.read(file, 16)[8:], "little")
    return data.size


def _find_actual_data_size(
    file: BinaryIO, offset: int, stated: int, file_bytes: int, riff_end: int
) -> tuple[int, str | None]:
    available = file_bytes - offset
    # If the RIFF size is wrong, the stated data size may include trailing metadata chunks.
    if stated == available and riff_end == file_bytes:
        return stated, None
    if 0 < stated < available and _is_audio_end(file, offset + stated, file_bytes, riff_end):
        return stated, None
    size = _find_trailing_chunks_start(file, offset, file_bytes) - offset
    if stated == size:
        return size, None
    if stated > size:
        return size, CUT_SHORT
    return size, UNFINISHED


def _is_audio_end(file: BinaryIO, end: int, file_bytes: int, riff_end: int) -> bool:
    """Return whether the bytes from `end` on are something other than audio."""
    position = end
    for _ in range(_MAX_CHUNKS):
        if not (chunk := _read_chunk_header(file, position, file_bytes)):
            break
        position = chunk.offset + chunk.size
        # Loud audio can resemble a chunk header, but not one with a known name or exactly the right size.
        if chunk.name in _METADATA_CHUNKS or riff_end - position in (0, 1) or file_bytes - position in (0, 1):
            return True
    file.seek(end)
    after = file.read(4096)
    if len(after) <= 8 or after.lstrip(b"\0").startswith((b"TAG", b"ID3", b"APETAGEX")):
        return True
    file.seek(max(end, file_bytes - 4096))
    # Space that the recorder reserved and never filled.
    return not (after + file.read(4096)).strip(b"\0\xff")


def _find_trailing_chunks_start(file: BinaryIO, data_offset: int, file_bytes: int) -> int:
    """Return the offset of the first of the consecutive chunks that end exactly at the end of the file."""
    tail_offset = max(data_offset, file_bytes - _TAIL_BYTES)
    file.seek(tail_offset)
    tail = file.read(_TAIL_BYTES)
    if len(tail) < 8:
        return file_bytes
    sizes = np.ndarray(len(tail) - 7, "<u4", tail, offset=4, strides=1)
    ends = np.arange(8, len(tail) + 1) + sizes
    start = len(tail)
    for _ in range(_MAX_CHUNKS):
        fitting = np.flatnonzero((sizes > 0) & ((ends == start) | (ends + sizes % 2 == start)))
        earlier = next((int(index) for index in fitting if _is_chunk_name(tail[index : index + 4])), None)
        if earlier is None:
            break
        start = earlier
    return tail_offset + start
