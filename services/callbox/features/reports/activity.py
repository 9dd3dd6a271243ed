"""Count detections or confirmed events by hour, date and site, together with the recording effort."""

import numpy as np

from callbox.features.detections.omissions import list_omissions
from callbox.features.reports.schemas import Activity, LabelActivity, SiteEffort
from callbox.features.reports.survey import Survey
from callbox.learning.detection.effort import DAY_S, HOUR_S, build_cross_table, from_day_number, split_spans
from callbox.learning.detection.merging import Detections

# Longer surveys are binned into periods of several days.
MAX_PERIODS = 120


def compute_activity(survey: Survey, *, plotted_name: str | None = None) -> Activity:
    """With `plotted_name`, fill `by_time` only for that label or, if it is absent, for the most frequent one."""
    dated = survey.effort.drop_undated()
    _, hours, seconds = split_spans(dated.starts, dated.starts + dated.seconds, step_s=HOUR_S)
    first_day, day_count = (
        (int(hours.min()) // 24, int(hours.max()) // 24 - int(hours.min()) // 24 + 1) if len(hours) else (0, 0)
    )
    period_days = max(1, -(-day_count // MAX_PERIODS))
    shape = (-(-day_count // period_days), 24)

    def sum_by_time(hours: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return build_cross_table((hours // 24 - first_day) // period_days, hours % 24, shape, weights)

    query, labels = survey.query, []
    thresholds = survey.results.thresholds if survey.results and query.basis == "machine" else None
    label_detections = list(survey.iter_label_detections())
    plotted_label, _ = max(
        label_detections, key=lambda item: (item[0].name == plotted_name, len(item[1])), default=(None, None)
    )
    for label, detections in label_detections:
        times = []
        if plotted_name is None or label is plotted_label:
            hour_indices = np.floor(survey.to_local_time(detections).drop_undated().starts / HOUR_S).astype(np.int64)
            times = sum_by_time(hour_indices).astype(np.int64).tolist()
        min_score = query.min_score
        if thresholds is not None and min_score is None:
            min_score = thresholds[label.id].score
        labels.append(
            LabelActivity(
                label=label.name,
                min_score=None if thresholds is None else min_score,
                validated=thresholds is not None and query.min_score is None,
                total=len(detections),
                by_site=np.bincount(survey.get_site_indices(detections), minlength=len(survey.sites)).tolist(),
                by_time=times,
            )
        )
    omissions = []
    if survey.results and query.basis == "machine" and query.label is None:
        omissions = list_omissions(survey.results, requires_threshold=query.min_score is None)
    site_hours = np.bincount(survey.effort.sites, survey.effort.seconds, len(survey.sites)) / HOUR_S
    return Activity(
        basis=query.basis,
        detector_id=survey.results.detector.id if survey.results else None,
        sites=[
            SiteEffort(id=id_, name=name, hours=recorded_h)
            for (id_, name), recorded_h in zip(survey.sites.items(), site_hours.tolist(), strict=True)
        ],
        periods=[from_day_number(first_day + period * period_days) for period in range(shape[0])],
        period_days=period_days,
        last_day=from_day_number(first_day + day_count - 1) if day_count else None,
        hours_by_time=(sum_by_time(hours, seconds) / HOUR_S).tolist(),
        undated_hours=survey.effort.seconds[np.isnan(survey.effort.starts)].sum() / HOUR_S,
        not_analysed=survey.not_analysed,
        labels=labels,
        omissions=omissions,
    )


def select_cell_detections(survey: Survey, detections: Detections, *, hour: int | None) -> Detections:
    """Return the `detections` in `hour` of the local day (all if None), the highest score first."""
    if hour is not None:
        detections = detections[
            (survey.to_local_time(detections).starts + survey.day_start_s) % DAY_S // HOUR_S == hour
        ]
    ranked: Detections = detections[np.argsort(-detections["score"], kind="stable")]
    return ranked
