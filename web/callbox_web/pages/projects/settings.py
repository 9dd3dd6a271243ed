"""A project's name and embedder."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name, Note
from callbox.features.embeddings.service import reembed_project
from callbox.features.projects import service as project_service
from callbox.features.projects.access import get_project
from callbox.learning.embedders.catalogue import EmbedderName
from callbox_web.pages.projects.overview import EMBEDDER_CONTEXT
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()


@router.get("/projects/{project_id}/settings")
def show_settings(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        return render_template(
            request, "projects/settings.html", project=project, role=project.role, **EMBEDDER_CONTEXT
        )


@router.post("/projects/{project_id}/settings/about")
def save_description(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    name: Annotated[Name, Form()],
    description: Annotated[Note, Form()] = "",
) -> Response:
    with backend.write() as session:
        project_service.update_project(session, actor=actor, project_id=project_id, name=name, description=description)
    return redirect_to(request, f"/projects/{project_id}")


@router.post("/projects/{project_id}/settings/embedder")
def save_embedder(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    embedder: Annotated[EmbedderName, Form()],
) -> Response:
    with backend.write() as session:
        reembed_project(session, actor=actor, project_id=project_id, embedder=embedder)
    return redirect_to(request, f"/projects/{project_id}")
