"""The administrator's page of directory grants."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.recordings.archive import format_path, get_allowed_archive
from callbox.features.recordings.ingest.grants import service as grant_service
from callbox.features.recordings.schemas import ServerPath
from callbox_web.rendering import redirect_to, render_template

router = APIRouter(prefix="/directory-grants")


@router.get("")
def render_grants_page(request: Request, backend: BackendDependency, actor: CurrentUser) -> Response:
    with backend.read() as session:
        return render_template(
            request,
            "recordings/grants.html",
            grants=grant_service.list_grants(session, backend.settings, actor=actor),
            projects=grant_service.list_project_summaries(session, actor=actor),
            allowed_paths=[format_path(root) for root in get_allowed_archive(backend.settings).roots],
        )


@router.post("")
def create_grant(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Annotated[Id, Form()],
    path: Annotated[ServerPath, Form()],
) -> Response:
    with backend.write() as session:
        grant_service.create_grant(session, backend.settings, actor=actor, project_id=project_id, path=path)
    return redirect_to(request, router.prefix)


@router.delete("/{grant_id}")
def revoke_grant(request: Request, backend: BackendDependency, actor: CurrentUser, grant_id: Id) -> Response:
    with backend.write() as session:
        grant_service.revoke_grant(session, backend.settings, actor=actor, grant_id=grant_id)
    return redirect_to(request, router.prefix)
