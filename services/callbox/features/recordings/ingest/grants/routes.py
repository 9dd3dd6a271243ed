from fastapi import APIRouter
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id, RequestModel, ResponseModel
from callbox.features.recordings.ingest.grants import service
from callbox.features.recordings.schemas import ServerPath
from callbox.features.recordings.tables import GrantSource

router = APIRouter(tags=["Folders"])


class DirectoryGrantIn(RequestModel):
    project_id: Id
    path: ServerPath


class GrantProjectOut(ResponseModel):
    id: int
    name: str
    owners: list[str]
    is_deleted: bool


class DirectoryGrantOut(ResponseModel):
    id: int
    path: str
    project: GrantProjectOut
    source: GrantSource = Field(description="`upgrade` if the directory was registered before grants were required")
    granted_by: str | None
    is_active: bool = Field(description="False while the directory is outside CALLBOX_ALLOWED_FOLDERS")
    recording_count: int


@router.get("/directory-grants", operation_id="list_directory_grants")
def list_directory_grants(backend: BackendDependency, actor: CurrentUser) -> Page[DirectoryGrantOut]:
    """List which project can read which directory on the server. For administrators."""
    with backend.read() as session:
        summaries = service.list_grants(session, backend.settings, actor=actor)
        return Page(items=[DirectoryGrantOut.model_validate(summary) for summary in summaries])


@router.post("/directory-grants", operation_id="create_directory_grant", status_code=201)
def create_directory_grant(backend: BackendDependency, actor: CurrentUser, body: DirectoryGrantIn) -> DirectoryGrantOut:
    """Let a project's owners browse and register a directory within CALLBOX_ALLOWED_FOLDERS. For administrators."""
    with backend.write() as session:
        summary = service.create_grant(session, backend.settings, actor=actor, **body.model_dump())
        return DirectoryGrantOut.model_validate(summary)


@router.delete("/directory-grants/{grant_id}", operation_id="revoke_directory_grant", status_code=204)
def revoke_directory_grant(backend: BackendDependency, actor: CurrentUser, grant_id: Id) -> None:
    """Revoke a grant. Its recordings become missing and keep their annotations. For administrators."""
    with backend.write() as session:
        service.revoke_grant(session, backend.settings, actor=actor, grant_id=grant_id)
