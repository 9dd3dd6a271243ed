"""The input of every report: the effort at each site, and the detections or confirmed events to count."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.date_ranges import check_date_range
from callbox.errors import InvalidError, NotFoundError
from callbox.features.aggregates.base import AggregateTables
from callbox.features.aggregates.recording_index import get_recording_index
from callbox.features.detections.results import DetectorResults, get_results
from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import check_in_project, get_project
from callbox.features.recordings.tables import Site
from callbox.features.reports.aggregates import ConfirmedEventAggregate, get_contested_key
from callbox.features.reports.empty_selections import explain_empty_selection
from callbox.features.reports.schemas import Basis, ReportQuery
from callbox.learning.detection.effort import DAY_S, HOUR_S, to_day_number
from callbox.learning.detection.merging import (
    NO_DETECTIONS,
    Detections,
    filter_detections,
)

BASIS_TITLES: dict[Basis, str] = {
    "machine": "Machine only",
    "confirmed": "Confirmed by people, in all recordings",
    "checked": "Confirmed by people, in analysed recordings",
}


@dataclass(frozen=True)
class LocalTimeSpans:
    """Spans in site-local time, in seconds since 1970. `starts` is NaN where a recording has no clock time."""

    sites: Int[np.ndarray, "spans"]
    starts: Float[np.ndarray, "spans"]
    seconds: Float[np.ndarray, "spans"]

    def drop_undated(self) -> "LocalTimeSpans":
        known = ~np.isnan(self.starts)
        return self if known.all() else LocalTimeSpans(self.sites[known], self.starts[known], self.seconds[known])


def load_site_names(session: Session, project_id: int) -> dict[int, str]:
    rows = session.execute(select(Site.id, Site.name).where(Site.project_id == project_id))
    return dict(sorted(((id_, name) for id_, name in rows), key=lambda site: site[1].casefold()))


class Survey:
    def __init__(
        self, session: Session, *, actor: Actor, project_id: int, query: ReportQuery, day_starts_at: int = 0
    ) -> None:
        """Times are counted from the hour `day_starts_at`, so that a night can be one day."""
        self.session, self.query, self.day_start_s = session, query, day_starts_at * HOUR_S
        self.project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        self.labels = Labels(session, project_id)
        self.results = self._load_results(actor)
        if query.site_id:
            check_in_project(session, Site, query.site_id, project_id=project_id)
        check_date_range(query.since, query.until)

        index = self._recording_index = get_recording_index(session, self.project)
        is_selected = index.durations_s >= 0
        if query.site_id is not None:
            is_selected &= index.site_ids == query.site_id
        is_surveyed = is_selected & self.results.analysed_mask if self.results else is_selected
        self.not_analysed = int(is_selected.sum() - is_surveyed.sum())

        # In report row order. Key 0 is for the recordings without a site.
        self.sites: dict[int, str] = {
            id_: name for id_, name in load_site_names(session, project_id).items() if query.site_id in (None, id_)
        }
        if not index.site_ids[is_surveyed].all():
            self.sites[0] = "No site"
        row_of_site = np.full(max([index.site_ids.max(initial=0), *self.sites]) + 1, -1, np.int32)
        row_of_site[list(self.sites)] = np.arange(len(self.sites))
        # Indexed by recording id: its site's row (-1 if it is not surveyed), and its start time.
        self._sites = np.full(index.ids.max(initial=0) + 1, -1, np.int32)
        self._starts = np.full(len(self._sites), np.nan)
        self._sites[index.ids] = np.where(is_surveyed, row_of_site[index.site_ids], -1)
        self._starts[index.ids] = index.starts - self.day_start_s
        self._includes_all_recordings = bool(is_surveyed.all())

    @cached_property
    def effort(self) -> LocalTimeSpans:
        """The recorded spans or, with a detector, the analysed spans, minus those muted for speech."""
        return self.clip_to_period(self._recording_index.audible)

    @property
    def has_muted_time(self) -> bool:
        return bool(len(self.clip_to_period(self._recording_index.muted).starts))

    def check_effort(self) -> None:
        """Raise `InvalidError` if the site and dates select no effort, where no rows would read as an absence."""
        query = self.query
        if len(self.effort.starts) or (query.site_id, query.since, query.until) == (None, None, None):
            return
        reason = explain_empty_selection(
            self._recording_index,
            site_id=query.site_id,
            since=query.since,
            until=query.until,
            day_start_s=self.day_start_s,
        )
        if reason is None and self.results and not self.has_muted_time:
            advice = "Import their results" if self.results.is_imported else "Run it on them under Results"
            reason = f"The detector has not analysed the recordings in this selection. {advice}."
        raise InvalidError(
            reason or "All audio in this selection is muted for speech. Choose other dates or sites.", code="no-effort"
        )

    def iter_label_detections(self) -> Iterator[tuple[Label, Detections]]:
        """Yield each label's detections for the basis `machine`, and otherwise its confirmed events."""
        query = self.query
        if self.results and query.basis == "machine":
            yield from (
                (label, self.filter_detections(detections))
                for label, detections in self.results.iter_counted_detections(query.label, query.min_score)
            )
            return
        labels = [self.labels.require_by_name(query.label)] if query.label else self.labels.current
        for label in labels:
            yield label, self.filter_detections(self.get_confirmed(label))

    def get_confirmed(self, label: Label) -> Detections:
        """Return the confirmed events of `label` at every site and date."""
        return self._confirmed.get(str(label.id), NO_DETECTIONS)

    def get_contested(self, label: Label) -> Detections:
        """Return the sounds of `label` whose annotations are unsure or disputed, at every site and date."""
        return self._confirmed.get(get_contested_key(label.id), NO_DETECTIONS)

    @cached_property
    def _confirmed(self) -> AggregateTables:
        return ConfirmedEventAggregate(self.session, self.project).load_tables()

    def get_site_indices(self, detections: Detections) -> Int[np.ndarray, "spans"]:
        return self._sites.take(detections["recording_id"])

    def filter_detections(self, detections: Detections) -> Detections:
        detections = self._select_surveyed(detections)
        if not self.query.since and not self.query.until:
            return detections
        starts = self.to_local_time(detections).starts
        return filter_detections(detections, (starts >= self._period[0]) & (starts < self._period[1]))

    def to_local_time(self, detections: Detections) -> LocalTimeSpans:
        """Return the local time of each detection's clip start, which reports, filters and exports all use."""
        starts = detections["clip_start_s"]
        return LocalTimeSpans(
            self.get_site_indices(detections),
            self._starts.take(detections["recording_id"]) + starts,
            detections["clip_end_s"] - starts,
        )

    def clip_to_period(self, spans: Detections) -> LocalTimeSpans:
        """Return the surveyed `spans` in local time, clipped to the query's `since` and `until`."""
        timed = self.to_local_time(self._select_surveyed(spans))
        if not self.query.since and not self.query.until:
            return timed
        starts, ends = (np.clip(times, *self._period) for times in (timed.starts, timed.starts + timed.seconds))
        is_nonempty = ends > starts
        return LocalTimeSpans(timed.sites[is_nonempty], starts[is_nonempty], (ends - starts)[is_nonempty])

    @property
    def _period(self) -> tuple[float, float]:
        since, until = self.query.since, self.query.until
        return to_day_number(since) * DAY_S if since else -np.inf, (
            to_day_number(until) + 1
        ) * DAY_S if until else np.inf

    def _select_surveyed(self, detections: Detections) -> Detections:
        return (
            detections
            if self._includes_all_recordings
            else filter_detections(detections, self.get_site_indices(detections) >= 0)
        )

    def _load_results(self, actor: Actor) -> DetectorResults | None:
        results = None
        if self.query.detector_id is not None:
            results = get_results(self.session, actor=actor, detector_id=self.query.detector_id)
            if results.project.id != self.project.id:
                raise NotFoundError(
                    f"This project has no detector {self.query.detector_id}.", code="detector-not-found"
                )
        if self.query.basis == "confirmed":
            return None
        if results is None:
            raise InvalidError(
                f"The basis “{self.query.basis}” needs a detector_id. Choose a detector, or the basis “confirmed”.",
                code="detector-required",
            )
        return results
