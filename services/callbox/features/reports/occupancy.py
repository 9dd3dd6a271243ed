"""Tables of sites by survey occasions: 1, 0 or NA, with effort."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from callbox.errors import InvalidError, TooLargeError
from callbox.features.annotations.resolution.window_states import PRESENT, UNKNOWN
from callbox.features.reports.aggregates import ReviewEffortAggregate, UnrejectedDetectionAggregate
from callbox.features.reports.schemas import Occupancy, OccupancyQuery, SiteHistory
from callbox.features.reports.survey import LocalTimeSpans, Survey
from callbox.formats.delimited.writer import stream_csv
from callbox.formats.text import escape_formula
from callbox.intervals import find_overlapping
from callbox.learning.detection.effort import (
    DAY_S,
    HOUR_S,
    build_cross_table,
    from_day_number,
    split_spans,
    to_day_number,
)
from callbox.learning.detection.merging import Detections, build_detections, filter_detections

MAX_OCCASIONS = 2000
_EPSILON_S = 1e-3


def compute_occupancy(survey: Survey, query: OccupancyQuery) -> Occupancy:
    survey.check_effort()
    named_sites = [(id_, name) for id_, name in survey.sites.items() if id_]
    dated = survey.effort.drop_undated()
    has_site = dated.sites < len(named_sites)
    if not has_site.any():
        raise InvalidError(
            "An occupancy table needs recordings with a site and a clock time, and there are none in this selection. "
            "Give recordings their sites and times under Recordings.",
            code="no-dated-recordings",
        )
    first_day = to_day_number(query.since) if query.since else int(dated.starts[has_site].min() // DAY_S)
    end_day = (
        to_day_number(query.until) + 1
        if query.until
        else int(np.ceil((dated.starts + dated.seconds)[has_site].max() / DAY_S))
    )
    shape = (len(named_sites), -(-(end_day - first_day) // query.occasion_days))
    if shape[1] > MAX_OCCASIONS:
        raise TooLargeError(
            f"From {from_day_number(first_day)} to {from_day_number(end_day - 1)} there would be {shape[1]:,} "
            f"occasions, and a table can have {MAX_OCCASIONS:,}. "
            "Choose fewer days or longer occasions, or correct a recorder's clock.",
            code="too-many-occasions",
        )
    step_s = query.occasion_days * DAY_S

    def count_detections(detections: Detections) -> np.ndarray:
        timed = survey.to_local_time(detections).drop_undated()
        return build_cross_table(
            timed.sites, np.floor((timed.starts - first_day * DAY_S) / step_s).astype(np.int64), shape
        )

    def sum_hours(timed: LocalTimeSpans) -> np.ndarray:
        timed = timed.drop_undated()
        starts = timed.starts - first_day * DAY_S
        spans, occasions, seconds = split_spans(starts, starts + timed.seconds, step_s=step_s)
        return np.asarray(build_cross_table(timed.sites[spans], occasions, shape, seconds / HOUR_S))

    label, label_detections = next(survey.iter_label_detections())
    unchecked, is_present = np.zeros(shape), count_detections(label_detections) > 0
    if query.basis != "machine":
        # An event that continues for a whole window past midnight is present on that day too.
        is_present |= (
            sum_hours(survey.clip_to_period(_get_window_starts(survey.get_confirmed(label), survey.project.window_s)))
            > 0
        )
    if query.basis == "confirmed":
        review_effort = ReviewEffortAggregate(survey.session, survey.project, label_id=label.id).load_tables()
        effort, searched = (sum_hours(survey.clip_to_period(review_effort[name])) for name in ("settled", "searched"))
        surveyed = searched > 0
    else:
        effort = sum_hours(survey.effort)
        surveyed = (effort > 0) & bool(survey.results and survey.results.can_rule_out(label))
    if query.basis == "checked" and (results := survey.results):
        min_score = results.get_min_score(results.get_label(label.name), query.min_score)
        unrejected = UnrejectedDetectionAggregate(
            survey.session, survey.project, detector_id=results.detector.id, label_id=label.id
        )
        detections = unrejected.load_tables()["detections"]
        detections = survey.filter_detections(filter_detections(detections, detections["score"] >= min_score))
        unchecked = count_detections(detections)
        # An event that starts just before midnight can confirm a detection whose clip starts just after it.
        clip_times_s = survey.to_local_time(detections).starts % DAY_S
        early = detections[clip_times_s < survey.project.window_s]
        early = early[find_overlapping(early, survey.get_confirmed(label))]
        is_present |= count_detections(early[results.load_clip_states(label, early) == PRESENT]) > 0
    if query.basis != "machine":
        contested = survey.get_contested(label)
        contested = build_detections(contested["recording_id"], contested["start_s"], contested["end_s"], 1.0)
        surveyed &= sum_hours(survey.clip_to_period(contested)) == 0
    y = np.where(is_present, 1, np.where(surveyed & (unchecked == 0), 0, UNKNOWN))
    return Occupancy(
        label=label.name,
        basis=query.basis,
        occasions=[from_day_number(first_day + occasion * query.occasion_days) for occasion in range(shape[1])],
        occasion_days=query.occasion_days,
        sites=[
            SiteHistory(
                site_id=id_,
                site=name,
                y=[None if value == UNKNOWN else value for value in y[row].tolist()],
                effort_h=effort[row].tolist(),
                unchecked=(unchecked[row] * ~is_present[row]).astype(np.int64).tolist(),
            )
            for row, (id_, name) in enumerate(named_sites)
        ],
        left_out_h=max(0.0, round(survey.effort.seconds.sum() - dated.seconds[has_site].sum(), 3)) / HOUR_S,
    )


def _get_window_starts(sounds: Detections, window_s: float) -> Detections:
    """Return, for each sound longer than `window_s`, the span in which a whole window of it can start."""
    sounds = filter_detections(sounds, sounds["end_s"] - sounds["clip_start_s"] > window_s)
    return build_detections(
        sounds["recording_id"], sounds["clip_start_s"], sounds["end_s"] - window_s + _EPSILON_S, 1.0
    )


def write_unmarked(table: Occupancy) -> Iterator[bytes]:
    """Write the wide form that `unmarked::csvToUMF` reads, with effort and the day of the year as covariates."""
    numbers = range(1, len(table.occasions) + 1)
    header = ["site", *(f"{name}.{number}" for name in ("y", "effort", "day") for number in numbers)]
    # Day numbers continue past 31 December, so that a southern summer stays in order.
    days = [(day - date(table.occasions[0].year, 1, 1)).days + 1 for day in table.occasions]
    rows = (
        [
            escape_formula(site.site),
            *("NA" if y is None else y for y in site.y),
            *("NA" if y is None else f"{sum_hours:.6g}" for y, sum_hours in zip(site.y, site.effort_h, strict=True)),
            *days,
        ]
        for site in table.sites
    )
    return stream_csv(header, rows)
