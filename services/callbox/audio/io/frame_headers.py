"""The headers of MP3 and raw AAC frames, which give a frame's size but not its time, and those of Ogg pages."""

import re
from collections.abc import Iterator
from typing import BinaryIO

HEADER_BYTES = 6

# By layer, for MPEG-1 and then for the versions with lower sample rates.
_KILOBITS = {
    (True, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_RATES = {3: (44_100, 48_000, 32_000), 2: (22_050, 24_000, 16_000), 0: (11_025, 12_000, 8000)}
# The lowest of the four flag bytes indicates that the frame count follows.
_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})", re.DOTALL)
# Its distance from the frame's start, by version and number of channels.
_COUNT_OFFSETS = (36, 21, 13)
_AAC_START = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")
_MAX_AAC_FRAME_BYTES = 2**13
_READ_BYTES = 2**18
_UNSET_GRANULE_POSITIONS = (bytes(8), b"\xff" * 8)


def parse_frame_size(header: bytes) -> int | None:
    """Return the size in bytes of the frame that starts with `header`, or None if it is not a frame header."""
    if len(header) < HEADER_BYTES or header[0] != 0xFF or header[1] < 0xE0:
        return None
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    if layer == 4:  # AAC
        return int.from_bytes(header[3:6], "big") >> 5 & 0x1FFF or None
    bit_rate, rate, padding = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if version not in _RATES or rate == 3 or bit_rate in (0, 15):
        return None
    bits_per_s, sample_rate = 1000 * _KILOBITS[version == 3, layer][bit_rate - 1], _RATES[version][rate]
    if layer == 1:
        return (12 * bits_per_s // sample_rate + padding) * 4
    return (72 if layer == 3 and version != 3 else 144) * bits_per_s // sample_rate + padding


def iter_aac_frames(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield each frame's offset and bytes. After damage, a frame counts only if a matching header follows it."""
    position = end = 0
    while block := read_at(file, position, _READ_BYTES + _MAX_AAC_FRAME_BYTES + HEADER_BYTES):
        offset = 0
        while (match := _AAC_START.search(block, offset)) and (offset := match.start()) < _READ_BYTES:
            size = parse_frame_size(block[offset : offset + HEADER_BYTES]) or 0
            if size and (position + offset == end or block.startswith(block[offset : offset + 3], offset + size)):
                yield position + offset, block[offset : offset + size]
                offset += size
                end = position + offset
            else:
                offset += 1
        position = max(position + _READ_BYTES, end)


def read_at(file: BinaryIO, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)


def parse_frame_count(leading_bytes: bytes) -> int | None:
    """Return the frame count in an MP3's Xing, Info or VBRI header, or None if `leading_bytes` has none."""
    match = _FRAME_COUNT.search(leading_bytes)
    return int.from_bytes(match[1], "big") if match else None


def find_count_frame_end(leading_bytes: bytes) -> int | None:
    """Return the offset after the frame that holds the frame count, or None. No audio precedes that offset."""
    if match := _FRAME_COUNT.search(leading_bytes):
        for start in (match.start() - offset for offset in _COUNT_OFFSETS):
            if start >= 0 and (size := parse_frame_size(leading_bytes[start : start + HEADER_BYTES])):
                return start + size
    return None


def can_be_first_frame(frame: bytes) -> bool:
    """Return whether `frame` is an MP3 frame that does not use the bit reservoir, like an encoder's first."""
    if frame[1] >> 1 & 3 != 1:
        return False
    is_mpeg_1, has_checksum = frame[1] >> 3 & 3 == 3, not frame[1] & 1
    return int.from_bytes(frame[4 + 2 * has_checksum :][:2], "big") >> (7 if is_mpeg_1 else 8) == 0


def skip_id3_tags(file: BinaryIO) -> int:
    """Return the offset after the ID3 tags at the start of `file`."""
    position = 0
    while len(head := read_at(file, position, 10)) == 10 and head.startswith(b"ID3"):
        has_footer = head[5] >> 4 & 1
        position += 10 + 10 * has_footer + sum(byte << 7 * index for index, byte in enumerate(head[:5:-1]))
    return position


def read_granule_position(file: BinaryIO, page_position: int) -> int:
    """Return the timestamp, in samples, of the end of the Ogg page at byte `page_position`."""
    return int.from_bytes(read_at(file, page_position + 6, 8), "little", signed=True)


def skip_ogg_headers(file: BinaryIO) -> int:
    """Return the offset of the first Ogg page with audio. Header pages have no granule position."""
    position = skip_id3_tags(file)
    while (
        len(head := read_at(file, position, 27)) == 27
        and head.startswith(b"OggS")
        and head[6:14] in _UNSET_GRANULE_POSITIONS
    ):
        position += 27 + head[26] + sum(file.read(head[26]))
    return position
