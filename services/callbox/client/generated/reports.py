# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from datetime import date
from pathlib import Path
from typing import BinaryIO, Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import Transport


class ReportsRoutes(Transport):
    def get_activity(
        self,
        project_id: int,
        *,
        label: str | None = None,
        min_score: float | None = None,
        site_id: int | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        basis: Literal["machine", "confirmed", "checked"],
        detector_id: int | None = None,
    ) -> schemas.Activity:
        """Count each label by site, date and hour of the day, beside the hours recorded."""
        return cast(
            schemas.Activity,
            self._result(
                "GET",
                f"/projects/{project_id}/activity",
                query={
                    "label": label,
                    "min_score": min_score,
                    "site_id": site_id,
                    "since": since,
                    "until": until,
                    "basis": basis,
                    "detector_id": detector_id,
                },
            ),
        )

    def list_counted_clips(
        self,
        project_id: int,
        *,
        label: str,
        min_score: float | None = None,
        site_id: int | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        basis: Literal["machine", "confirmed", "checked"],
        detector_id: int | None = None,
        hour: int | None = None,
        day_starts_at: int | None = None,
        cursor: int | None = None,
        limit: int | None = None,
    ) -> schemas.CellClips:
        """List the clips behind a count, the highest score first. With the basis `checked`, they are the detections."""
        return cast(
            schemas.CellClips,
            self._result(
                "GET",
                f"/projects/{project_id}/activity/clips",
                query={
                    "label": label,
                    "min_score": min_score,
                    "site_id": site_id,
                    "since": since,
                    "until": until,
                    "basis": basis,
                    "detector_id": detector_id,
                    "hour": hour,
                    "day_starts_at": day_starts_at,
                    "cursor": cursor,
                    "limit": limit,
                },
            ),
        )

    def get_occupancy(
        self,
        project_id: int,
        *,
        label: str,
        min_score: float | None = None,
        site_id: int | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        basis: Literal["machine", "confirmed", "checked"],
        detector_id: int | None = None,
        occasion_days: int | None = None,
        day_starts_at: int | None = None,
    ) -> schemas.Occupancy:
        """Give one label's table of sites by occasions: 1, 0 or null, with effort."""
        return cast(
            schemas.Occupancy,
            self._result(
                "GET",
                f"/projects/{project_id}/occupancy",
                query={
                    "label": label,
                    "min_score": min_score,
                    "site_id": site_id,
                    "since": since,
                    "until": until,
                    "basis": basis,
                    "detector_id": detector_id,
                    "occasion_days": occasion_days,
                    "day_starts_at": day_starts_at,
                },
            ),
        )

    def export_occupancy(
        self,
        project_id: int,
        *,
        label: str,
        min_score: float | None = None,
        site_id: int | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        basis: Literal["machine", "confirmed", "checked"],
        detector_id: int | None = None,
        occasion_days: int | None = None,
        day_starts_at: int | None = None,
        to: str | Path | BinaryIO,
    ) -> Path | None:
        """Download that table as R's `unmarked::csvToUMF` reads it."""
        return self._download(
            "GET",
            f"/projects/{project_id}/occupancy.csv",
            query={
                "label": label,
                "min_score": min_score,
                "site_id": site_id,
                "since": since,
                "until": until,
                "basis": basis,
                "detector_id": detector_id,
                "occasion_days": occasion_days,
                "day_starts_at": day_starts_at,
            },
            to=to,
        )

    def export_detections(
        self,
        detector_id: int,
        *,
        label: str | None = None,
        min_score: float | None = None,
        site_id: int | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        format: Literal["csv", "raven"] | None = None,
        to: str | Path | BinaryIO,
    ) -> Path | None:
        """Download the detections that reach their label's threshold, or `min_score`, with what people said of each."""
        return self._download(
            "GET",
            f"/detectors/{detector_id}/export",
            query={
                "label": label,
                "min_score": min_score,
                "site_id": site_id,
                "since": since,
                "until": until,
                "format": format,
            },
            to=to,
        )
