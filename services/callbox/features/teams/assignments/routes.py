from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import MAX_PAGE_SIZE
from callbox.api.pending import PENDING_RESPONSES, read_when_ready
from callbox.api.schemas import Id, RequestModel, ResponseModel
from callbox.features.recordings.selection import Selection
from callbox.features.teams.assignments import service
from callbox.features.teams.assignments.progress import ProgressReport
from callbox.features.teams.assignments.schemas import MyWork, TeamProgress

router = APIRouter(tags=["Assignments and progress"])

_MAX_ASSIGNEES = 1000


class AssignmentIn(RequestModel):
    user_ids: list[Id] = Field(max_length=_MAX_ASSIGNEES)
    selection: Selection = Selection()
    reassign: bool = Field(default=False, description="Also deal out recordings that are assigned already")


class AssignedOut(ResponseModel):
    recordings: int


class QueueShareIn(RequestModel):
    user_ids: list[Id] = Field(max_length=_MAX_ASSIGNEES)
    clips: int = Field(ge=1, le=service.MAX_CLIPS, description="In all, split evenly")


@router.post("/projects/{project_id}/assignments", operation_id="assign_recordings")
def assign_recordings(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, body: AssignmentIn
) -> AssignedOut:
    """Deal recordings out, so that each person gets about the same length."""
    with backend.write() as session:
        return AssignedOut(
            recordings=service.assign_recordings(session, actor=actor, project_id=project_id, **dict(body))
        )


@router.post("/projects/{project_id}/queue-shares", operation_id="share_queue", status_code=204)
def share_queue(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: QueueShareIn) -> None:
    """Ask people to answer a number of clips, counted from now."""
    with backend.write() as session:
        service.share_queue(session, actor=actor, project_id=project_id, **dict(body))


@router.delete("/projects/{project_id}/assignments/{user_id}", operation_id="release_assignments", status_code=204)
def release_assignments(backend: BackendDependency, actor: CurrentUser, project_id: Id, user_id: Id) -> None:
    """Take back someone's recordings and their share of the queue."""
    with backend.write() as session:
        service.release_assignments(session, actor=actor, project_id=project_id, user_id=user_id)


@router.get(
    "/projects/{project_id}/progress",
    operation_id="get_team_progress",
    response_model=TeamProgress,
    responses=PENDING_RESPONSES,
)
def get_team_progress(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> TeamProgress | Response:
    """Give the time reviewed in all, by site and by person."""
    return read_when_ready(
        backend, lambda session: ProgressReport(session, actor=actor, project_id=project_id).get_team_progress()
    )


@router.get(
    "/projects/{project_id}/my-work", operation_id="get_my_work", response_model=MyWork, responses=PENDING_RESPONSES
)
def get_my_work(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = 1000,
) -> MyWork | Response:
    """Give how far you are, and up to `limit` of the recordings that you were assigned."""
    return read_when_ready(
        backend, lambda session: ProgressReport(session, actor=actor, project_id=project_id).get_my_work(limit=limit)
    )
