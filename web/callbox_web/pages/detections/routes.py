"""The results page: run a model over the project, and list its detections by label."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.errors import NotFoundError
from callbox.features.detections import routes as detection_routes
from callbox.features.detections import service as detection_service
from callbox.features.detections.imported.service import list_detected_species
from callbox.features.detections.omissions import list_omissions
from callbox.features.detections.results import get_results
from callbox.features.labels.service import add_labels
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import TRAIN
from callbox.jobs.queue import get_latest_job
from callbox_web.pending import render_if_pending
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

_MAX_LISTED_VERSIONS = 20
_MAX_LISTED_SPECIES = 30


@router.get("/projects/{project_id}/results")
def show_results_page(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, detector_id: Id | None = None
) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        # Read before the versions, so that one which arrives in between is not missed.
        training = get_latest_job(session, TRAIN, project_id=project_id)
        all_results = detection_service.list_detectors(session, actor=actor, project_id=project_id)
        results = next((item for item in all_results if detector_id in (None, item.detector.id)), None)
        if results is None and detector_id is not None:
            raise NotFoundError(f"This project has no detector {detector_id}.", code="detector-not-found")
        detector = results and detection_service.describe_detector(results)
        is_busy = bool(detector and detector.job and detector.job.status in ("queued", "running"))
        species = (
            list_detected_species(session, actor=actor, project_id=project_id)
            if results and results.is_imported
            else []
        )
        return render_template(
            request,
            "detections/results.html",
            project=project,
            role=project.role,
            versions=detection_service.list_model_versions(
                session, actor=actor, project_id=project_id, count=_MAX_LISTED_VERSIONS
            ),
            training=training,
            all_results=all_results,
            detector=detector,
            holds_birdnet=bool(results and results.detector.embedder == "birdnet"),
            is_busy=is_busy,
            summaries=detection_service.summarize_labels(results) if results and not is_busy else [],
            omissions=list_omissions(results, requires_threshold=False) if results and not is_busy else [],
            unlabelled=[item for item in species if item.label is None][:_MAX_LISTED_SPECIES],
        )


@router.post("/projects/{project_id}/results")
def run_model(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, model_id: Annotated[Id, Form()]
) -> Response:
    with backend.write() as session:
        results = detection_service.start_detection(session, actor=actor, project_id=project_id, model_id=model_id)
    return redirect_to(request, f"/projects/{project_id}/results?detector_id={results.detector.id}")


@router.post("/projects/{project_id}/results/train")
def train_model(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    detection_routes.train_model_version(backend, actor, project_id)
    return redirect_to(request, f"/projects/{project_id}/results")


@router.post("/detectors/{detector_id}/species")
def add_species_label(
    request: Request, backend: BackendDependency, actor: CurrentUser, detector_id: Id, name: Annotated[Name, Form()]
) -> Response:
    with backend.write() as session:
        project_id = get_results(session, actor=actor, detector_id=detector_id).project.id
        add_labels(session, actor=actor, project_id=project_id, names=[name])
    return redirect_to(request, f"/projects/{project_id}/results?detector_id={detector_id}")


@router.get("/detectors/{detector_id}/download")
def download_model(request: Request, backend: BackendDependency, actor: CurrentUser, detector_id: Id) -> Response:
    response = detection_routes.export_model(backend, actor, detector_id)
    return render_if_pending(request, response, "Exporting the model", download=True)
