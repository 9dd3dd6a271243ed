from typing import Annotated

from fastapi import APIRouter, Query, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.downloads import BINARY_RESPONSES, build_download_response
from callbox.api.pagination import Page
from callbox.api.pending import PENDING_RESPONSES, respond_when_ready
from callbox.api.schemas import Id, JobOut
from callbox.features.detections import service
from callbox.features.detections.model_export import get_exported_model
from callbox.features.detections.results import get_results
from callbox.features.detections.schemas import (
    DetectorIn,
    DetectorOut,
    LabelSummary,
    ModelVersionOut,
    RecordingDetections,
)

router = APIRouter(tags=["Detections"])


@router.get("/projects/{project_id}/models", operation_id="list_model_versions")
def list_model_versions(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, count: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> Page[ModelVersionOut]:
    """List the classifier's newest versions."""
    with backend.read() as session:
        return Page(items=service.list_model_versions(session, actor=actor, project_id=project_id, count=count))


@router.post("/projects/{project_id}/models", operation_id="train_model_version", status_code=202)
def train_model_version(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> JobOut:
    """Train the classifier now, on all that has been labelled."""
    with backend.write() as session:
        return JobOut.model_validate(service.schedule_training(session, actor=actor, project_id=project_id))


@router.post("/projects/{project_id}/detectors", operation_id="run_detector", status_code=202)
def run_detector(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: DetectorIn | None = None
) -> DetectorOut:
    """Run a model version in the background, over every ready recording that it has not been through."""
    with backend.write() as session:
        model_id = body.model_id if body else None
        results = service.start_detection(session, actor=actor, project_id=project_id, model_id=model_id)
        return service.describe_detector(results)


@router.get("/projects/{project_id}/detectors", operation_id="list_detectors")
def list_detectors(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[DetectorOut]:
    """List the model versions that have been run, and the imported results."""
    with backend.read() as session:
        all_results = service.list_detectors(session, actor=actor, project_id=project_id)
        return Page(items=[service.describe_detector(results) for results in all_results])


@router.get("/detectors/{detector_id}/labels", operation_id="list_detected_labels")
def list_detected_labels(backend: BackendDependency, actor: CurrentUser, detector_id: Id) -> Page[LabelSummary]:
    """Count each label's detections, and give its threshold."""
    with backend.read() as session:
        return Page(items=service.summarize_labels(get_results(session, actor=actor, detector_id=detector_id)))


@router.get("/recordings/{recording_id}/detections", operation_id="list_recording_detections")
def list_recording_detections(
    backend: BackendDependency, actor: CurrentUser, recording_id: Id, detector_id: Id | None = None
) -> RecordingDetections:
    """Give one recording's detections: from each label's threshold or, without one, from a score of 0.5."""
    with backend.read() as session:
        return service.get_recording_detections(
            session, actor=actor, recording_id=recording_id, detector_id=detector_id
        )


@router.get(
    "/detectors/{detector_id}/model",
    operation_id="export_model",
    response_class=Response,
    responses=BINARY_RESPONSES | PENDING_RESPONSES,
)
def export_model(backend: BackendDependency, actor: CurrentUser, detector_id: Id) -> Response:
    """Download one ONNX file from audio to scores, with its labels and thresholds."""

    def build_response() -> Response:
        name, chunks = get_exported_model(backend, actor=actor, detector_id=detector_id)
        return build_download_response(name, ".onnx", "application/octet-stream", chunks)

    return respond_when_ready(backend, build_response)
