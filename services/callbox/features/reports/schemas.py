from datetime import date
from typing import Literal

from pydantic import Field

from callbox.api.pagination import Page
from callbox.api.schemas import Id, Name, RequestModel, ResponseModel
from callbox.features.detections.schemas import MAX_CLIPS, ClipOut, Omission

Basis = Literal["machine", "confirmed", "checked"]


class ReportFilters(RequestModel):
    label: Name | None = None
    min_score: float | None = Field(default=None, ge=0, le=1, description="In place of the validated thresholds")
    site_id: Id | None = Field(default=None, description="0 for recordings without a site")
    since: date | None = Field(default=None, description="The first day, in the site's time")
    until: date | None = Field(default=None, description="The last day, in the site's time")


class ReportQuery(ReportFilters):
    basis: Basis = Field(
        description="`machine`: detections above the threshold, whatever people said. `confirmed`: only what people "
        "heard. `checked`: only what people heard, in the time that the detector searched."
    )
    detector_id: Id | None = Field(default=None, description="Needed for `machine` and `checked`")


class SiteEffort(ResponseModel):
    id: int = Field(description="0 for the recordings without a site")
    name: str
    hours: float


class LabelActivity(ResponseModel):
    label: str
    min_score: float | None = Field(description="The score from which detections count; null for confirmed sounds")
    validated: bool = Field(description="Whether that score is a validated threshold")
    total: int
    by_site: list[int]
    by_time: list[list[int]] = Field(description="Periods by the 24 hours of the day")


class Activity(ResponseModel):
    basis: Basis
    detector_id: int | None
    sites: list[SiteEffort]
    periods: list[date] = Field(description="The first day of each, in the site's time")
    period_days: int
    last_day: date | None
    hours_by_time: list[list[float]] = Field(description="Hours recorded: periods by the 24 hours of the day")
    undated_hours: float = Field(description="Of recordings with no clock time. They count by site only")
    not_analysed: int = Field(description="Recordings that the detector has not been through. They are left out")
    labels: list[LabelActivity]
    omissions: list[Omission] = Field(description="The labels that the detector gives no count for, by reason")


class OccupancyQuery(ReportQuery):
    label: Name
    occasion_days: int = Field(default=1, ge=1, le=366)
    day_starts_at: int = Field(default=0, ge=0, le=23, description="12 keeps each night in one occasion")


class SiteHistory(ResponseModel):
    site_id: int
    site: str
    y: list[int | None] = Field(description="1 heard, 0 not heard, null for no survey or no verdict")
    effort_h: list[float]
    unchecked: list[int] = Field(description="For the basis `checked`: detections that nobody has settled")


class Occupancy(ResponseModel):
    label: str
    basis: Basis
    occasions: list[date] = Field(description="The first day of each, in the site's time")
    occasion_days: int
    sites: list[SiteHistory]
    left_out_h: float = Field(description="Hours of recordings without a site or a clock time")


class CellQuery(ReportQuery):
    label: Name
    hour: int | None = Field(default=None, ge=0, le=23, description="Of the day, in the site's time")
    day_starts_at: int = Field(default=0, ge=0, le=23, description="The hour at which `since` and `until` begin")
    cursor: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=100, ge=1, le=MAX_CLIPS)


class CellClips(Page[ClipOut]):
    total: int


class DetectionExportQuery(ReportFilters):
    format: Literal["csv", "raven"] = "csv"
