"""Instructions, and each label's note and examples."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name, Note
from callbox.features.projects.access import get_project
from callbox.features.projects.service import update_project
from callbox.features.teams.guide import service as guide_service
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

NoteField = Annotated[Note, Form()]


@router.get("/projects/{project_id}/guide")
@router.get("/projects/{project_id}/guide/panel")
def show_guide(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        template = "teams/guide_panel.html" if request.url.path.endswith("/panel") else "teams/guide.html"
        project_guide = guide_service.load_guide(session, actor=actor, project_id=project_id)
        return render_template(request, template, project=project, guide=project_guide)


@router.post("/projects/{project_id}/guide")
def save_instructions(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, instructions: NoteField = ""
) -> Response:
    with backend.write() as session:
        update_project(session, actor=actor, project_id=project_id, instructions=instructions)
    return render_template(request, "teams/saved.html")


@router.post("/labels/{label_id}/note")
def save_note(
    request: Request, backend: BackendDependency, actor: CurrentUser, label_id: Id, text: NoteField = ""
) -> Response:
    with backend.write() as session:
        guide_service.write_note(session, actor=actor, label_id=label_id, text=text)
    return render_template(request, "teams/saved.html")


@router.post("/annotations/{annotation_id}/pin")
def pin_example(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    annotation_id: Id,
    caption: Annotated[Name, Form()] = "",
) -> Response:
    with backend.write() as session:
        example = guide_service.pin_example(session, actor=actor, annotation_id=annotation_id, caption=caption)
    return render_template(request, "teams/pinned.html", project_id=example.project_id)


@router.delete("/pins/{pin_id}")
def unpin_example(request: Request, backend: BackendDependency, actor: CurrentUser, pin_id: Id) -> Response:
    with backend.write() as session:
        example = guide_service.unpin_example(session, actor=actor, example_id=pin_id)
    return redirect_to(request, f"/projects/{example.project_id}/guide")
