"""Derive a recording's start times from its clock reading, its correction and its site's zone."""

from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from callbox.audio.metadata.clock import is_clock_unset, parse_zone, resolve_start_with_daylight_saving
from callbox.errors import InvalidError
from callbox.features.recordings.tables import Recording, Site

_parse_zone_cached = lru_cache(maxsize=256)(parse_zone)


def compute_time_columns(
    clock: datetime | None, clock_offset_s: int | None, correction_s: float, zone: str | None
) -> dict[str, Any]:
    site_zone = _parse_zone_cached(zone) if zone else None
    start = resolve_start_with_daylight_saving(
        clock, utc_offset_s=clock_offset_s, site_zone=site_zone, correction_s=correction_s
    )
    local = None if clock is None or start.issue == "never-set" else clock + timedelta(seconds=correction_s)
    if local and not 1900 < local.year < 2100:
        raise InvalidError(
            f"That would put a recording in the year {local.year}. Check the correction.", code="year-out-of-range"
        )
    utc_offset_s = start.utc_offset_s
    # Many recorders keep UTC, while the hour of the day that matters is the site's.
    if start.utc and site_zone:
        at_site = start.utc.astimezone(site_zone)
        local, utc_offset_s = at_site.replace(tzinfo=None), int((at_site.utcoffset() or timedelta()).total_seconds())
    return {"started_at": start.utc, "utc_offset_s": utc_offset_s, "local_start": local, "time_doubt": start.issue}


def update_start_times(session: Session, *conditions: ColumnElement[bool]) -> None:
    rows = session.execute(
        select(Recording.id, Recording.clock, Recording.clock_offset_s, Recording.clock_correction_s, Site.zone)
        .outerjoin(Site)
        .where(Recording.clock.is_not(None), *conditions)
    )
    if changes := [{"id": row.id} | compute_time_columns(*row[1:]) for row in rows]:
        session.execute(update(Recording), changes)


def check_start(start: datetime) -> None:
    if not 1900 < start.year < 2100 or is_clock_unset(start.replace(tzinfo=None)):
        raise InvalidError(f"No recording began in the year {start.year}.", code="year-out-of-range")


def compute_shift_to_start(recording: Recording, zone: str | None, start: datetime) -> float:
    """Return the additional shift in seconds that makes `recording` begin at `start`, in `zone` if it is naive."""
    assert recording.clock is not None
    check_start(start)
    site_zone = _parse_zone_cached(zone) if zone else None
    file_zone = None if recording.clock_offset_s is None else timezone(timedelta(seconds=recording.clock_offset_s))
    if clock_zone := file_zone or site_zone:
        start = start.replace(tzinfo=start.tzinfo or site_zone or clock_zone).astimezone(clock_zone)
    return (start.replace(tzinfo=None) - recording.clock).total_seconds() - recording.clock_correction_s
