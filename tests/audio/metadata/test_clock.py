from datetime import UTC, datetime

import pytest

from callbox.audio.metadata.clock import StartTime, parse_zone, resolve_start_with_daylight_saving

NOON = datetime(2021, 7, 1, 12)


def resolve_in_zone(clock, zone, **options):
    return resolve_start_with_daylight_saving(
        clock, site_zone=parse_zone(zone) if zone else None, **{"utc_offset_s": None, **options}
    )


@pytest.mark.parametrize(
    ("typed", "standard"),
    [("utc", "UTC"), ("GMT", "UTC"), ("0", "UTC"), ("UTC-5", "UTC-05:00"), ("−05:00", "UTC-05:00"),
     ("-5.0", "UTC-05:00"), ("+0530", "UTC+05:30"), ("5,5", "UTC+05:30"), ("UTC + 5:45", "UTC+05:45"),
     ("UTC-0:30", "UTC-00:30"), (" america/new york ", "America/New_York")],
)  # fmt: skip
def test_zones_are_read_as_people_type_them(typed, standard):
    assert str(parse_zone(typed)) == standard == str(parse_zone(standard))


@pytest.mark.parametrize("typed", ["", "EST", "CET", "Etc/GMT+5", "UTC+15", "+5:75", "5.30", "../etc", "Mars/Olympus"])
def test_an_ambiguous_or_unknown_zone_is_rejected(typed):
    with pytest.raises(ValueError, match="not a time zone"):
        parse_zone(typed)


def test_a_time_with_no_zone_takes_the_sites():
    assert resolve_in_zone(NOON, "Europe/London") == StartTime(datetime(2021, 7, 1, 11, tzinfo=UTC), 3600)


def test_the_files_own_offset_wins_over_the_sites_zone():
    assert resolve_in_zone(NOON, "Europe/London", utc_offset_s=0) == StartTime(NOON.replace(tzinfo=UTC), 0)


def test_unknown_stays_unknown():
    assert resolve_in_zone(None, "UTC") == StartTime(None, None)
    assert resolve_in_zone(NOON, None) == StartTime(None, None, "no-zone")


@pytest.mark.parametrize(
    ("clock", "issue", "offset_s"),
    [(datetime(2021, 3, 28, 1, 30), "gap", 0), (datetime(2021, 10, 31, 1, 30), "overlap", 3600)],
)
def test_a_daylight_saving_gap_or_overlap_is_flagged_unless_the_site_has_a_fixed_offset(clock, issue, offset_s):
    flagged = resolve_in_zone(clock, "Europe/London")
    assert (flagged.issue, flagged.utc_offset_s) == (issue, offset_s)
    assert resolve_in_zone(clock, "UTC+1") == StartTime(clock.replace(hour=0, tzinfo=UTC), 3600)


def test_a_clock_that_was_never_set_gives_a_time_only_once_it_is_corrected():
    unset = datetime(1970, 1, 2)
    assert resolve_in_zone(unset, "UTC") == StartTime(None, None, "never-set")
    assert resolve_in_zone(unset, "UTC", correction_s=(NOON - unset).total_seconds()) == resolve_in_zone(NOON, "UTC")


def test_a_correction_is_applied_before_the_zone():
    half_a_year_slow = resolve_in_zone(datetime(2021, 1, 1, 12), "Europe/London", correction_s=181 * 86400)
    assert half_a_year_slow == resolve_in_zone(NOON, "Europe/London")
