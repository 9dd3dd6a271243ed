from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field

from callbox.api.schemas import ResponseModel
from callbox.audio.metadata.clock import ClockIssue
from callbox.audio.metadata.fields import TimeSource
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import RecordingStatus

ServerPath = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]


class LocatedModel(ResponseModel):
    latitude: float | None = Field(description="Shown to reviewers and owners only")
    longitude: float | None

    @classmethod
    def from_row(cls, project: Project, row: object) -> Self:
        response = cls.model_validate(row)
        if not project.can_view_sensitive_data:
            response.latitude = response.longitude = None
        return response


class RecordingOut(LocatedModel):
    """Its position is the recorder's own, if the file gives one."""

    id: int
    project_id: int
    name: str
    status: RecordingStatus
    problem: str | None
    repair: str | None = Field(description="What was wrong with the file, and what was done about it")
    missing: bool = Field(description="A registered file that is no longer where it was")
    folder_id: int | None = Field(description="Set for a file that is read in place")
    size: int
    sha256: str | None = Field(description="Null for an unreadable file, and for a registered one until it is embedded")
    duration_s: float | None
    sample_rate: int | None
    channels: int | None
    started_at: datetime | None = Field(description="Null while the time or its zone is unknown")
    utc_offset_s: int | None
    local_start: datetime | None = Field(description="The time at the site, without a zone")
    time_source: TimeSource | None
    time_doubt: ClockIssue | None
    clock_correction_s: float
    site_id: int | None
    device: str | None

    @classmethod
    def from_row(cls, project: Project, row: Any) -> Self:
        return (
            super()
            .from_row(project, row)
            .model_copy(update={"name": row.get_visible_name(can_view_sensitive_data=project.can_view_sensitive_data)})
        )
