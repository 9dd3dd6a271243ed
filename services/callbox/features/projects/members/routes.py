from fastapi import APIRouter, Request

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.api.urls import build_absolute_url
from callbox.features.projects.members import administration, invitations
from callbox.features.projects.members.schemas import (
    AccountOut,
    AccountPatch,
    InvitationIn,
    InvitationOut,
    LinkOut,
    NewInvitationOut,
)

router = APIRouter(tags=["People"])


@router.post("/projects/{project_id}/invitations", operation_id="create_invitation", status_code=201)
def create_invitation(
    request: Request, backend: BackendDependency, actor: CurrentUser, project_id: Id, body: InvitationIn
) -> NewInvitationOut:
    """Make a link with which people join, with a new account or their own. It is shown only in this reply."""
    with backend.write() as session:
        invitation, path = invitations.create_invitation(
            session, actor=actor, project_id=project_id, **body.model_dump()
        )
    return NewInvitationOut(
        **InvitationOut.model_validate(invitation).model_dump(), link=build_absolute_url(request, path)
    )


@router.get("/projects/{project_id}/invitations", operation_id="list_invitations")
def list_invitations(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[InvitationOut]:
    """List the invitations that still work."""
    with backend.read() as session:
        rows = invitations.list_invitations(session, actor=actor, project_id=project_id)
        return Page(items=[InvitationOut.model_validate(row) for row in rows])


@router.delete("/invitations/{invitation_id}", operation_id="withdraw_invitation", status_code=204)
def withdraw_invitation(backend: BackendDependency, actor: CurrentUser, invitation_id: Id) -> None:
    """Stop a link from working. Whoever has joined with it stays."""
    with backend.write() as session:
        invitations.withdraw_invitation(session, actor=actor, invitation_id=invitation_id)


@router.get("/accounts", operation_id="list_accounts")
def list_accounts(backend: BackendDependency, actor: CurrentUser) -> Page[AccountOut]:
    """List the server's accounts, for an administrator."""
    with backend.read() as session:
        return Page(
            items=[AccountOut.model_validate(user) for user in administration.list_accounts(session, actor=actor)]
        )


@router.patch("/accounts/{user_id}", operation_id="change_account")
def update_account(backend: BackendDependency, actor: CurrentUser, user_id: Id, body: AccountPatch) -> AccountOut:
    """Disable or enable an account, or make it an administrator."""
    with backend.write() as session:
        user = administration.update_account(session, actor=actor, user_id=user_id, **body.model_dump())
        return AccountOut.model_validate(user)


@router.post("/accounts/{user_id}/reset-link", operation_id="make_reset_link", status_code=201)
def create_reset_link(request: Request, backend: BackendDependency, actor: CurrentUser, user_id: Id) -> LinkOut:
    """Make a one-time link with which someone sets a new password."""
    with backend.write() as session:
        return LinkOut(
            link=build_absolute_url(request, administration.create_reset_link(session, actor=actor, user_id=user_id))
        )
