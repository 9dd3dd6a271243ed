"""The export page."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.annotations.counts import has_annotations_or_reviews
from callbox.features.annotations.tables import Origin
from callbox.features.exchange.exports.routes import ExportQuery, export_project
from callbox.features.exchange.exports.selection import load_author_names, load_sorted_site_names
from callbox.features.exchange.recording_records import list_recording_choices
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox_web.pending import render_if_pending
from callbox_web.rendering import render_template

router = APIRouter(prefix="/projects/{project_id}/export")


@router.get("")
def show_export_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        return render_template(
            request,
            "exchange/export.html",
            project=get_project(session, actor=actor, project_id=project_id, role="viewer"),
            has_facts=has_annotations_or_reviews(session, project_id),
            labels=sorted(label.name for label in Labels(session, project_id).current),
            sites=list(load_sorted_site_names(session, project_id).values()),
            authors=list(load_author_names(session, project_id).values()),
            origins=get_args(Origin),
            recordings=list_recording_choices(session, project_id),
        )


@router.get("/download")
def download_export(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    query: Annotated[ExportQuery, Query()],
) -> Response:
    """Call the REST route from a page URL, so that errors are rendered as HTML."""
    response = export_project(backend, actor, project_id, query)
    return render_if_pending(request, response, "Screening the clips for speech", download=True)
