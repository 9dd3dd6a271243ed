from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.projects.schemas import ProjectOut
from callbox.features.recordings.selection import Selection
from callbox.features.trash import service
from callbox.features.trash.schemas import BinnedOut

router = APIRouter(tags=["Bin"])


@router.delete("/projects/{project_id}", operation_id="delete_project", status_code=204)
def delete_project(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> None:
    """Move a project to the bin, where it has the same id."""
    with backend.write() as session:
        service.trash_project(session, actor=actor, project_id=project_id)


@router.delete("/recordings/{recording_id}", operation_id="delete_recording")
def delete_recording(backend: BackendDependency, actor: CurrentUser, recording_id: Id) -> BinnedOut:
    """Move a recording to the bin, with its annotations."""
    with backend.write() as session:
        return service.trash_recording(session, actor=actor, recording_id=recording_id)


@router.post("/projects/{project_id}/bin", operation_id="delete_recordings", status_code=201)
def delete_recordings(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: Selection) -> BinnedOut:
    """Move the selected recordings to the bin, as one item."""
    with backend.write() as session:
        return service.trash_recordings(session, actor=actor, project_id=project_id, selection=body)


@router.get("/projects/{project_id}/bin", operation_id="list_deleted_recordings")
def list_deleted_recordings(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[BinnedOut]:
    """List what has been deleted from a project."""
    with backend.read() as session:
        return Page(items=service.list_trash(session, actor=actor, project_id=project_id))


@router.get("/bin", operation_id="list_deleted_projects")
def list_deleted_projects(backend: BackendDependency, actor: CurrentUser) -> Page[BinnedOut]:
    """List the deleted projects that you own."""
    with backend.read() as session:
        return Page(items=service.list_trash(session, actor=actor, project_id=None))


@router.post("/bin/{binned_id}/restore", operation_id="restore_from_bin")
def restore_from_bin(backend: BackendDependency, actor: CurrentUser, binned_id: Id) -> ProjectOut:
    """Bring a project or recordings back, and give the project."""
    with backend.write() as session:
        return ProjectOut.model_validate(service.restore_item(session, actor=actor, item_id=binned_id))


@router.delete("/bin/{binned_id}", operation_id="erase_from_bin", status_code=204)
def erase_from_bin(backend: BackendDependency, actor: CurrentUser, binned_id: Id) -> None:
    """Remove an item for good. Files that are read in place are never touched."""
    service.purge_item(backend, actor=actor, item_id=binned_id)
