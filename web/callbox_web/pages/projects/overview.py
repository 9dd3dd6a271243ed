"""The list of projects, a new project, and a project's overview."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.features.embeddings.service import get_embedding_progress
from callbox.features.labels.list_parser import parse_label_list
from callbox.features.labels.service import ensure_labels
from callbox.features.projects import service as project_service
from callbox.features.projects.access import get_project
from callbox.features.projects.birdnet import service as birdnet_service
from callbox.features.speech.moderation import count_screening_states, find_screening_error
from callbox.features.trash.service import list_trash
from callbox.learning.embedders.birdnet.release import LICENCE_TERMS
from callbox.learning.embedders.catalogue import DESCRIPTIONS, TITLES, EmbedderName
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

EMBEDDER_CONTEXT: dict[str, Any] = {
    "embedder_titles": TITLES,
    "embedder_descriptions": DESCRIPTIONS,
    "birdnet_terms": LICENCE_TERMS,
}


@router.get("/")
def show_projects(request: Request, backend: BackendDependency, actor: CurrentUser) -> Response:
    with backend.read() as session:
        active = project_service.list_projects(session, actor=actor)
        trashed = list_trash(session, actor=actor, project_id=None)
        if not active and not trashed:
            return redirect_to(request, "/projects/new")
        progress = [get_embedding_progress(session, actor=actor, project_id=project.id) for project in active]
        return render_template(
            request, "projects/list.html", projects=zip(active, progress, strict=True), binned=trashed
        )


@router.get("/projects/new")
def show_project_form(request: Request) -> Response:
    return render_template(request, "projects/new.html", **EMBEDDER_CONTEXT)


@router.post("/projects/new")
def create_project(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    name: Annotated[Name, Form()],
    labels: Annotated[str, Form()] = "",
    embedder: Annotated[EmbedderName, Form()] = "birdnet",
) -> Response:
    with backend.write() as session:
        names = parse_label_list(labels)
        project = project_service.create_project(session, actor=actor, name=name, embedder=embedder)
        ensure_labels(session, project, names)
    return redirect_to(request, f"/projects/{project.id}")


@router.post("/birdnet")
def start_birdnet(request: Request, backend: BackendDependency) -> Response:
    with backend.write() as session:
        job = birdnet_service.ensure_install_job(session)
    return render_template(request, "projects/birdnet.html", birdnet=job)


@router.get("/birdnet")
def show_birdnet_status(request: Request, backend: BackendDependency) -> Response:
    with backend.read() as session:
        return render_template(request, "projects/birdnet.html", birdnet=birdnet_service.get_install_job(session))


@router.get("/species")
def show_species_matches(request: Request, backend: BackendDependency, q: Name = "") -> Response:
    with backend.read() as session:
        return render_template(
            request, "projects/species.html", typed=q.strip(), species=birdnet_service.find_species(session, text=q)
        )


@router.get("/projects/{project_id}")
def show_overview(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        context = _build_status_context(session, actor, project_id)
        project = context["project"]
        # Counting reads every recording, so it is done only after an error.
        counts = count_screening_states(session, project) if find_screening_error(session, project) else None
        return render_template(request, "projects/overview.html", counts=counts, **context)


@router.get("/projects/{project_id}/status")
def show_status(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        return render_template(request, "projects/status.html", **_build_status_context(session, actor, project_id))


def _build_status_context(session: Session, actor: Actor, project_id: int) -> dict[str, Any]:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    return {
        "project": project,
        "role": project.role,
        "progress": get_embedding_progress(session, actor=actor, project_id=project_id),
        "birdnet": birdnet_service.get_install_job(session) if project.embedder == "birdnet" else None,
    }
