"""The data of the result plots, which templates draw as SVG. Every `share` is from 0 to 1."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from callbox.features.reports.schemas import Activity, LabelActivity
from callbox.features.validation.schemas import ValidationOut
from callbox.learning.detection.calibration import Calibration
from callbox.learning.detection.sampling import to_logits
from callbox_web.rendering import format_duration


@dataclass(frozen=True)
class Rate:
    count: int
    hours: float
    # Of the highest rate in its plot.
    share: float


class HeatmapCell(NamedTuple):
    period: int
    hour: int
    event_count: int
    hours: float
    # Of the highest rate.
    share: float


class SiteCell(NamedTuple):
    site_id: int
    text: str
    # From 1 to 3, or 0 if the count is zero.
    shade: int


@dataclass(frozen=True)
class ActivityPlots:
    by_hour: list[Rate]
    by_period: list[Rate]
    # Each period and hour in which anything was recorded.
    cells: list[HeatmapCell]
    highest_rate: float


@dataclass(frozen=True)
class ValidationPlots:
    # The position of each stratum's lowest score, and of its middle, on a log-odds axis.
    edges: list[float]
    middles: list[float]
    fitted: list[tuple[float, float]]


def build_activity_plots(counts: Activity, label: LabelActivity) -> ActivityPlots:
    event_counts, hours = np.reshape(label.by_time, (-1, 24)), np.reshape(counts.hours_by_time, (-1, 24))
    recorded = np.nonzero(hours)
    rates = event_counts[recorded] / hours[recorded]
    highest = float(rates.max(initial=0))
    columns = (*recorded, event_counts[recorded], hours[recorded], rates / (highest or 1))
    return ActivityPlots(
        _compute_rates(event_counts.sum(axis=0), hours.sum(axis=0)),
        _compute_rates(event_counts.sum(axis=1), hours.sum(axis=1)),
        list(map(HeatmapCell, *(column.tolist() for column in columns))),
        highest,
    )


def iter_site_cells(counts: Activity, label: LabelActivity) -> Iterator[SiteCell]:
    rates = [count / site.hours if site.hours else 0 for count, site in zip(label.by_site, counts.sites, strict=True)]
    highest = max(rates, default=0) or 1
    for site, count, rate in zip(counts.sites, label.by_site, rates, strict=True):
        if count:
            yield SiteCell(site.id, f"{format_amount(rate)} ({count:,})", math.ceil(3 * rate / highest) or 1)
        else:
            yield SiteCell(site.id, "0" if site.hours else "NA", 0)


def format_amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@lru_cache(maxsize=4096)
def format_hours(hours: float) -> str:
    """Format `hours`. Cached, because a table has thousands of cells and few distinct durations."""
    return format_duration(hours * 3600)


def build_validation_plots(validation: ValidationOut) -> ValidationPlots | None:
    if not validation.counted:
        return None
    odds = to_logits(np.array([stratum.from_score for stratum in validation.strata]))
    odds = np.append(odds, odds[-1] + (np.diff(odds).mean() if len(odds) > 1 else 1))
    positions = (odds - odds[0]) / (odds[-1] - odds[0])
    fitted = []
    if line := validation.calibration:
        scores = 1 / (1 + np.exp(-np.linspace(odds[0], odds[-1], 41)))
        fitted = list(
            zip(
                np.linspace(0, 1, 41),
                Calibration(line.intercept, line.slope).predict_probabilities(scores),
                strict=True,
            )
        )
    return ValidationPlots(positions[:-1].tolist(), ((positions[:-1] + positions[1:]) / 2).tolist(), fitted)


def build_date_filter(first: date, days: int, last: date | None) -> dict[str, date]:
    """Return the filter for `days` days from `first`, ending no later than `last`."""
    return {"since": first, "until": min(first + timedelta(days=days - 1), last or date.max)}


def _compute_rates(counts: np.ndarray, hours: np.ndarray) -> list[Rate]:
    rates = np.divide(counts, hours, out=np.zeros(len(counts)), where=hours > 0)
    shares = rates / (rates.max(initial=0) or 1)
    return [Rate(*values) for values in zip(counts.tolist(), hours.tolist(), shares.tolist(), strict=True)]
