"""The polled progress cards of a project's overview."""

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pending import read_when_ready
from callbox.api.schemas import Id
from callbox.features.projects.access import get_project
from callbox.features.teams.assignments.progress import ProgressReport
from callbox_web.rendering import render_template

router = APIRouter()


@router.get("/projects/{project_id}/progress")
def show_progress(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, revision: Id | None = None
) -> Response:
    def render_cards(session: Session) -> Response:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        if project.revision == revision:
            return Response(status_code=204)
        progress = ProgressReport(session, actor=actor, project_id=project_id)
        return render_template(
            request,
            "projects/progress.html",
            project=project,
            counts=progress.get_label_counts(),
            team=progress.get_team_progress(),
        )

    response = read_when_ready(backend, render_cards)
    return (
        render_template(request, "teams/progress_pending.html", status=202) if response.status_code == 202 else response
    )
