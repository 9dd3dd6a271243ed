"""The trash page: delete, restore and purge."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.projects.access import get_project
from callbox.features.recordings.selection import Selection
from callbox.features.trash import service as trash_service
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()


@router.get("/projects/{project_id}/bin")
def show_trash(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="owner")
        binned = trash_service.list_trash(session, actor=actor, project_id=project_id)
    return render_template(request, "trash/trash.html", project=project, binned=binned)


@router.post("/projects/{project_id}/bin")
def trash_selection(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, form: Annotated[Selection, Form()]
) -> Response:
    with backend.write() as session:
        trash_service.trash_recordings(session, actor=actor, project_id=project_id, selection=form)
    return redirect_to(request, f"/projects/{project_id}/bin")


@router.delete("/projects/{project_id}")
def trash_project(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.write() as session:
        trash_service.trash_project(session, actor=actor, project_id=project_id)
    return redirect_to(request, "/")


@router.post("/bin/{binned_id}/restore")
def restore_item(request: Request, backend: BackendDependency, actor: CurrentUser, binned_id: Id) -> Response:
    with backend.write() as session:
        project = trash_service.restore_item(session, actor=actor, item_id=binned_id)
    return redirect_to(request, f"/projects/{project.id}")


@router.delete("/bin/{binned_id}")
def purge_item(request: Request, backend: BackendDependency, actor: CurrentUser, binned_id: Id) -> Response:
    project_id = trash_service.purge_item(backend, actor=actor, item_id=binned_id)
    return redirect_to(request, f"/projects/{project_id}/bin" if project_id else "/")
