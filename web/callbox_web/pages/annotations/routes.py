"""The annotation workspace and its list of recordings."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pending import read_when_ready
from callbox.api.schemas import Id, Name
from callbox.errors import ConflictError
from callbox.features.annotations import recording_list
from callbox.features.embeddings.service import get_embedding_progress
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.recordings.service import get_recording
from callbox.features.recordings.tables import Recording, Site
from callbox.features.teams.assignments.service import select_assigned_recording_ids
from callbox_web.forms import FormModel
from callbox_web.pending import render_aggregate_page
from callbox_web.rendering import is_htmx, redirect_to, render_template
from callbox_web.workspace import serialize_recording, serialize_workspace

router = APIRouter()


class RecordingListQuery(FormModel):
    search: Name = ""
    site_id: Id | None = None
    first_day: date | None = None
    last_day: date | None = None
    label_id: Id | None = None
    reviewed: Literal["yes", "no"] | None = None
    assigned: Literal["yes"] | None = None
    page: Id | None = None


RecordingListParams = Annotated[RecordingListQuery, Query()]


@router.get("/projects/{project_id}/annotate")
def open_workspace(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        if recording_id := recording_list.find_recording_to_open(session, actor=actor, project_id=project_id):
            return redirect_to(request, f"/recordings/{recording_id}")
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        is_processing = get_embedding_progress(session, actor=actor, project_id=project_id).processing > 0
        return _render_pending(request, project=project, recording=None, is_processing=is_processing)


@router.get("/recordings/{recording_id}")
def show_recording(
    request: Request, backend: BackendDependency, actor: CurrentUser, recording_id: Id, query: RecordingListParams
) -> Response:
    def render_page(session: Session) -> Response:
        recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
        if recording.frames is None:
            return _render_pending(
                request, project=project, recording=recording, is_processing=recording.status != "failed"
            )
        if is_htmx(request):
            return Response(headers={"HX-Refresh": "true"})
        labels = Labels(session, project.id)
        data = serialize_workspace(project, labels, actor) | {
            "recording": serialize_recording(recording, project),
            "can_edit": project.has_role("annotator"),
        }
        return render_template(
            request,
            "annotations/recording.html",
            project=project,
            page=data,
            labels=sorted(labels.current, key=lambda label: label.key),
            sites=session.scalars(select(Site).where(Site.project_id == project.id).order_by(Site.name)).all(),
            **_build_list_context(session, actor, recording, query),
        )

    return render_aggregate_page(request, backend, render_page)


@router.get("/recordings/{recording_id}/list")
def show_recording_list(
    request: Request, backend: BackendDependency, actor: CurrentUser, recording_id: Id, query: RecordingListParams
) -> Response:
    def render_page(session: Session) -> Response:
        recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
        context = _build_list_context(session, actor, recording, query)
        return render_template(request, "annotations/recording_list.html", project=project, **context)

    response = read_when_ready(backend, render_page)
    if response.status_code == 202:
        raise ConflictError(
            "The project is still being counted. Try this filter again in a moment.", code="aggregate-pending"
        )
    return response


def _render_pending(request: Request, *, is_processing: bool, **context: Any) -> Response:
    """Render the placeholder page, which polls every second and reloads when processing has ended."""
    if is_htmx(request):
        return Response(status_code=204, headers={} if is_processing else {"HX-Refresh": "true"})
    return render_template(request, "annotations/pending.html", is_processing=is_processing, **context)


def _build_list_context(
    session: Session, actor: Actor, recording: Recording, query: RecordingListQuery
) -> dict[str, Any]:
    assigned_ids = select_assigned_recording_ids(actor.id) if query.assigned else None
    filters = recording_list.RecordingListFilters(
        **query.model_dump(exclude={"page", "assigned"}), recording_ids=assigned_ids
    )
    return {
        "recording": recording,
        "filters": filters,
        "query": {name: value for name, value in query.model_dump(exclude={"page"}).items() if value},
        "listing": recording_list.list_recording_page(
            session, actor=actor, current=recording, filters=filters, page=query.page
        ),
        "page_size": recording_list.PAGE_SIZE,
    }
