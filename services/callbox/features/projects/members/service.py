"""Project members and their roles."""

from collections.abc import Sequence

from sqlalchemy import Select, SQLColumnExpression, delete, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, NotFoundError
from callbox.features.accounts.tables import User
from callbox.features.accounts.users import get_user
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.members.invitation_revocation import revoke_invitations
from callbox.features.projects.tables import ROLES, Member, Project, Role
from callbox.jobs.queue import JobKind, Priority, schedule_job
from callbox.storage.schema import Base

SCREEN_VOICES = JobKind("teams.screen_voices", "embed", Priority.BACKGROUND)
# By name, because a higher feature defines them.
_ASSIGNMENT_TABLES = ("assignments", "queue_shares")


def list_members(session: Session, *, actor: Actor, project_id: int) -> Sequence[Member]:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    return session.scalars(select(Member).where(Member.project_id == project_id).order_by(Member.user_id)).all()


def find_member(session: Session, *, actor: Actor, project_id: int, name: str) -> Member | None:
    """Return the membership of the account `name`, for an owner. It cannot change until the transaction ends."""
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="owner"))
    return session.get(Member, (project_id, get_user(session, name=name).id))


def set_member(session: Session, *, actor: Actor, project_id: int, name: str, role: Role) -> Member:
    """Add an existing account to the project, or change its role."""
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    lock_project(session, project)
    user = get_user(session, name=name)
    member = session.get(Member, (project_id, user.id)) or Member(project_id=project_id, user=user, role=role)
    if ROLES.index(role) < ROLES.index(member.role):
        revoke_invitations(session, project_id=project_id, user_id=user.id, remaining_role=role)
    if role == "viewer":
        delete_assignments(session, project_id=project_id, user_id=user.id)
    member.role = role
    session.add(member)
    _check_owner_remains(session, project_id)
    schedule_speech_screening(session, project)
    return member


def remove_member(session: Session, *, actor: Actor, project_id: int, user_id: int) -> None:
    """Remove `user_id` from the project, which members may do to themselves. Their data remains."""
    required_role: Role = "viewer" if user_id == actor.id else "owner"
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role=required_role))
    member = session.get(Member, (project_id, user_id))
    if member is None:
        raise NotFoundError("That person is not a member of this project.", code="member-not-found")
    session.delete(member)
    _check_owner_remains(session, project_id)
    delete_assignments(session, project_id=project_id, user_id=user_id)
    if user_id != actor.id:
        revoke_invitations(session, project_id=project_id, user_id=user_id, remaining_role=None)


def delete_assignments(session: Session, *, project_id: int, user_id: int) -> None:
    """Release a user's assigned recordings, including those in the trash, and queue share."""
    project_ids = select(Project.id).where((Project.id == project_id) | (Project.bin_of_id == project_id))
    for name in _ASSIGNMENT_TABLES:
        table = Base.metadata.tables[name]
        session.execute(delete(table).where(table.c.project_id.in_(project_ids), table.c.user_id == user_id))


def assign_ownerless_projects(session: Session) -> None:
    """Make the administrators owners of the projects that were created by the CLI, or whose owners are all disabled."""
    admin_ids = session.scalars(select(User.id).where(User.is_admin, ~User.disabled)).all()
    ownerless = select(Project.id).where(Project.bin_of_id.is_(None), ~select_member_ids("owner", Project.id).exists())
    for project_id in session.scalars(ownerless).all():
        for admin_id in admin_ids:
            session.merge(Member(project_id=project_id, user_id=admin_id, role="owner"))


def select_member_ids(role: Role, project_id: int | SQLColumnExpression[int]) -> Select[int]:
    """Select the ids of the enabled members of `project_id` that have at least `role`."""
    has_role = Member.role.in_(ROLES[ROLES.index(role) :])
    return select(Member.user_id).join(User).where(Member.project_id == project_id, has_role, ~User.disabled)


def is_sole_annotator(session: Session, *, actor: Actor, project_id: int) -> bool:
    return session.scalar(select_member_ids("annotator", project_id).where(Member.user_id != actor.id).limit(1)) is None


def schedule_speech_screening(session: Session, project: Project) -> None:
    """Schedule the screening only if `project` mutes speech and has a viewer or annotator to mute it for."""
    restricted_ids = select(Member.user_id).where(
        Member.project_id == project.id, Member.role.in_(["viewer", "annotator"])
    )
    if project.mute_speech and session.scalar(restricted_ids.limit(1)):
        schedule_job(session, SCREEN_VOICES, project_id=project.id)


def _check_owner_remains(session: Session, project_id: int) -> None:
    if not session.scalar(select_member_ids("owner", project_id)):
        raise ConflictError("A project needs an owner. Make someone else an owner first.", code="last-owner")
