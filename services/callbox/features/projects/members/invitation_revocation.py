"""Keep a removed, demoted or disabled user from regaining a role through an invitation link."""

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from callbox.errors import ForbiddenError
from callbox.features.projects.tables import ROLES, Invitation, InvitationUse, Member, Role, RoleRevocation
from callbox.storage.schema import get_utc_now


def revoke_invitations(session: Session, *, project_id: int, user_id: int, remaining_role: Role | None) -> None:
    """Make the project's existing invitations invalid for `user_id`, who keeps `remaining_role` or is removed."""
    session.merge(RoleRevocation(project_id=project_id, user_id=user_id, revoked_at=get_utc_now()))
    higher_roles = ROLES[ROLES.index(remaining_role) + 1 :] if remaining_role else ROLES
    withdraw_used_invitations(
        session, Invitation.project_id == project_id, Invitation.role.in_(higher_roles), user_id=user_id
    )


def withdraw_used_invitations(session: Session, *conditions: ColumnElement[bool], user_id: int) -> None:
    """Withdraw the invitations that `user_id` joined with, which would otherwise admit them under a new account."""
    used_ids = select(InvitationUse.invitation_id).where(InvitationUse.user_id == user_id)
    session.execute(update(Invitation).where(Invitation.id.in_(used_ids), *conditions).values(places_left=0))


def check_not_revoked(session: Session, invitation: Invitation, *, user_id: int) -> None:
    revocation = session.get(RoleRevocation, (invitation.project_id, user_id))
    if revocation is None or revocation.revoked_at < invitation.created_at:
        return
    member = session.get(Member, (invitation.project_id, user_id))
    if member is None or ROLES.index(member.role) < ROLES.index(invitation.role):
        raise ForbiddenError(
            "An owner removed you from this project or lowered your role after this invitation was made, so you "
            "cannot use it. Ask an owner.",
            code="invitation-revoked",
        )
