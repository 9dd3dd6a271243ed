"""The pages for a user's own work, and for a project's members, invitations and assignments."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field
from sqlalchemy.orm import Session

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.api.urls import build_absolute_url
from callbox.errors import ConflictError
from callbox.features.adjudication.service import AdjudicationQueue
from callbox.features.projects import service as project_service
from callbox.features.projects.members import invitations
from callbox.features.projects.members import service as member_service
from callbox.features.projects.members.schemas import InvitationIn
from callbox.features.projects.tables import ROLES, Role
from callbox.features.recordings.selection import Selection
from callbox.features.reports.survey import load_site_names
from callbox.features.speech.moderation import count_screening_states
from callbox.features.teams.assignments import service as assignment_service
from callbox.features.teams.assignments.progress import ProgressReport
from callbox_web.forms import FormModel
from callbox_web.pending import render_aggregate_page
from callbox_web.rendering import redirect_to, render_template

router = APIRouter()


class AssignmentForm(FormModel, Selection):
    user_ids: list[Id] = Field(default=[])
    reassign: bool = False


class QueueShareForm(FormModel):
    user_ids: list[Id] = Field(default=[])
    clips: int = Field(ge=1, le=assignment_service.MAX_CLIPS)


@router.get("/projects/{project_id}/work")
def show_my_work(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    def render_page(session: Session) -> Response:
        progress = ProgressReport(session, actor=actor, project_id=project_id)
        # One more than the page shows, to detect further recordings.
        project, work = progress.project, progress.get_my_work(limit=201)
        count = 0
        if project.can_view_sensitive_data:
            count = len(AdjudicationQueue(session, actor=actor, project_id=project_id).decidable_indices)
        return render_template(
            request, "teams/my_work.html", project=project, me=work.me, recordings=work.recordings, cases=count
        )

    return render_aggregate_page(request, backend, render_page)


@router.get("/projects/{project_id}/team")
def show_team(request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Response:
    def render_page(session: Session) -> Response:
        progress = ProgressReport(session, actor=actor, project_id=project_id)
        project = progress.project
        is_owner = project.has_role("owner")
        return render_template(
            request,
            "teams/team.html",
            project=project,
            people=progress.list_member_progress(),
            invitations=invitations.list_invitations(session, actor=actor, project_id=project_id) if is_owner else [],
            sites=load_site_names(session, project_id),
            counts=count_screening_states(session, project),
            roles=ROLES,
            link=None,
        )

    return render_aggregate_page(request, backend, render_page)


@router.post("/projects/{project_id}/team/members")
def save_member(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    name: Annotated[Name, Form()],
    role: Annotated[Role, Form()],
    displayed_role: Annotated[Role | None, Form()] = None,
) -> Response:
    """Add a member, or change the role of one whose current role the page has shown as `displayed_role`."""
    with backend.write() as session:
        member = member_service.find_member(session, actor=actor, project_id=project_id, name=name)
        if member and displayed_role is None:
            return render_template(request, "teams/role_confirmation.html", member=member, role=role)
        if displayed_role and (member is None or member.role not in (displayed_role, role)):
            state = f"now has the role {member.role}" if member else "is no longer a member"
            raise ConflictError(f"{name} {state}, so nothing was changed. Reload the page.", code="stale-role")
        member_service.set_member(session, actor=actor, project_id=project_id, name=name, role=role)
    return _redirect_to_team(request, project_id)


@router.delete("/projects/{project_id}/team/members/{user_id}")
def remove_member(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, user_id: Id
) -> Response:
    with backend.write() as session:
        member_service.remove_member(session, actor=actor, project_id=project_id, user_id=user_id)
    return redirect_to(request, "/") if user_id == actor.id else _redirect_to_team(request, project_id)


@router.post("/projects/{project_id}/team/invitations")
def create_invitation(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[InvitationIn, Form()],
) -> Response:
    with backend.write() as session:
        _, path = invitations.create_invitation(session, actor=actor, project_id=project_id, **form.model_dump())
        open_invitations = invitations.list_invitations(session, actor=actor, project_id=project_id)
    return render_template(
        request, "teams/invitations.html", invitations=open_invitations, link=build_absolute_url(request, path)
    )


@router.delete("/invitations/{invitation_id}")
def revoke_invitation(request: Request, backend: BackendDependency, actor: CurrentUser, invitation_id: Id) -> Response:
    with backend.write() as session:
        project_id = invitations.withdraw_invitation(session, actor=actor, invitation_id=invitation_id).project_id
        open_invitations = invitations.list_invitations(session, actor=actor, project_id=project_id)
    return render_template(request, "teams/invitations.html", invitations=open_invitations, link=None)


@router.post("/projects/{project_id}/team/second-opinions")
def save_second_share(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    percent: Annotated[float, Form(ge=0, le=100)],
) -> Response:
    with backend.write() as session:
        project_service.update_project(session, actor=actor, project_id=project_id, second_share=percent / 100)
    return render_template(request, "teams/saved.html")


@router.post("/projects/{project_id}/team/assignments")
def assign_recordings(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[AssignmentForm, Form()],
) -> Response:
    with backend.write() as session:
        assignment_service.assign_recordings(
            session, actor=actor, project_id=project_id, user_ids=form.user_ids, selection=form, reassign=form.reassign
        )
    return _redirect_to_team(request, project_id)


@router.post("/projects/{project_id}/team/queue-shares")
def share_queue(
    request: Request,
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    form: Annotated[QueueShareForm, Form()],
) -> Response:
    with backend.write() as session:
        assignment_service.share_queue(
            session, actor=actor, project_id=project_id, user_ids=form.user_ids, clips=form.clips
        )
    return _redirect_to_team(request, project_id)


@router.delete("/projects/{project_id}/team/assignments/{user_id}")
def release_assignments(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, user_id: Id
) -> Response:
    with backend.write() as session:
        assignment_service.release_assignments(session, actor=actor, project_id=project_id, user_id=user_id)
    return _redirect_to_team(request, project_id)


def _redirect_to_team(request: Request, project_id: int) -> Response:
    return redirect_to(request, f"/projects/{project_id}/team")
