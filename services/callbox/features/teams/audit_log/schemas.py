from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, Field

from callbox.api.schemas import Id, RequestModel, ResponseModel
from callbox.features.annotations.schemas import AnnotationOut


class Place(ResponseModel):
    recording_id: int
    recording: str
    start_s: float
    end_s: float
    labels: list[str] = Field(description="Those that it marked or decided on")


class Action(ResponseModel):
    id: int = Field(description="Of its batch")
    author_id: int
    author: str
    kind: str
    summary: str
    size: int = Field(description="About how many facts it added or changed")
    undone: bool
    undoes_id: int | None
    created_at: datetime
    place: Place | None = Field(description="Null for a bulk action")


class Step(ResponseModel):
    """One moment in an annotation's life."""

    batch_id: int
    author: str
    at: datetime
    kind: str
    before: dict[str, Any]
    after: dict[str, Any]


class Reverted(ResponseModel):
    batch_id: int | None = Field(description="Undo this batch to bring the work back; null after a dry run")
    actions: int
    changed: int
    kept: int = Field(description="Facts left as they are, because someone else has changed them since")


class RevertIn(RequestModel):
    user_id: Id
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    dry_run: bool = False


class ChangesOut(ResponseModel):
    batch_id: int = Field(description="Pass as `after` next time")
    annotations: list[AnnotationOut] = Field(
        description="Those that were made, edited or deleted, or whose status may differ"
    )
    reviews: bool = Field(description="Whether any review was")
    speech: str = Field(description="Differs from last time when what is muted has changed")
