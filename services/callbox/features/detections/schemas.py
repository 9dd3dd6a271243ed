from datetime import datetime

from pydantic import Field

from callbox.api.schemas import Id, JobOut, RequestModel, ResponseModel, Seconds
from callbox.features.annotations.resolution.clip_states import Answer

MAX_CLIPS = 1000


class ClipIn(RequestModel):
    recording_id: Id
    start_s: Seconds
    end_s: Seconds


class ClipOut(ResponseModel):
    recording_id: int
    recording: str
    sample_rate: int | None
    site: str | None
    local_time: datetime | None = Field(description="The site's wall-clock time, where the recording has one")
    start_s: float
    end_s: float
    score: float
    answer: Answer | None = Field(description="What people have said of the label here")


class DetectorIn(RequestModel):
    model_id: Id | None = Field(default=None, description="Default: the newest version")


class ModelVersionOut(ResponseModel):
    id: int
    created_at: datetime
    is_current: bool = Field(description="Whether nothing has been labelled or added since")


class ThresholdOut(ResponseModel):
    score: float
    wanted: float
    precision: float | None
    low: float = Field(description="Of the 95% interval")
    high: float
    answered: int = Field(description="Sampled clips at or above the score")
    created_at: datetime


class DetectorOut(ResponseModel):
    id: int
    name: str
    model_id: int | None = Field(description="Null for imported results")
    analysed: int = Field(description="Recordings that it has been through")
    waiting: int = Field(description="Ready recordings that another run would add")
    job: JobOut | None


class LabelSummary(ResponseModel):
    label: str
    detections: int = Field(description="With a score of 0.25 or more, or as imported")
    threshold: ThresholdOut | None
    above_threshold: int | None
    invalid_threshold_reason: str | None = Field(description="Why a threshold that was saved no longer applies")


class Detected(ResponseModel):
    label: str
    start_s: float
    end_s: float
    score: float
    validated: bool = Field(description="Whether its label has a threshold")


class RecordingDetections(ResponseModel):
    detector_id: int | None
    detectors: dict[int, str] = Field(description="Those that have been through the recording")
    items: list[Detected]


class Omission(ResponseModel):
    reason: str = Field(description="What happened and what to do")
    labels: list[str]


class DetectionOut(ResponseModel):
    id: int
    recording_id: int
    batch_id: int
    channel: int
    start_s: float
    end_s: float
    species: str
    common_name: str
    score: float
    label: str | None = Field(default=None, description="The project's label for this species, if it has one")
