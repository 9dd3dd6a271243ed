"""Account administration. It is in this feature because disabling an owner affects their projects."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, ForbiddenError, NotFoundError
from callbox.features.accounts import credentials, passwords
from callbox.features.accounts.tables import User
from callbox.features.projects.members.invitation_revocation import withdraw_used_invitations
from callbox.features.projects.members.service import assign_ownerless_projects


def list_accounts(session: Session, *, actor: Actor) -> Sequence[User]:
    _check_admin(actor)
    return session.scalars(select(User).where(User.password_hash.is_not(None)).order_by(User.key)).all()


def update_account(
    session: Session, *, actor: Actor, user_id: int, disabled: bool | None = None, is_admin: bool | None = None
) -> User:
    """Disabling permanently revokes the account's sessions, tokens and links. Its memberships and data remain."""
    admins = select(User.id).where(User.is_admin, ~User.disabled).order_by(User.id)
    # Locked, so that two administrators cannot each remove the other.
    if actor.id not in session.scalars(admins.with_for_update(key_share=True)).all():
        raise _build_not_admin_error()
    user = _get_account(session, user_id)
    if user.id == actor.id and (disabled or is_admin is False):
        raise ConflictError("You cannot do that to your own account. Ask another administrator.", code="own-account")
    user.is_admin = user.is_admin if is_admin is None else is_admin
    user.disabled = user.disabled if disabled is None else disabled
    if user.disabled:
        credentials.revoke_credentials(session, user_id=user.id)
        withdraw_used_invitations(session, user_id=user.id)
        assign_ownerless_projects(session)
    return user


def create_reset_link(session: Session, *, actor: Actor, user_id: int) -> str:
    """For administrators only: an account can belong to projects that one project's owner cannot access."""
    _check_admin(actor)
    return passwords.issue_reset_link(session, _get_account(session, user_id))


def _get_account(session: Session, user_id: int) -> User:
    if (user := session.get(User, user_id)) is None:
        raise NotFoundError(f"There is no account with the id {user_id}.", code="account-not-found")
    return user


def _check_admin(actor: Actor) -> None:
    if not actor.is_admin:
        raise _build_not_admin_error()


def _build_not_admin_error() -> ForbiddenError:
    return ForbiddenError("Only an administrator of this server can manage accounts.", code="admin-required")
