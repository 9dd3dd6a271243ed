from typing import Annotated

from pydantic import Field

from callbox.api.schemas import Name, RequestModel, ResponseModel
from callbox.features.detections.schemas import MAX_CLIPS, ClipOut, ThresholdOut

TargetPrecision = Annotated[float, Field(ge=0.05, le=0.999, description="The precision that detections should reach")]


class ThresholdIn(RequestModel):
    label: Name
    precision: TargetPrecision = 0.9


class SampleIn(ThresholdIn):
    count: int = Field(default=96, ge=1, le=MAX_CLIPS)
    afresh: bool = Field(default=False, description="Start a new sample, as after a run on new recordings")


class PrecisionOut(ResponseModel):
    threshold: float
    detections: int = Field(description="At or above the threshold, of those that could be drawn")
    answered: int
    estimate: float | None
    low: float = Field(description="Of the 95% interval")
    high: float


class StratumOut(ResponseModel):
    from_score: float
    detections: int
    answered: int
    right: int
    unsure: int


class CalibrationOut(ResponseModel):
    """logit(probability) = intercept + slope * logit(score)"""

    intercept: float
    slope: float


class ValidationOut(ResponseModel):
    label: str
    drawn: int = 0
    answered: int = Field(default=0, description="Drawn clips that have an answer")
    counted: int = Field(default=0, description="Answers count up to the first clip that has none")
    left_out: int = Field(default=0, description="Detections that the model trained on, or that cannot be heard")
    newer_recordings: bool = Field(default=False, description="The detector has run again since the sample was drawn")
    waiting: list[ClipOut] = Field(default=[], description="The next clips to answer, in order")
    strata: list[StratumOut] = Field(default=[])
    curve: list[PrecisionOut] = Field(default=[])
    calibration: CalibrationOut | None = None
    offer: PrecisionOut | None = Field(default=None, description="The threshold that reaches the wanted precision")
    shortfall: str | None = Field(default=None, description="Why none does")
    threshold: ThresholdOut | None = Field(description="The one that is saved")
    invalid_threshold_reason: str | None = Field(description="Why a threshold that was saved no longer applies")
