"""The audit log, revert and dataset snapshot pages."""

from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Form, Query, Request, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.annotations.counts import list_participants
from callbox.features.annotations.tables import Annotation
from callbox.features.projects.access import get_project, get_row
from callbox.features.snapshots import service as snapshot_service
from callbox.features.snapshots.schemas import VersionIn
from callbox.features.teams.audit_log import service as audit_log_service
from callbox_web.forms import FormModel
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()

_PAGE_SIZE = 50


class HistoryQuery(FormModel):
    user_id: Id | None = None
    bulk_only: bool = False
    before_id: Id | None = None


class HistoryView(HistoryQuery):
    # The number of records that the preceding undo skipped.
    kept: Id = 0


class RevertForm(FormModel):
    user_id: Id
    since: datetime | None = None
    until: datetime | None = None
    zone: ZoneInfo = ZoneInfo("UTC")
    confirmed: bool = False


@router.get("/projects/{project_id}/history")
def show_history(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    view: Annotated[HistoryView, Query()],
) -> Response:
    query = view.model_dump(exclude={"kept"})
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        actions = audit_log_service.list_actions(
            session, actor=actor, project_id=project_id, limit=_PAGE_SIZE + 1, **query
        )
        people = [user for user, _ in list_participants(session, project_id)]
    return render_template(
        request,
        "teams/history.html",
        project=project,
        people=people,
        actions=actions[:_PAGE_SIZE],
        has_more=len(actions) > _PAGE_SIZE,
        **dict(view),
    )


@router.post("/projects/{project_id}/history/revert")
def revert_period(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[RevertForm, Form()],
) -> Response:
    since, until = (time and time.replace(tzinfo=form.zone) for time in (form.since, form.until))
    with backend.write() as session:
        reverted = audit_log_service.revert_work(
            session,
            actor=actor,
            project_id=project_id,
            user_id=form.user_id,
            since=since,
            until=until,
            dry_run=not form.confirmed,
        )
        if form.confirmed:
            return redirect_to(request, f"/projects/{project_id}/history")
        names = {user.id: user.name for user, _ in list_participants(session, project_id)}
    return render_template(
        request,
        "teams/revert_preview.html",
        project_id=project_id,
        reverted=reverted,
        form=form,
        whose=names[form.user_id],
    )


@router.post("/batches/{batch_id}/undo")
def undo_action(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    batch_id: Id,
    query: Annotated[HistoryQuery, Query()],
) -> Response:
    with backend.write() as session:
        result = audit_log_service.undo_action(session, actor=actor, batch_id=batch_id)
    view = HistoryView(**dict(query), kept=result.kept).model_dump(exclude_defaults=True)
    return redirect_to(request, f"/projects/{result.batch.project_id}/history?{urlencode(view)}")


@router.get("/annotations/{annotation_id}/history")
def show_annotation_history(
    request: Request, backend: BackendDependency, actor: CurrentUser, annotation_id: Id
) -> Response:
    with backend.read() as session:
        _, project = get_row(session, Annotation, annotation_id, actor=actor, role="viewer")
        steps = audit_log_service.list_annotation_history(session, actor=actor, annotation_id=annotation_id)
    return render_template(
        request, "teams/annotation_history.html", project=project, annotation_id=annotation_id, steps=steps
    )


@router.get("/projects/{project_id}/versions")
def show_snapshots(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        snapshots = snapshot_service.list_snapshots(session, actor=actor, project_id=project_id)
    return render_template(request, "snapshots/snapshots.html", project=project, versions=snapshots)


@router.post("/projects/{project_id}/versions")
def create_snapshot(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, form: Annotated[VersionIn, Form()]
) -> Response:
    with backend.write() as session:
        snapshot_service.create_snapshot(session, actor=actor, project_id=project_id, name=form.name, note=form.note)
    return redirect_to(request, f"/projects/{project_id}/versions")
