from typing import Annotated

from fastapi import APIRouter, Query

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id, Name
from callbox.features.projects.access import get_project
from callbox.features.recordings import service
from callbox.features.recordings.schemas import RecordingOut
from callbox.features.recordings.selection import Selection, TimeStatus
from callbox.features.recordings.tables import RecordingStatus

router = APIRouter(tags=["Recordings"])


@router.get("/projects/{project_id}/recordings", operation_id="list_recordings")
def list_recordings(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    paging: PagingDependency,
    status: RecordingStatus | None = None,
    site_id: Annotated[Id | None, Query(description="0 for recordings without a site")] = None,
    search: Annotated[Name | None, Query(description="Any part of the name")] = None,
    missing: bool | None = None,
    time_status: Annotated[TimeStatus | None, Query(description="A `time_doubt`, or `unknown` for no time")] = None,
    recording_ids: Annotated[list[Id] | None, Query(max_length=1000)] = None,
) -> Page[RecordingOut]:
    """List a project's recordings, in the order in which they were added."""
    selection = Selection(
        status=status,
        site_id=site_id,
        search=search,
        missing=missing,
        time_status=time_status,
        recording_ids=recording_ids,
    )
    with backend.read() as session:
        rows = service.list_recordings(session, actor=actor, project_id=project_id, selection=selection, paging=paging)
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        return paging.build_page([RecordingOut.from_row(project, recording) for recording in rows])


@router.get("/recordings/{recording_id}", operation_id="get_recording")
def get_recording(backend: BackendDependency, actor: CurrentUser, recording_id: Id) -> RecordingOut:
    """Describe one recording."""
    with backend.read() as session:
        recording, project = service.get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
        return RecordingOut.from_row(project, recording)
