"""Answer a sample of a label's detections, and save a threshold."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name, RequestModel
from callbox.features.detections.clips import CLIPS_PER_PAGE
from callbox.features.detections.results import get_results
from callbox.features.validation.responses import describe_validation
from callbox.features.validation.routes import draw_sample, save_threshold
from callbox.features.validation.schemas import SampleIn, ThresholdIn
from callbox.storage.backend import Backend
from callbox_web import charts
from callbox_web.pinned_label import PinnedLabel
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()


class ValidationQuery(RequestModel, PinnedLabel):
    label: Name
    percent: Annotated[float, Query(ge=5, le=99.9)] = 90
    continued: bool = False


class DrawForm(ValidationQuery):
    afresh: bool = False


@router.get("/detectors/{detector_id}/validate")
def show_validation_page(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    detector_id: Id,
    query: Annotated[ValidationQuery, Query()],
) -> Response:
    return render_template(
        request, "validation/validation.html", **_build_validation_context(backend, actor, detector_id, query)
    )


@router.get("/detectors/{detector_id}/evidence")
def show_validation_evidence(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    detector_id: Id,
    query: Annotated[ValidationQuery, Query()],
) -> Response:
    return render_template(
        request, "validation/evidence.html", **_build_validation_context(backend, actor, detector_id, query)
    )


@router.post("/detectors/{detector_id}/validate")
def draw_clips(
    request: Request, backend: BackendDependency, actor: CurrentUser, detector_id: Id, form: Annotated[DrawForm, Form()]
) -> Response:
    _resolve_label(backend, actor, detector_id, form)
    sample = SampleIn(label=form.label, precision=form.percent / 100, afresh=form.afresh, count=4 * CLIPS_PER_PAGE)
    draw_sample(backend, actor, detector_id, sample)
    return redirect_to(request, _build_validation_url(detector_id, form))


@router.post("/detectors/{detector_id}/evidence")
def submit_threshold(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    detector_id: Id,
    form: Annotated[ValidationQuery, Form()],
) -> Response:
    _resolve_label(backend, actor, detector_id, form)
    save_threshold(backend, actor, detector_id, ThresholdIn(label=form.label, precision=form.percent / 100))
    return show_validation_evidence(request, backend, actor, detector_id, form)


def _resolve_label(backend: Backend, actor: CurrentUser, detector_id: int, query: ValidationQuery) -> None:
    with backend.read() as session:
        query.resolve_label(get_results(session, actor=actor, detector_id=detector_id).labels)


def _build_validation_url(detector_id: int, query: ValidationQuery) -> str:
    parameters = {"label": query.label, "label_id": query.label_id, "percent": f"{query.percent:g}"}
    return f"/detectors/{detector_id}/validate?{urlencode(parameters)}"


def _build_validation_context(
    backend: Backend, actor: CurrentUser, detector_id: int, query: ValidationQuery
) -> dict[str, Any]:
    with backend.read() as session:
        results = get_results(session, actor=actor, detector_id=detector_id)
        query.resolve_label(results.labels)
        label = results.get_label(query.label)
        if "percent" not in query.model_fields_set and (saved := results.thresholds.get(label.id)):
            query.percent = round(100 * saved.wanted, 6)
        validation = describe_validation(results, label, target_precision=query.percent / 100, count=CLIPS_PER_PAGE)
    return {
        "project": results.project,
        "detector_id": detector_id,
        "detector_name": results.name,
        "validation": validation,
        "label_id": label.id,
        # The draw cycles through the strata, so its order would reveal the scores.
        "clips": sorted(validation.waiting, key=lambda clip: (clip.recording_id, clip.start_s)),
        "query": query,
        "plots": charts.build_validation_plots(validation),
        "can_answer": results.project.has_role("annotator"),
        "can_decide": results.project.has_role("reviewer"),
    }
