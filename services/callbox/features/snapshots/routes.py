from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.downloads import BINARY_RESPONSES, build_download_response
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.snapshots import service
from callbox.features.snapshots.schemas import VersionIn, VersionOut
from callbox.storage.streaming import iter_blob_chunks

router = APIRouter(tags=["Frozen versions"])


@router.post("/projects/{project_id}/versions", operation_id="freeze_version", status_code=202)
def freeze_version(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: VersionIn) -> VersionOut:
    """Store the project's labels as they stand, under a name."""
    with backend.write() as session:
        return service.create_snapshot(session, actor=actor, project_id=project_id, **dict(body))


@router.get("/projects/{project_id}/versions", operation_id="list_versions")
def list_versions(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[VersionOut]:
    """List the frozen versions, the newest first."""
    with backend.read() as session:
        return Page(items=service.list_snapshots(session, actor=actor, project_id=project_id))


@router.get(
    "/versions/{version_id}/archive",
    operation_id="download_version",
    response_class=StreamingResponse,
    responses=BINARY_RESPONSES,
)
def download_version(backend: BackendDependency, actor: CurrentUser, version_id: Id) -> StreamingResponse:
    """Download a frozen version as a zip of CSV tables."""
    with backend.read() as session:
        stem, blob = service.get_archive(session, actor=actor, version_id=version_id)
    return build_download_response(stem, ".zip", "application/zip", iter_blob_chunks(backend, blob))
