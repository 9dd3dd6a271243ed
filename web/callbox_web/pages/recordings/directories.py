"""The page of directories on the server that a project reads in place."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.projects.access import check_in_project
from callbox.features.recordings.ingest.directories import service as directory_service
from callbox.features.recordings.schemas import ServerPath
from callbox.features.recordings.tables import Folder
from callbox_web.pages.recordings.files import build_section_context
from callbox_web.rendering import render_template

router = APIRouter(prefix="/projects/{project_id}/recordings/folders")


@router.get("")
def render_directories_page(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, path: ServerPath | None = None
) -> Response:
    with backend.read() as session:
        context = build_section_context(session, actor, project_id, "/folders")
        listing = None
        if context["role"] == "owner":
            listing = directory_service.browse_directories(
                session, backend.settings, actor=actor, project_id=project_id, path=path
            )
        registered = directory_service.list_directories(session, actor=actor, project_id=project_id)
        return render_template(
            request, "recordings/directories.html", directories=registered, listing=listing, message="", **context
        )


@router.post("")
def add_directory(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    path: Annotated[ServerPath, Form()],
) -> Response:
    with backend.write() as session:
        directory_service.register_directory(session, backend.settings, actor=actor, project_id=project_id, path=path)
    return render_directories_page(request, backend, actor, project_id)


@router.post("/{folder_id}/scan")
def scan_directory(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, folder_id: Id
) -> Response:
    with backend.write() as session:
        check_in_project(session, Folder, folder_id, project_id=project_id)
        directory_service.rescan_directory(session, actor=actor, folder_id=folder_id)
    return render_directories_page(request, backend, actor, project_id)


@router.post("/{folder_id}/remove")
def remove_directory(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, folder_id: Id
) -> Response:
    with backend.write() as session:
        check_in_project(session, Folder, folder_id, project_id=project_id)
        directory_service.remove_directory(session, actor=actor, folder_id=folder_id)
    return render_directories_page(request, backend, actor, project_id)
