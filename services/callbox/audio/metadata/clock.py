"""Convert a recorder's clock reading to UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

ClockIssue = Literal["never-set", "no-zone", "gap", "overlap"]

CLOCK_ISSUE_MESSAGES: dict[ClockIssue, str] = {
    "never-set": "The recorder's clock was never set, so it counted from 1970. Correct the clock to give it a time.",
    "no-zone": "The file does not say which time zone its clock was in. Give its site a time zone or a UTC offset.",
    "gap": "The clocks skipped this time in spring, so the recorder kept a fixed offset. Give the site that offset.",
    "overlap": "This time came twice when the clocks went back; the first is assumed. Give the site a fixed offset.",
}

_MAX_OFFSET_S = 14 * 3600
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*(?:([+-]?)\s*(\d{1,2})(?::?([0-5]\d)(?::00)?|[.,](0+|25|50?|75))?)?", re.I | re.A)


@dataclass(frozen=True)
class StartTime:
    utc: datetime | None
    """None when the time, or its zone, is unknown."""
    utc_offset_s: int | None
    issue: ClockIssue | None = None


def parse_offset(text: str) -> int | None:
    """Parse `Z`, `UTC-5`, `+0100`, `+5:30` or `5.5` into seconds east of UTC. Return None for other text."""
    text = text.strip().replace("−", "-").replace("–", "-")
    if text.upper() == "Z":
        return 0
    if not text or not (match := _OFFSET.fullmatch(text)):
        return None
    sign, hours, minutes, fraction = match.groups()
    seconds = round(float(f"{hours or 0}.{fraction or 0}") * 3600) + int(minutes or 0) * 60
    if seconds > _MAX_OFFSET_S:
        return None
    return -seconds if sign == "-" else seconds


def format_offset(utc_offset_s: int) -> str:
    return timezone(timedelta(seconds=utc_offset_s)).tzname(None)


@cache
def get_zone_names() -> dict[str, str]:
    """Map the lower-case name of each region's time zone to its proper spelling."""
    # Bare abbreviations are ambiguous (CET observes summer time, EST does not), and Etc/GMT+5 means UTC-5.
    return {name.lower(): name for name in sorted(available_timezones()) if "/" in name and "Etc/" not in name}


def parse_zone(text: str) -> tzinfo:
    """Parse a region's time zone or a fixed offset. `str()` of the result is its canonical name."""
    if (offset_s := parse_offset(text)) is not None:
        return timezone(timedelta(seconds=offset_s))
    if name := get_zone_names().get(text.strip().lower().replace(" ", "_")):
        return ZoneInfo(name)
    raise ValueError(
        f"“{text}” is not a time zone. Give an offset such as UTC-5 or UTC+5:30, or a region such as Europe/London."
    )


def is_clock_unset(clock: datetime | None) -> bool:
    return clock is not None and datetime(1969, 12, 31) <= clock < datetime(1971, 1, 1)


def resolve_start_with_daylight_saving(
    clock: datetime | None, *, utc_offset_s: int | None, site_zone: tzinfo | None, correction_s: float = 0
) -> StartTime:
    """Convert `clock` to UTC. The file's `utc_offset_s` takes precedence over `site_zone`."""
    if clock is None:
        return StartTime(None, None)
    clock += timedelta(seconds=correction_s)
    if is_clock_unset(clock):
        return StartTime(None, None, "never-set")
    zone = site_zone if utc_offset_s is None else timezone(timedelta(seconds=utc_offset_s))
    if zone is None:
        return StartTime(None, None, "no-zone")
    # At a daylight-saving transition, fold 0 has the earlier offset, which a running recorder still uses.
    before, after = (zone.utcoffset(clock.replace(fold=fold)) or timedelta() for fold in (0, 1))
    issue: ClockIssue | None = None if before == after else "gap" if before < after else "overlap"
    return StartTime((clock - before).replace(tzinfo=UTC), int(before.total_seconds()), issue)
