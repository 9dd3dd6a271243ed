"""Parse the start time, coordinates and device in a file name."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from callbox.audio.metadata.clock import parse_offset
from callbox.audio.metadata.fields import RecorderMetadata, parse_clock_reading, parse_coordinates

# A lookahead, so that a serial number that looks like a date does not consume the date after it.
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?=((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)([-_T$ ]|\s?at\s|)"
    r"(\d\d)([-_.:h]?)(\d\d)(?:(?:\7|m)(\d\d))?(?!\d)(.*))",
    re.ASCII,
)
_ZONE_IN_WORDS = re.compile(r"[_ ]?\(?((?:UTC|GMT)(?:[+-][\d:]+)?)|(Z)(?![A-Za-z])|\(([+-]\d{4})\)", re.ASCII)
_ISO_OFFSET = re.compile(r"(?:\.\d+)?([+-]\d\d:?\d\d)(?!\d)", re.ASCII)
_SOUNDTRAP = re.compile(r"(\d{3,10})\.(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", re.ASCII)
_HEXADECIMAL = re.compile(r"[0-9A-Fa-f]{8}")
_FIRST_AUDIOMOTH = datetime(2016, 1, 1, tzinfo=UTC)
_COORDINATES = re.compile(
    r"\[([+-]?\d{1,2}\.\d+)[ ,_]+([+-]?\d{1,3}\.\d+)\]|(?<![\d.])([+-]\d\d\.\d{3,})([+-]\d{3}\.\d{3,})", re.ASCII
)
_SONG_METER = re.compile(r"(?:S4[AUZ]|SM[AMU]|2M[AMU])\d{5}(?=_)", re.ASCII)
_AUDIOMOTH = re.compile(r"[0-9A-F]{16}(?=_\d{8}_)", re.ASCII)


def parse_name(name: str) -> RecorderMetadata:
    stem = PurePosixPath(name.replace("\\", "/")).stem
    match = _COORDINATES.search(stem)
    latitude, longitude = parse_coordinates(*filter(None, match.groups())) if match else (None, None)
    return RecorderMetadata(*_parse_time(stem), "name", latitude, longitude, _parse_device(stem))


def _parse_time(stem: str) -> tuple[datetime | None, int | None]:
    if _HEXADECIMAL.fullmatch(stem):
        timestamp = datetime.fromtimestamp(int(stem, 16), UTC)
        is_past = _FIRST_AUDIOMOTH <= timestamp <= datetime.now(UTC) + timedelta(days=1)
        return (timestamp.replace(tzinfo=None), 0) if is_past else (None, None)
    if match := _SOUNDTRAP.fullmatch(stem):
        return parse_clock_reading("20" + match[2], *match.groups()[2:]), None
    for match in _YEAR_FIRST.finditer(stem):
        year, _, month, day, separator, hour, colon, minute, second, rest = match.groups()
        # Four digits after a date are as often a file counter as a time.
        if second is None and not colon and separator != "T":
            continue
        if clock := parse_clock_reading(year, month, day, hour, minute, second):
            return clock, _parse_name_offset(rest, is_iso=separator == "T")
    return None, None


def _parse_name_offset(rest: str, *, is_iso: bool) -> int | None:
    match = _ZONE_IN_WORDS.match(rest)
    # Outside ISO 8601, `_040000-0500` more likely means "from four to five".
    if not match and (is_iso or rest.startswith("+")):
        match = _ISO_OFFSET.match(rest)
    return parse_offset(next(filter(None, match.groups()))) if match else None


def _parse_device(stem: str) -> str | None:
    for maker, pattern in (("Song Meter", _SONG_METER), ("AudioMoth", _AUDIOMOTH)):
        if match := pattern.match(stem):
            return f"{maker} {match[0]}"
    match = _SOUNDTRAP.fullmatch(stem)
    return f"SoundTrap {match[1]}" if match else None
