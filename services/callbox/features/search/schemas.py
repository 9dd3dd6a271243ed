from datetime import date, time

from pydantic import Field

from callbox.api.schemas import Hertz, Id, Name, RequestModel, ResponseModel, Seconds
from callbox.features.annotations.resolution.clip_states import Answer
from callbox.features.detections.schemas import MAX_CLIPS, ClipIn
from callbox.features.labels.service import MAX_LABELS


class ClipAnswer(ClipIn):
    answer: Answer
    seen_batch_id: Id | None = Field(
        default=None, description="409 if you gave another answer here in a later batch. 0: you expect no answer"
    )


class SearchFilters(RequestModel):
    """A filter on the date or time leaves out recordings without a clock time."""

    site_id: Id | None = Field(default=None, description="0 for recordings without a site")
    since: date | None = Field(default=None, description="The first day, in the site's time")
    until: date | None = Field(default=None, description="The last day, in the site's time")
    from_time: time | None = Field(default=None, description="May be later than `to_time`, to span midnight")
    to_time: time | None = None
    other_recordings: bool = Field(default=False, description="Leave out the recording that the box is in")


class SearchQuery(SearchFilters):
    """Exactly one of `recording_id`, `example_id` and `species` is required."""

    recording_id: Id | None = None
    example_id: Id | None = None
    species: Name | None = Field(default=None, description="A name that BirdNET knows, or its merged label")
    start_s: Seconds = 0
    end_s: Seconds | None = Field(default=None, description="Default: the end")
    low_hz: Hertz | None = None
    high_hz: Hertz | None = None
    label: Name | None = Field(default=None, description="Leave out the windows where people have answered this")


class SearchIn(SearchQuery):
    count: int = Field(default=20, ge=1, le=MAX_CLIPS)
    yes: list[ClipIn] = Field(default=[], max_length=MAX_CLIPS, description="Earlier results that were right")
    no: list[ClipIn] = Field(default=[], max_length=MAX_CLIPS, description="Earlier results that were wrong")


class ExampleOut(ResponseModel):
    id: int
    name: str


class AnswersIn(RequestModel):
    label: Name | None = Field(default=None, description="A name that the project lacks is added to it")
    label_id: Id | None = Field(default=None, description="In place of `label`")
    clips: list[ClipAnswer] = Field(min_length=1, max_length=MAX_CLIPS)
    seen_part_ids: list[Id] = Field(
        default=[], max_length=MAX_LABELS, description="The ids of the label and its aliases. 409 if they have changed"
    )
    blind: bool = Field(default=True, description="False if other people's answers were on show")


class AnsweredOut(ResponseModel):
    batch_id: int = Field(description="Undo this batch to take the answers back")
    label_id: int
