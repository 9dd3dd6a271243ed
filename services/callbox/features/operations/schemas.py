from datetime import datetime

from pydantic import Field

from callbox.api.schemas import ResponseModel
from callbox.jobs.tables import JobStatus


class JobSummary(ResponseModel):
    id: int
    name: str
    title: str
    project_id: int | None
    project: str | None = Field(description="Its name, for members only")
    recording: str | None = Field(description="The name of the recording that it works on, for members only")
    status: JobStatus
    progress: float
    attempts: int
    problem: str | None = Field(description="Why it failed, or the outage that it waits out")
    created_at: datetime
    finished_at: datetime | None
