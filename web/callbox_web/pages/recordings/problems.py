"""The page of failed, missing, repaired and duplicate files."""

from fastapi import APIRouter, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.embeddings import settings as embedding_settings
from callbox.features.projects.access import check_in_project
from callbox.features.recordings import file_listing
from callbox.features.recordings import service as recording_service
from callbox.features.recordings.tables import Recording
from callbox_web.pages.recordings.files import build_section_context
from callbox_web.rendering import render_template

router = APIRouter(prefix="/projects/{project_id}/recordings/problems")


@router.get("")
def render_problems_page(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        problems = file_listing.find_problems(session, actor=actor, project_id=project_id)
        context = build_section_context(session, actor, project_id, "/problems")
        return render_template(request, "recordings/problems.html", problems=problems, message="", **context)


@router.post("/retry")
def retry_failed(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.write() as session:
        embedding_settings.update_embedding_settings(session, actor=actor, project_id=project_id)
    return render_problems_page(request, backend, actor, project_id)


@router.post("/{recording_id}/remove")
def remove_failed(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, recording_id: Id
) -> Response:
    with backend.write() as session:
        check_in_project(session, Recording, recording_id, project_id=project_id)
        recording_service.remove_unreadable(session, actor=actor, recording_id=recording_id)
    return render_problems_page(request, backend, actor, project_id)
