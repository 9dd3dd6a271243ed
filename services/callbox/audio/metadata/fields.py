from dataclasses import dataclass
from datetime import datetime
from typing import Literal

TimeSource = Literal["audiomoth", "guano", "wamd", "name", "manual"]

MAX_DEVICE_LENGTH = 100


@dataclass(frozen=True)
class RecorderMetadata:
    clock: datetime | None = None
    """What the recorder's clock showed at the first sample, with no zone."""
    utc_offset_s: int | None = None
    time_source: TimeSource | None = None
    latitude: float | None = None
    longitude: float | None = None
    device: str | None = None
    unset_clock: datetime | None = None
    """The reading of a clock that was never set. It still orders the files, so a correction can make it a time."""


def parse_clock_reading(*fields: str | int | None) -> datetime | None:
    """Return the datetime of `fields` (year, month, day and so on), or None if it is invalid."""
    try:
        clock = datetime(*(int(field or 0) for field in fields))  # type: ignore[arg-type]
    except ValueError:
        return None
    return clock if 1900 < clock.year < 2100 else None


def parse_coordinates(latitude: str, longitude: str) -> tuple[float, float] | tuple[None, None]:
    """Parse decimal degrees. 0, 0 is unknown, because recorders without a GPS fix write that."""
    try:
        north, east = float(latitude), float(longitude)
    except ValueError:
        return None, None
    return (north, east) if abs(north) <= 90 and abs(east) <= 180 and (north or east) else (None, None)


def format_device_name(*parts: str) -> str | None:
    printable = "".join(filter(str.isprintable, " ".join(parts)[: 4 * MAX_DEVICE_LENGTH]))
    return " ".join(printable.split())[:MAX_DEVICE_LENGTH] or None
