"""Validation that every filter by date shares."""

from datetime import date

from callbox.errors import InvalidError


def check_date_range(since: date | None, until: date | None) -> None:
    """Raise `InvalidError` if `until` is before `since`."""
    if since and until and until < since:
        raise InvalidError(
            f"The last day, {until}, is before the first, {since}. Swap the two dates.", code="date-range-reversed"
        )
