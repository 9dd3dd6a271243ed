"""Why a filter by site and date selects no audio."""

from datetime import date

import numpy as np

from callbox.features.aggregates.recording_index import RecordingIndex
from callbox.learning.detection.effort import DAY_S, from_day_number, to_day_number


def explain_empty_selection(
    index: RecordingIndex, *, site_id: int | None, since: date | None, until: date | None, day_start_s: float = 0
) -> str | None:
    """Return why no recording lies at `site_id` between `since` and `until`, or None if one does."""
    is_selected = index.durations_s >= 0
    if site_id is not None:
        is_selected &= index.site_ids == site_id
    where = "in this project" if site_id is None else "at this site"
    if not is_selected.any():
        return f"There are no recordings {where}. Add some under Recordings."
    if since is None and until is None:
        return None
    is_selected &= ~np.isnan(index.starts)
    if not is_selected.any():
        return f"No recording {where} has a clock time. Clear the dates, or set the times under Recordings."
    starts_s = index.starts[is_selected] - day_start_s
    first_days = starts_s // DAY_S
    last_days = np.maximum(first_days, np.ceil((starts_s + index.durations_s[is_selected]) / DAY_S) - 1)
    if ((first_days <= to_day_number(until or date.max)) & (last_days >= to_day_number(since or date.min))).any():
        return None
    requested = f"from {since} to {until}" if since and until else f"from {since} on" if since else f"up to {until}"
    return (
        f"Nothing was recorded {where} {requested}. The recordings run from {from_day_number(first_days.min())} "
        f"to {from_day_number(last_days.max())}: choose other dates."
    )
