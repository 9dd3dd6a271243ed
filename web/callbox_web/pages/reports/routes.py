"""Activity plots, occupancy tables, the clips of their cells, and the downloadable report."""

from collections.abc import Hashable
from functools import lru_cache
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any
from urllib.parse import quote_plus, urlencode

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.downloads import build_download_response
from callbox.api.schemas import Id, Name
from callbox.errors import InvalidError, TooLargeError
from callbox.features.annotations.history.changes import get_last_batch_id
from callbox.features.detections import service as detection_service
from callbox.features.detections.clips import CLIPS_PER_PAGE
from callbox.features.detections.training_summary import summarize_training
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.reports import routes as report_routes
from callbox.features.reports.activity import compute_activity
from callbox.features.reports.occupancy import compute_occupancy
from callbox.features.reports.schemas import Basis, CellQuery, OccupancyQuery, ReportQuery
from callbox.features.reports.survey import BASIS_TITLES, Survey, load_site_names
from callbox.learning.detection import merging
from callbox.learning.embedders.catalogue import TITLES
from callbox.storage.schema import get_utc_now
from callbox_web import charts
from callbox_web.forms import FormModel
from callbox_web.pending import COUNTING_TITLE, render_aggregate_page, render_if_pending
from callbox_web.pinned_label import PinnedLabel
from callbox_web.rendering import render_template, templates

router = APIRouter()
templates.filters.update(amount=charts.format_amount, hours=charts.format_hours, site_cells=charts.iter_site_cells)


class ReportForm(FormModel, OccupancyQuery):
    basis: Basis = "machine"
    label: Name = ""


class OccupancyForm(ReportForm):
    # On the basis `machine`, one wrong detection is a false 1.
    basis: Basis = "checked"


class CellForm(FormModel, CellQuery, PinnedLabel):
    continued: bool = False


@router.get("/projects/{project_id}/activity")
def show_activity_page(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[ReportForm, Query()],
) -> Response:
    def render_page(session: Session) -> Response:
        context = _build_form_context(session, actor, project_id, form)
        try:
            survey = Survey(session, actor=actor, project_id=project_id, query=_build_all_labels_query(form))
            survey.check_effort()
            counts = compute_activity(survey, plotted_name=form.label)
        except InvalidError as error:
            return render_template(request, "reports/activity.html", error_message=str(error), **context)
        candidates = [item for item in counts.labels if form.label in ("", item.label)]
        plotted = max(candidates, key=lambda item: item.total, default=None)
        form.label = plotted.label if plotted else form.label
        plots = plotted and charts.build_activity_plots(counts, plotted)
        return render_template(
            request, "reports/activity.html", error_message=None, counts=counts, plotted=plotted, plots=plots, **context
        )

    return render_aggregate_page(request, backend, render_page)


@router.get("/projects/{project_id}/occupancy")
def show_occupancy_page(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[OccupancyForm, Query()],
) -> Response:
    def render_page(session: Session) -> Response:
        table, error_message, lacks_alias_scores = None, None, False
        context = _build_form_context(session, actor, project_id, form)
        form.label = form.label or next(iter(context["label_names"]), "")
        try:
            survey = Survey(session, actor=actor, project_id=project_id, query=form, day_starts_at=form.day_starts_at)
            table = compute_occupancy(survey, form) if form.label else None
            if table and form.basis != "confirmed" and (results := survey.results):
                lacks_alias_scores = not results.can_rule_out(results.labels.require_by_name(table.label))
        except (InvalidError, TooLargeError) as error:
            error_message = str(error)
        context |= {"table": table, "error_message": error_message, "lacks_alias_scores": lacks_alias_scores}
        return render_template(request, "reports/occupancy.html", **context)

    return render_aggregate_page(request, backend, render_page)


@router.get("/projects/{project_id}/report-labels")
def list_report_labels(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[ReportForm, Query()],
) -> Response:
    """Render the label field for the detector and basis that have just been chosen."""
    with backend.read() as session:
        context = _build_form_context(session, actor, project_id, form)
    if form.label not in context["label_names"]:
        form.label = ""
    return render_template(request, "reports/label_field.html", **context)


@router.get("/projects/{project_id}/clips")
def show_cell_page(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, cell: Annotated[CellForm, Query()]
) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        cell.resolve_label(Labels(session, project_id))
        seen_batch_id = get_last_batch_id(session, project_id)
    clips = report_routes.list_counted_clips(
        backend, actor, project_id, cell.model_copy(update={"limit": CLIPS_PER_PAGE})
    )
    if isinstance(clips, Response):
        return render_if_pending(request, clips, COUNTING_TITLE)
    next_parameters = cell.model_dump(mode="json", exclude_defaults=True) | {"cursor": clips.next, "continued": True}
    with backend.read() as session:
        return render_template(
            request,
            "reports/cell.html",
            project=project,
            cell=cell,
            seen_batch_id=seen_batch_id,
            clip_page=clips,
            next_query=clips.next and urlencode(next_parameters),
            site=load_site_names(session, project_id).get(cell.site_id or 0),
            can_answer=project.has_role("annotator"),
        )


@router.get("/projects/{project_id}/report")
def download_report(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[ReportForm, Query()],
) -> Response:
    def render_report(session: Session) -> Response:
        context = _build_form_context(session, actor, project_id, form)
        survey = Survey(session, actor=actor, project_id=project_id, query=_build_all_labels_query(form))
        survey.check_effort()
        counts, results = compute_activity(survey), survey.results
        training = []
        if results and results.version and results.detector.label_ids:
            training = summarize_training(backend.blobs, results.version, results.labels, results.detector.label_ids)
        static = files("callbox_web") / "static"
        page = render_template(
            request,
            "reports/report.html",
            counts=counts,
            plots=[charts.build_activity_plots(counts, item) for item in counts.labels],
            results=results,
            summaries=detection_service.summarize_labels(results) if results else [],
            model=results and results.version,
            training=training,
            has_muted_time=survey.has_muted_time,
            embedder=results and TITLES[results.detector.embedder],
            merging=merging,
            styles="\n".join(
                (static / name).read_text("utf-8")
                for name in ("css/base.css", "css/parts.css", "detections/charts.css")
            ),
            made_at=get_utc_now(),
            version=version("callbox"),
            **context,
        )
        return build_download_response(f"{survey.project.name} report", ".html", "text/html", [bytes(page.body)])

    return render_aggregate_page(request, backend, render_report, download=True)


@lru_cache(maxsize=1024, typed=True)
def _quote_parameter(value: Hashable) -> str:
    """URL-encode `value`. Cached, because a page has hundreds of URLs with the same few values."""
    return quote_plus(str(value))


def _build_all_labels_query(form: ReportForm) -> ReportQuery:
    return ReportQuery(**form.model_dump(include=set(ReportQuery.model_fields) - {"label"}))


def _build_form_context(session: Session, actor: Actor, project_id: int, form: ReportForm) -> dict[str, Any]:
    """Set the defaults of `form`, preferring a detector with a threshold, and return its template context."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    all_results = detection_service.list_detectors(session, actor=actor, project_id=project_id)
    if form.detector_id is None and all_results:
        form.detector_id = next(
            (candidate for candidate in all_results if candidate.thresholds), all_results[0]
        ).detector.id
    if not all_results:
        form.basis = "confirmed"
    results = next((candidate for candidate in all_results if candidate.detector.id == form.detector_id), None)
    project_labels = Labels(session, project_id)
    if requested := project_labels.find(form.label):
        form.label = requested.name
    labels, unvalidated_names = project_labels.current, set()
    if results and form.basis != "confirmed":
        labels = sorted(results.known_labels, key=lambda label: label.id not in results.thresholds)
        unvalidated_names = {label.name for label in labels if label.id not in results.thresholds}

    def build_query_string(**changes: Any) -> str:
        values = {name: getattr(form, name) for name in ReportQuery.model_fields} | changes
        return "&".join(
            f"{name}={_quote_parameter(value)}" for name, value in values.items() if value not in (None, "")
        )

    return {
        "project": project,
        "form": form,
        "all_results": all_results,
        "results_name": results and results.name,
        "label_names": [label.name for label in labels],
        "unvalidated_names": unvalidated_names,
        "sites": load_site_names(session, project_id),
        "bases": BASIS_TITLES,
        "build_query": build_query_string,
        "build_date_filter": charts.build_date_filter,
    }
