from typing import Annotated

from fastapi import APIRouter, Query

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.annotations.serialization import serialize_annotations
from callbox.features.teams.audit_log import service
from callbox.features.teams.audit_log.change_feed import load_recording_changes
from callbox.features.teams.audit_log.schemas import Action, ChangesOut, Reverted, RevertIn, Step

router = APIRouter(tags=["History"])


@router.get("/projects/{project_id}/history", operation_id="list_actions")
def list_actions(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    paging: PagingDependency,
    user_id: Id | None = None,
    bulk_only: Annotated[bool, Query(description="Only actions on more than one fact")] = False,
) -> Page[Action]:
    """List who did what and when, the newest first."""
    filters = {"user_id": user_id, "before_id": paging.after_id or None}
    with backend.read() as session:
        actions = service.list_actions(
            session, actor=actor, project_id=project_id, bulk_only=bulk_only, limit=paging.limit + 1, **filters
        )
    return paging.build_page(actions)


@router.get("/annotations/{annotation_id}/history", operation_id="get_annotation_history")
def get_annotation_history(backend: BackendDependency, actor: CurrentUser, annotation_id: Id) -> Page[Step]:
    """List who made, changed and decided on an annotation."""
    with backend.read() as session:
        return Page(items=service.list_annotation_history(session, actor=actor, annotation_id=annotation_id))


@router.post("/projects/{project_id}/reverts", operation_id="revert_work")
def revert_work(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: RevertIn) -> Reverted:
    """Take back all that one person did in a period, as one batch."""
    with backend.write() as session:
        return service.revert_work(session, actor=actor, project_id=project_id, **dict(body))


@router.get("/recordings/{recording_id}/changes", operation_id="get_changes")
def get_changes(
    backend: BackendDependency, actor: CurrentUser, recording_id: Id, after: Id | None = None
) -> ChangesOut:
    """Give what has changed on a recording after a batch or, without one, in the last half minute."""
    with backend.read() as session:
        changes = load_recording_changes(session, actor=actor, recording_id=recording_id, batch_id=after)
        annotations = serialize_annotations(session, changes.annotations)
    return ChangesOut(
        batch_id=changes.batch_id, annotations=annotations, reviews=changes.reviews, speech=changes.speech
    )
