"""Find the windows within a plan's dates and hours, in the site's local time."""

from collections.abc import Sequence
from datetime import date, datetime, time

import numpy as np
from jaxtyping import Bool, Float

from callbox.features.queue.tables import StoredQueuePlan
from callbox.learning.windows import WindowGrid

_DAY_S = 86_400
_EPOCH = datetime(2000, 1, 1)


def has_time_limits(plan: StoredQueuePlan) -> bool:
    return (plan.since, plan.until, plan.from_time, plan.to_time) != (None,) * 4


def find_windows_in_time_limits(
    plan: StoredQueuePlan, local_start: datetime | None, starts_s: Float[np.ndarray, "windows"]
) -> Bool[np.ndarray, "windows"]:
    """Return a mask of the `starts_s` within the plan's dates and hours; a recording may be partly outside them."""
    if local_start is None or not has_time_limits(plan):
        return np.full(len(starts_s), not has_time_limits(plan))
    return _is_in_time_limits(plan, _to_epoch_s(local_start) + starts_s)


def find_recordings_in_time_limits(
    plan: StoredQueuePlan, local_starts: Sequence[datetime], durations_s: Sequence[float], grid: WindowGrid
) -> Bool[np.ndarray, "recordings"]:
    """Return a mask of the recordings with a window in the limits, by testing the first one after they begin."""
    starts_s = np.array([_to_epoch_s(start) for start in local_starts])
    counts = {duration_s: grid.count_windows(duration_s) for duration_s in set(durations_s)}

    def find_first_window(clock_s: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.maximum(np.ceil((clock_s - starts_s) / grid.hop_s), 0))

    on_dates_s = starts_s + find_first_window(_to_midnight_s(plan.since or date.min)) * grid.hop_s
    wait_s = np.where(
        _is_in_time_limits(plan, on_dates_s), 0, (_to_time_of_day_s(plan.from_time) - on_dates_s) % _DAY_S
    )
    # The tolerance keeps rounding from skipping a window that starts exactly at the limit.
    first = find_first_window(on_dates_s + wait_s - 1e-4)
    return np.asarray(
        _is_in_time_limits(plan, starts_s + first * grid.hop_s)
        & (first < [counts[duration_s] for duration_s in durations_s])
    )


def _is_in_time_limits(plan: StoredQueuePlan, clock_s: Float[np.ndarray, "moments"]) -> Bool[np.ndarray, "moments"]:
    since_s, until_s = _to_midnight_s(plan.since or date.min), _to_midnight_s(plan.until or date.max) + _DAY_S
    length_s = (_to_time_of_day_s(plan.to_time) - _to_time_of_day_s(plan.from_time)) % _DAY_S or _DAY_S
    in_hours = (clock_s - _to_time_of_day_s(plan.from_time)) % _DAY_S < length_s
    return np.asarray((clock_s >= since_s) & (clock_s < until_s) & in_hours)


def _to_epoch_s(moment: datetime) -> float:
    return (moment - _EPOCH).total_seconds()


def _to_midnight_s(day: date) -> float:
    return _to_epoch_s(datetime.combine(day, time.min))


def _to_time_of_day_s(clock: time | None) -> float:
    return _to_epoch_s(datetime.combine(_EPOCH, clock or time.min))
