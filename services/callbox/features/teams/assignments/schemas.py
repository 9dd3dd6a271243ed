from datetime import datetime

from pydantic import Field

from callbox.api.schemas import ResponseModel
from callbox.features.projects.tables import Role


class Tally(ResponseModel):
    recordings: int
    done: int = Field(description="Recordings that are fully reviewed from end to end")
    audible_s: float = Field(description="Their length without the muted time")
    muted_s: float
    reviewed_s: float = Field(description="For all labels, over the whole band, on the project's channel")


class SiteProgress(Tally):
    site: str | None


class PersonProgress(ResponseModel):
    user_id: int
    name: str
    role: Role | None = Field(description="Null for someone who has left")
    disabled: bool
    annotations: int
    answers: int
    reviewed_s: float
    last_active: datetime | None
    assigned: Tally
    clips_asked: int
    clips_answered: int


class TeamProgress(ResponseModel):
    total: Tally
    sites: list[SiteProgress]
    people: list[PersonProgress]


class AssignedRecording(ResponseModel):
    id: int
    name: str
    site: str | None
    audible_s: float
    muted_s: float
    reviewed_s: float
    done: bool


class MyWork(ResponseModel):
    me: PersonProgress
    recordings: list[AssignedRecording] = Field(description="Those that are not done come first")
