"""The field types and base models of request and response schemas."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from callbox.jobs.tables import JobStatus

MAX_ID = 2**31 - 1


def _reject_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot hold a NUL character")
    return text


Id = Annotated[int, Field(ge=0, le=MAX_ID)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_reject_nul)]
Note = Annotated[str, Field(max_length=10_000), AfterValidator(_reject_nul)]
Seconds = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]
Hertz = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]
Channel = Annotated[int, Field(ge=0, lt=1024, description="From 0")]


class RequestModel(BaseModel):
    """A request body. Unknown fields are rejected, because ignoring a misspelt one would store unintended data."""

    model_config = ConfigDict(extra="forbid")


class ResponseModel(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class JobOut(ResponseModel):
    id: int
    name: str
    project_id: int | None
    status: JobStatus
    progress: float = Field(description="From 0 to 1")
    state: dict[str, Any] = Field(description="What the job has to show so far")
    problem: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
