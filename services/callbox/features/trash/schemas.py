from datetime import datetime

from pydantic import Field

from callbox.api.schemas import ResponseModel


class BinnedOut(ResponseModel):
    id: int
    name: str
    project_id: int | None = Field(description="Where these recordings were; null for a whole project")
    recordings: int
    annotations: int
    deleted_by: str
    deleted_at: datetime
