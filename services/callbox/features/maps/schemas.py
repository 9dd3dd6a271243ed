"""Request and response schemas of the maps."""

from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import Field

from callbox.api.pagination import Page
from callbox.api.schemas import Hertz, Id, JobOut, Name, RequestModel, ResponseModel, Seconds
from callbox.features.annotations.schemas import AnnotationOut
from callbox.features.maps import lasso
from callbox.features.maps.points import NO_VALUE, MapPoints, get_zone_edges_hz
from callbox.features.maps.training.service import TrainingStatus
from callbox.learning.maps.features import ZONES

ModelName = Literal["pretrained", "finetuned"]


MAX_EPOCHS = 1000


class TrainingIn(RequestModel):
    epochs: int = Field(default=100, ge=1, le=MAX_EPOCHS)


class RangeIn(RequestModel):
    low_hz: Hertz = 0
    high_hz: Hertz | None = Field(default=None, description="Default: half the project's commonest sample rate")


class DotIn(RequestModel):
    start_s: Seconds
    band: int | None = Field(default=None, ge=0, lt=ZONES)


class ProjectDotIn(DotIn):
    recording_id: Id


class LassoIn(RequestModel):
    dots: list[DotIn] = Field(min_length=1, max_length=lasso.MAX_SELECTED_POINTS)
    label: Name | None = Field(default=None, description="A name that the project lacks is added to it")
    label_id: Id | None = Field(default=None, description="In place of `label`")


class ProjectLassoIn(RequestModel):
    dots: list[ProjectDotIn] = Field(min_length=1, max_length=lasso.MAX_SELECTED_POINTS)
    label: Name | None = None
    label_id: Id | None = Field(default=None, description="In place of `label`")


class LossOut(ResponseModel):
    reconstruction: float
    divergence: float
    labels: float


class MapStatusOut(ResponseModel):
    pretrained_id: int | None = None
    finetuned_id: int | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    boxes: int = Field(default=0, description="How many the fine-tuned model learned from")
    loss: list[LossOut] = Field(default=[], description="Of each epoch of the last fine-tuning")
    job: JobOut | None = Field(description="The training under way; `state.loss` grows with each epoch")


class DotOut(ResponseModel):
    start_s: float
    end_s: float
    band: int | None = Field(description="Null for a dot that stands for the whole second")
    x: float
    y: float
    label: str | None = Field(description="What people have marked here")
    prediction: str | None = Field(description="What the model takes it for")
    score: float | None = Field(description="The model's probability that any event sounds here")


class MapOut(Page[DotOut]):
    model: ModelName = Field(description="`pretrained` also when the fine-tuned map was asked for and there is none")
    model_version_id: int
    band_edges_hz: list[float]


class MapRecordingOut(ResponseModel):
    id: int
    name: str
    duration_s: float
    sample_rate: int
    local_start: datetime | None


class ProjectMapOut(ResponseModel):
    """Columns with one entry a dot, which 100,000 dots fill a fifth as much as objects would."""

    recording_id: list[int]
    start_s: list[int]
    band: list[int] | None
    pretrained: list[float] = Field(description="x and y in turn")
    finetuned: list[float]
    label: list[int] = Field(description="An index into `labels`, or -1")
    prediction: list[int]
    labels: list[str]
    recordings: list[MapRecordingOut]
    updating: bool = Field(description="Recordings have come or gone, and a newer map is on its way")
    band_edges_hz: list[float]


class BoxedOut(ResponseModel):
    items: list[AnnotationOut]
    batch_id: int | None = Field(description="Undo this batch to take all the boxes back")
    skipped: int = Field(description="Sounds that had such a box already, or that reach into muted speech")


def build_status_response(status: TrainingStatus) -> MapStatusOut:
    job, versions = status.job and JobOut.model_validate(status.job), status.versions
    if versions is None:
        return MapStatusOut(job=job)
    return MapStatusOut(
        pretrained_id=versions.pretrained.id,
        finetuned_id=versions.latest.id if versions.is_finetuned else None,
        low_hz=versions.scale.low_hz,
        high_hz=versions.scale.high_hz,
        boxes=versions.latest.parameters.get("boxes", 0),
        loss=versions.latest.parameters.get("loss", []),
        job=job,
    )


def build_map_response(points: MapPoints, model: ModelName) -> MapOut:
    finetuned = model == "finetuned" and points.versions.is_finetuned
    rows, (recording,) = points.rows, points.recordings.values()
    names: dict[int, str | None] = {
        NO_VALUE: None,
        **{label.id: points.labels.get_name(label.id) for label in points.labels.all},
    }
    columns = (
        rows["second"],
        rows["band"],
        _round_values(rows[model]),
        points.label_ids,
        rows["prediction"],
        _round_values(rows["score"]),
    )
    items = [
        DotOut(
            start_s=second,
            end_s=min(second + 1, recording.duration_s or 0),
            band=None if band == NO_VALUE else band,
            x=x,
            y=y,
            label=names[label_id],
            prediction=names.get(prediction) if finetuned else None,
            score=score if finetuned else None,
        )
        for second, band, (x, y), label_id, prediction, score in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
    return MapOut(
        items=items,
        next=None if points.next_minute is None else str(points.next_minute),
        model="finetuned" if finetuned else "pretrained",
        model_version_id=(points.versions.latest if finetuned else points.versions.pretrained).id,
        band_edges_hz=list(get_zone_edges_hz(points.versions.scale)),
    )


def build_project_map_response(points: MapPoints, *, by_band: bool) -> ProjectMapOut:
    rows, current = points.rows, {label.id: index for index, label in enumerate(points.labels.current)}
    index_of = {
        NO_VALUE: NO_VALUE,
        **{label.id: current[points.labels.get_root(label.id).id] for label in points.labels.all},
    }
    return ProjectMapOut(
        recording_id=rows["recording_id"].tolist(),
        start_s=rows["second"].tolist(),
        band=rows["band"].tolist() if by_band else None,
        pretrained=_round_values(rows["pretrained"]).ravel().tolist(),
        finetuned=_round_values(rows["finetuned"]).ravel().tolist(),
        label=[index_of[label_id] for label_id in points.label_ids.tolist()],
        prediction=[index_of.get(label_id, NO_VALUE) for label_id in rows["prediction"].tolist()],
        updating=points.is_updating,
        labels=[label.name for label in points.labels.current],
        recordings=[MapRecordingOut.model_validate(recording) for recording in points.recordings.values()],
        band_edges_hz=list(get_zone_edges_hz(points.versions.scale)),
    )


def _round_values(values: np.ndarray) -> np.ndarray:
    return values.astype(float).round(3)
