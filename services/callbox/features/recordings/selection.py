"""Which of a project's recordings a list shows or a bulk change applies to."""

import hashlib
from datetime import date, datetime, time
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from sqlalchemy import ColumnElement, and_, func, select
from sqlalchemy.orm import Session

from callbox.api.pagination import MAX_PAGE_SIZE
from callbox.api.schemas import Id, Name, RequestModel
from callbox.audio.metadata.clock import ClockIssue
from callbox.date_ranges import check_date_range
from callbox.errors import ConflictError, NotFoundError
from callbox.features.recordings.names import MAX_NAME_LENGTH, normalize_recording_name
from callbox.features.recordings.tables import EXACT_NAME, Recording, RecordingStatus, Site
from callbox.formats.coordinates import redact_coordinates
from callbox.storage.text_search import contains_text

TimeStatus = Literal[ClockIssue, "unknown"]


class Selection(RequestModel):
    """Every condition that is given must hold. With none, it is all of the project's recordings."""

    recording_ids: list[Id] | None = Field(default=None, max_length=MAX_PAGE_SIZE)
    site_id: Id | None = Field(default=None, description="0 for recordings without a site")
    folder: Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(normalize_recording_name)] | None = Field(
        default=None, description="The folders that the name starts with"
    )
    search: Name | None = Field(default=None, description="Any part of the name")
    device: Name | None = None
    since: date | None = Field(default=None, description="The first day, in the site's time")
    until: date | None = Field(default=None, description="The last day, in the site's time")
    status: RecordingStatus | None = None
    missing: bool | None = None
    time_status: TimeStatus | None = Field(default=None, description="A `time_doubt`, or `unknown` for no time at all")
    expected_digest: Name | None = Field(
        default=None, description="A preview's `digest`. The change gets 409 if the selection differs from it by now"
    )

    def build_validated_condition(self, session: Session, project_id: int) -> ColumnElement[bool]:
        """Like `build_condition`, for a bulk change: raise for another project's ids or a stale `expected_digest`."""
        for table, ids in ((Recording, set(self.recording_ids or ())), (Site, {self.site_id or 0} - {0})):
            if ids and ids != set(
                session.scalars(select(table.id).where(table.id.in_(ids), table.project_id == project_id))
            ):
                raise NotFoundError(f"This project has no such {table.__name__.lower()}.", code="not-found")
        condition = self.build_condition(project_id, can_view_sensitive_data=True)
        if self.expected_digest and self.expected_digest != compute_selection_digest(session, condition):
            raise ConflictError(
                "These recordings have changed since the preview, so nothing was done. Preview again.",
                code="selection-changed",
            )
        return condition

    def build_condition(self, project_id: int, *, can_view_sensitive_data: bool = False) -> ColumnElement[bool]:
        check_date_range(self.since, self.until)
        conditions = [Recording.project_id == project_id]
        if self.recording_ids is not None:
            conditions.append(Recording.id.in_(self.recording_ids))
        if self.site_id is not None:
            conditions.append(Recording.site_id == (self.site_id or None))
        if self.folder:
            prefix = f"{self.folder}/"
            # Only complete coordinates match the exact name, so that they cannot be guessed digit by digit.
            name = Recording.name if redact_coordinates(prefix) == prefix else EXACT_NAME
            conditions.append(func.substr(name, 1, len(prefix)) == prefix)
        if self.search and can_view_sensitive_data:
            conditions.append(contains_text(EXACT_NAME, self.search.strip()))
        elif self.search:
            conditions.append(contains_text(Recording.name, redact_coordinates(self.search.strip())))
        if self.device:
            conditions.append(Recording.device == self.device)
        if self.since:
            conditions.append(Recording.local_start >= datetime.combine(self.since, time.min))
        if self.until:
            conditions.append(Recording.local_start <= datetime.combine(self.until, time.max))
        if self.status:
            conditions.append(Recording.status == self.status)
        if self.missing is not None:
            conditions.append(Recording.missing == self.missing)
        if self.time_status == "unknown":
            conditions.append(Recording.clock.is_(None))
        elif self.time_status:
            conditions.append(Recording.time_doubt == self.time_status)
        return and_(*conditions)


def compute_selection_digest(session: Session, condition: ColumnElement[bool]) -> str:
    """Hash the ids, sites and start times of the recordings that match `condition`."""
    query = select(Recording.id, Recording.site_id, Recording.local_start, Recording.clock_correction_s)
    rows = session.execute(query.where(condition).order_by(Recording.id))
    return hashlib.sha256(repr([tuple(row) for row in rows]).encode()).hexdigest()
