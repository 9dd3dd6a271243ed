"""Parse the metadata that recorders embed: AudioMoth's comment, GUANO, and Wildlife Acoustics' wamd."""

import re
import struct
from datetime import datetime

from callbox.audio.metadata.clock import parse_offset
from callbox.audio.metadata.fields import RecorderMetadata, format_device_name, parse_clock_reading, parse_coordinates

_AUDIOMOTH = re.compile(
    r"Recorded at (\d\d):(\d\d):(\d\d)(?:\.(\d{1,6}))? (\d\d)/(\d\d)/(\d{4}) (?:\((UTC[^)]{0,8})\) )?"
    r"(?:by AudioMoth|during deployment)",
    re.ASCII,
)
_AUDIOMOTH_SERIAL = re.compile(r"AudioMoth [0-9A-F]{16}")
_TIMESTAMP = re.compile(r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(.*)", re.ASCII)
_WAMD_POSITION = re.compile(r"[^,]*,\s*([\d.]+),\s*([NS]),\s*([\d.]+),\s*([EW])")
_WAMD_MODEL, _WAMD_SERIAL, _WAMD_TIME, _WAMD_GPS = 1, 2, 5, 6


def parse_audiomoth(raw: bytes) -> RecorderMetadata:
    """Find AudioMoth's comment, which converters carry over into the tags of other formats."""
    text = raw.decode("latin-1")
    serial = _AUDIOMOTH_SERIAL.search(text)
    device = serial[0] if serial else None
    if not (match := _AUDIOMOTH.search(text)):
        return RecorderMetadata(device=device)
    hour, minute, second, fraction, day, month, year, zone = match.groups()
    clock = parse_clock_reading(year, month, day, hour, minute, second, _pad_microseconds(fraction))
    # The first firmware names no zone and always kept UTC.
    return RecorderMetadata(clock, parse_offset(zone or "UTC"), "audiomoth", device=device or "AudioMoth")


def parse_guano(raw: bytes) -> RecorderMetadata:
    pairs = (line.partition(":") for line in raw.decode(errors="replace").replace("\0", "").splitlines())
    fields = {key.strip().lower(): value.strip() for key, _, value in pairs}
    degrees = re.split(r",?\s+|,", fields.get("loc position", ""))
    latitude, longitude = parse_coordinates(*degrees) if len(degrees) == 2 else (None, None)
    device = format_device_name(fields.get("model") or fields.get("make", ""), fields.get("serial", ""))
    return RecorderMetadata(*_parse_timestamp(fields.get("timestamp", "")), "guano", latitude, longitude, device)


def parse_wamd(raw: bytes) -> RecorderMetadata:
    fields: dict[int, str] = {}
    offset = 0
    while offset + 6 <= len(raw):
        key, size = struct.unpack_from("<HI", raw, offset)
        fields[key] = raw[offset + 6 : offset + 6 + size].decode(errors="replace").strip("\0 ")
        offset += 6 + size
    coordinates: tuple[float | None, float | None] = None, None
    # Coordinates without N/S and E/W are ignored: the Echo Meter app omits the sign of western longitudes.
    if match := _WAMD_POSITION.match(fields.get(_WAMD_GPS, "")):
        coordinates = parse_coordinates("-" * (match[2] == "S") + match[1], "-" * (match[4] == "W") + match[3])
    device = format_device_name(fields.get(_WAMD_MODEL, ""), fields.get(_WAMD_SERIAL, ""))
    return RecorderMetadata(*_parse_timestamp(fields.get(_WAMD_TIME, "")), "wamd", *coordinates, device)


def _parse_timestamp(text: str) -> tuple[datetime | None, int | None]:
    if not (match := _TIMESTAMP.fullmatch(text)):
        return None, None
    *fields, fraction, zone = match.groups()
    return parse_clock_reading(*fields, _pad_microseconds(fraction)), parse_offset(zone)


def _pad_microseconds(fraction: str | None) -> str:
    return (fraction or "")[:6].ljust(6, "0")
