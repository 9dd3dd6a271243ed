from fastapi import APIRouter
from pydantic import Field, computed_field

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id, JobOut, RequestModel, ResponseModel
from callbox.audio.io.discovery import SKIP_MESSAGES, SkipReason
from callbox.features.recordings.ingest.directories import service, skipped_files
from callbox.features.recordings.schemas import ServerPath

router = APIRouter(tags=["Folders"])


class FolderIn(RequestModel):
    path: ServerPath


class FolderOut(ResponseModel):
    id: int
    path: str
    recordings: int
    failed_count: int = Field(description="How many of `recordings` have failed, during a scan or after it")
    skipped_file_count: int = Field(description="How many entries the last scan left out")
    scan: JobOut | None = Field(
        description="The latest scan. Its `state` counts files found, added, failed, relinked, duplicates and missing"
    )


class SkippedFileOut(ResponseModel):
    id: int
    name: str
    reason: SkipReason

    @computed_field  # type: ignore[prop-decorator]
    @property
    def message(self) -> str:
        return SKIP_MESSAGES[self.reason]


class FolderListing(ResponseModel):
    path: str | None
    parent: str | None
    folders: list[str]
    recordings: int = Field(description="Those directly in this folder")


@router.get("/projects/{project_id}/folders", operation_id="list_folders")
def list_directories(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[FolderOut]:
    """List the folders on the server that the project reads in place."""
    with backend.read() as session:
        states = service.list_directories(session, actor=actor, project_id=project_id)
        return Page(items=[FolderOut.model_validate(state) for state in states])


@router.post("/projects/{project_id}/folders", operation_id="register_folder", status_code=202)
def register_directory(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: FolderIn) -> FolderOut:
    """Register a folder on the server, within those granted to the project, and start its scan.

    An administrator can register any allowed folder, which grants it.
    """
    with backend.write() as session:
        return FolderOut.model_validate(
            service.register_directory(session, backend.settings, actor=actor, project_id=project_id, path=body.path)
        )


@router.post("/folders/{folder_id}/scan", operation_id="rescan_folder", status_code=202)
def rescan_directory(backend: BackendDependency, actor: CurrentUser, folder_id: Id) -> FolderOut:
    """Pick up new files, relink moved ones, and mark those that are gone as missing."""
    with backend.write() as session:
        return FolderOut.model_validate(service.rescan_directory(session, actor=actor, folder_id=folder_id))


@router.delete("/folders/{folder_id}", operation_id="remove_folder", status_code=204)
def remove_directory(backend: BackendDependency, actor: CurrentUser, folder_id: Id) -> None:
    """Stop reading a folder. Its recordings become missing and keep their annotations; no file is deleted."""
    with backend.write() as session:
        service.remove_directory(session, actor=actor, folder_id=folder_id)


@router.get("/folders/{folder_id}/skipped-files", operation_id="list_skipped_files")
def list_skipped_files(
    backend: BackendDependency, actor: CurrentUser, folder_id: Id, paging: PagingDependency
) -> Page[SkippedFileOut]:
    """List the files and subfolders that the folder's last scan left out, each with the reason."""
    with backend.read() as session:
        rows = skipped_files.list_skipped_files(session, actor=actor, folder_id=folder_id, paging=paging)
        return paging.build_page([SkippedFileOut.model_validate(row) for row in rows])


@router.get("/projects/{project_id}/folders/allowed", operation_id="browse_folders")
def browse_directories(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, path: ServerPath | None = None
) -> FolderListing:
    """List the folders that you can register in the project, or the folders inside `path`."""
    with backend.read() as session:
        listing = service.browse_directories(session, backend.settings, actor=actor, project_id=project_id, path=path)
        return FolderListing.model_validate(listing)
