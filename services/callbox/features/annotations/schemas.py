"""Request and response schemas of labelling records."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, field_validator

from callbox.api.schemas import Channel, Hertz, Id, Name, Note, RequestModel, ResponseModel, Seconds
from callbox.features.annotations.resolution.annotation_states import AnnotationStatus
from callbox.features.annotations.tables import Extent, Origin
from callbox.features.labels.service import MAX_LABELS
from callbox.formats.coordinates import redact_cell_coordinates


class LabellingRecordOut(ResponseModel):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    author: str
    batch_id: int = Field(description="The batch that made it")
    created_at: datetime
    deleted: bool
    version: int


class AnnotationOut(LabellingRecordOut):
    uuid: UUID
    channel: int
    low_hz: float | None
    high_hz: float | None
    label: str | None
    label_id: int | None
    sure: bool
    disputed: bool
    status: AnnotationStatus = Field(
        description="A contested one waits for a decision. An overruled one counts nowhere"
    )
    extent: Extent
    origin: Origin
    call_type: str
    note: str
    extra: dict[str, str] | None = Field(description="Columns that an import kept. Only exports show positions in them")

    @field_validator("extra")
    @classmethod
    def _hide_coordinates(cls, extra: dict[str, str] | None) -> dict[str, str] | None:
        return extra and redact_cell_coordinates(extra)


class ReviewOut(LabellingRecordOut):
    uuid: UUID
    channel: int | None
    low_hz: float | None
    high_hz: float | None
    labels: list[str]
    label_ids: list[int]
    unchecked_label_ids: list[int] = Field(description="The labels that existed when it was made, and that it left out")
    blind: bool
    origin: Origin


class DecisionOut(LabellingRecordOut):
    label: str
    present: bool


class AnnotationIn(RequestModel):
    start_s: Seconds
    end_s: Seconds
    low_hz: Hertz | None = None
    high_hz: Hertz | None = None
    label: Name | None = Field(default=None, description="A name that the project lacks is added to it")
    label_id: Id | None = Field(default=None, description="In place of `label`")
    channel: Channel | None = None
    sure: bool = True
    extent: Extent = "event"
    origin: Literal["drawn", "queue"] = "drawn"
    call_type: Name = ""
    note: Note = ""
    uuid: UUID | None = Field(default=None, description="Choose one to make a repeated request harmless")


class Versioned(RequestModel):
    version: Id


class AnnotationPatch(Versioned):
    """Only the fields that are sent change."""

    start_s: Seconds = 0
    end_s: Seconds = 0
    low_hz: Hertz | None = None
    high_hz: Hertz | None = None
    label: Name | None = None
    label_id: Id | None = None
    channel: Channel = 0
    sure: bool = True
    disputed: bool = False
    call_type: Name = ""
    note: Note = ""
    deleted: bool = Field(default=False, description="False restores a deleted annotation")


class EditIn(AnnotationPatch):
    id: Id


class EditOut(ResponseModel):
    saved: bool = Field(description="False if the edit's version was stale")
    annotation: AnnotationOut


class ReviewIn(RequestModel):
    start_s: Seconds
    end_s: Seconds
    labels: list[Name] | None = Field(default=None, max_length=MAX_LABELS, description="Default: all there are now")
    label_ids: list[Id] | None = Field(default=None, max_length=MAX_LABELS, description="In place of `labels`")
    channel: Channel | None = Field(default=None, description="Default: every channel")
    low_hz: Hertz | None = None
    high_hz: Hertz | None = None
    blind: bool = Field(default=False, description="Made without seeing other people's annotations")
    uuid: UUID | None = None


class DecisionIn(RequestModel):
    start_s: Seconds
    end_s: Seconds
    label: Name
    present: bool
    seen_batch_id: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(
        default=None, description="The case's. If a later decision says otherwise, this one gets 409"
    )


class UndoneOut(ResponseModel):
    batch_id: int = Field(description="Undo this batch to redo")
    changed: int
    kept: int = Field(description="Facts left as they are, because they have been changed since")
