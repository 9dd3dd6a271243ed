from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pending import PENDING_RESPONSES, respond_when_ready
from callbox.api.schemas import Id, JobOut
from callbox.features.maps import lasso, points, schemas
from callbox.features.maps.schemas import (
    BoxedOut,
    LassoIn,
    MapOut,
    MapStatusOut,
    ModelName,
    ProjectLassoIn,
    ProjectMapOut,
    RangeIn,
    TrainingIn,
)
from callbox.features.maps.training import service as training_service
from callbox.features.recordings.service import get_recording

router = APIRouter(tags=["Maps"])

Per = Annotated[Literal["second", "band"], Query(description="A dot per second, or per second and frequency band")]


@router.get("/projects/{project_id}/maps", operation_id="get_map_status")
def get_map_status(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> MapStatusOut:
    """Give the map's present model versions, and the training that is under way."""
    with backend.read() as session:
        return schemas.build_status_response(
            training_service.get_training_status(session, actor=actor, project_id=project_id)
        )


@router.post("/projects/{project_id}/maps/train", operation_id="train_map", status_code=202)
def train_map(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: TrainingIn | None = None) -> JobOut:
    """Fine-tune the map and its proposals on all annotations, going on from the present model."""
    with backend.write() as session:
        epochs = (body or TrainingIn()).epochs
        return JobOut.model_validate(
            training_service.schedule_fine_tuning(session, actor=actor, project_id=project_id, epochs=epochs)
        )


@router.post("/projects/{project_id}/maps/pretrain", operation_id="pretrain_map", status_code=202)
def pretrain_map(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: RangeIn | None = None) -> JobOut:
    """Start the map anew for a range of frequencies. The first map needs no request."""
    with backend.write() as session:
        job = training_service.schedule_pretraining(
            session, actor=actor, project_id=project_id, **(body or RangeIn()).model_dump()
        )
        return JobOut.model_validate(job)


@router.post("/projects/{project_id}/maps/cancel", operation_id="cancel_map_training")
def cancel_map_training(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> MapStatusOut:
    """Stop fine-tuning, and keep the map as it was."""
    with backend.write() as session:
        training_service.cancel_training(session, actor=actor, project_id=project_id)
    return get_map_status(backend, actor, project_id)


@router.post("/projects/{project_id}/maps/reset", operation_id="reset_map")
def reset_map(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> MapStatusOut:
    """Go back to the pre-trained model. No annotation changes."""
    with backend.write() as session:
        training_service.reset_to_pretrained(session, actor=actor, project_id=project_id)
    return get_map_status(backend, actor, project_id)


@router.get(
    "/recordings/{recording_id}/map", operation_id="get_map", response_model=MapOut, responses=PENDING_RESPONSES
)
def get_map(
    backend: BackendDependency,
    actor: CurrentUser,
    recording_id: Id,
    model: ModelName = "finetuned",
    per: Per = "second",
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,9}$", description="The first minute")] = "0",
) -> MapOut | Response:
    """Give a recording's dots, half an hour to a page."""

    def build_response() -> MapOut:
        first_minute, by_band = int(cursor), per == "band"
        map_points = points.load_recording_points(
            backend, actor=actor, recording_id=recording_id, first_minute=first_minute, by_band=by_band
        )
        return schemas.build_map_response(map_points, model)

    return respond_when_ready(backend, build_response)


@router.get(
    "/projects/{project_id}/map",
    operation_id="get_project_map",
    response_model=ProjectMapOut,
    responses=PENDING_RESPONSES,
)
def get_project_map(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, per: Per = "second"
) -> ProjectMapOut | Response:
    """Give both maps of a whole project, or of an even sample of its minutes that has 100,000 dots."""

    def build_response() -> ProjectMapOut:
        map_points = points.load_project_points(backend, actor=actor, project_id=project_id, by_band=per == "band")
        return schemas.build_project_map_response(map_points, by_band=per == "band")

    return respond_when_ready(backend, build_response)


@router.post("/recordings/{recording_id}/map/boxes", operation_id="box_dots", status_code=201)
def annotate_recording_points(
    backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: LassoIn
) -> BoxedOut:
    """Turn dots into annotations: adjacent ones are merged, and each box is tightened to its sound."""
    with backend.read() as session:
        _, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
    selection = [lasso.SelectedPoint(recording_id, int(point.start_s), point.band) for point in body.dots]
    return _annotate_selection(backend, actor, project.id, selection, body)


@router.post("/projects/{project_id}/map/boxes", operation_id="box_project_dots", status_code=201)
def annotate_project_points(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: ProjectLassoIn
) -> BoxedOut:
    """Turn dots of any of a project's recordings into annotations, in one batch."""
    selection = [lasso.SelectedPoint(point.recording_id, int(point.start_s), point.band) for point in body.dots]
    return _annotate_selection(backend, actor, project_id, selection, body)


def _annotate_selection(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: int,
    selection: list[lasso.SelectedPoint],
    body: LassoIn | ProjectLassoIn,
) -> BoxedOut:
    result = lasso.annotate_points(
        backend, actor=actor, project_id=project_id, points=selection, label=body.label, label_id=body.label_id
    )
    return BoxedOut(items=result.annotations, batch_id=result.batch_id, skipped=result.skipped)
