"""Invitation links. Owners distribute them themselves, so no mail server is needed."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ForbiddenError
from callbox.features.accounts import credentials, sessions, users
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.members.invitation_revocation import check_not_revoked
from callbox.features.projects.members.service import schedule_speech_screening, select_member_ids
from callbox.features.projects.tables import Invitation, InvitationUse, Member, Project, Role
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

DEFAULT_DAYS, MAX_DAYS = 7, 90
MAX_USES = 500


def create_invitation(
    session: Session, *, actor: Actor, project_id: int, role: Role, days: int, places: int
) -> tuple[Invitation, str]:
    """Create an invitation for up to `places` users. Return it with its link path, which cannot be retrieved later."""
    get_project(session, actor=actor, project_id=project_id, role="owner")
    secret = credentials.generate_secret()
    invitation = Invitation(
        project_id=project_id,
        author_id=actor.id,
        role=role,
        digest=credentials.hash_secret(secret),
        places_left=places,
        expires_at=get_utc_now() + timedelta(days=days),
    )
    session.add(invitation)
    session.flush()
    return invitation, f"/join?key={secret}"


def list_invitations(session: Session, *, actor: Actor, project_id: int) -> Sequence[Invitation]:
    get_project(session, actor=actor, project_id=project_id, role="owner")
    return session.scalars(
        select(Invitation).where(Invitation.project_id == project_id, _is_open()).order_by(Invitation.id)
    ).all()


def withdraw_invitation(session: Session, *, actor: Actor, invitation_id: int) -> Invitation:
    invitation, _ = get_row(session, Invitation, invitation_id, actor=actor, role="owner")
    invitation.places_left = 0
    return invitation


def get_open_invitation(session: Session, *, secret: str, user_id: int | None = None) -> tuple[Invitation, Project]:
    """Return the open invitation with this `secret`, unless it is revoked for `user_id`."""
    query = select(Invitation, Project).join(Project).where(Invitation.digest == credentials.hash_secret(secret))
    row = session.execute(query.where(_is_open(), Project.binned_at.is_(None))).first()
    if row is None:
        raise ForbiddenError(
            "This invitation is used up, withdrawn or expired. Ask whoever sent it for a new one.",
            code="invitation-expired",
        )
    if user_id is not None:
        check_not_revoked(session, row[0], user_id=user_id)
    return row[0], row[1]


def accept_invitation(session: Session, *, user_id: int, secret: str) -> Project:
    """Add `user_id` to the project. An existing member keeps their role and does not decrement `places_left`."""
    lock_project(session, get_open_invitation(session, secret=secret)[1])
    invitation, project = get_open_invitation(session, secret=secret, user_id=user_id)
    if session.get(Member, (project.id, user_id)) is None:
        invitation.places_left -= 1
        session.add(Member(project_id=project.id, user_id=user_id, role=invitation.role))
        session.merge(InvitationUse(invitation_id=invitation.id, user_id=user_id))
        schedule_speech_screening(session, project)
    return project


def accept_with_new_account(backend: Backend, *, secret: str, name: str, password: str) -> tuple[Project, str]:
    """Create an account and accept the invitation. Return the project and the secret of a new session."""
    with backend.read() as session:
        get_open_invitation(session, secret=secret)
    password_hash = users.hash_password(password)
    with backend.write() as session:
        lock_project(session, get_open_invitation(session, secret=secret)[1])
        user = users.add_user(session, name=name, password_hash=password_hash)
        return accept_invitation(session, user_id=user.id, secret=secret), sessions.create_login_session(
            session, user_id=user.id
        )


def _is_open() -> ColumnElement[bool]:
    is_author_owner = (
        select_member_ids("owner", Invitation.project_id).where(Member.user_id == Invitation.author_id).exists()
    )
    return (Invitation.places_left > 0) & (Invitation.expires_at > get_utc_now()) & is_author_owner
