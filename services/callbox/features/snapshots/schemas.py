from datetime import datetime
from typing import Literal

from pydantic import Field

from callbox.api.schemas import Name, Note, RequestModel, ResponseModel


class VersionOut(ResponseModel):
    id: int
    name: str
    note: str
    author: str
    created_at: datetime
    status: Literal["freezing", "ready", "failed"]
    problem: str | None
    revision: int | None
    annotations: int | None
    size: int | None
    sha256: str | None = Field(description="Of the archive, to cite")


class VersionIn(RequestModel):
    name: Name
    note: Note = ""
