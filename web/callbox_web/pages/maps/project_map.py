"""The project-wide map. A recording's own maps are a panel of its page."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.projects.access import get_project
from callbox.features.recordings.tables import Recording
from callbox_web.rendering import render_template

router = APIRouter()


@router.get("/projects/{project_id}/map")
def show_map_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        playable = select(Recording.id).where(Recording.project_id == project_id, Recording.duration_s.is_not(None))
        return render_template(
            request,
            "maps/project.html",
            project=project,
            has_sound=session.scalar(select(playable.exists())),
            can_edit=project.has_role("annotator"),
            can_set_range=project.has_role("reviewer"),
        )
