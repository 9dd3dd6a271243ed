"""Role-based access control for projects. Every use case starts here."""

from typing import Protocol, TypeVar

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ForbiddenError, NotFoundError
from callbox.features.projects.tables import Member, Project, Role


class _InProject(Protocol):
    @property
    def project_id(self) -> int | None: ...


Row = TypeVar("Row", bound=_InProject)

# Built once, because nearly every request executes it.
_PROJECT_AND_ROLE_QUERY = (
    select(Project, Member.role)
    .join(Member)
    .where(Project.id == bindparam("project_id"), Member.user_id == bindparam("user_id"))
)


def get_project(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    role: Role,
    resource_name: str = "project",
    in_trash: bool = False,
) -> Project:
    """Return the project if `actor` has at least `role`. It is not found for a non-member or a wrong `in_trash`."""
    result = session.execute(_PROJECT_AND_ROLE_QUERY, {"project_id": project_id, "user_id": actor.id})
    project, member_role = result.first() or (None, "viewer")
    if project is None or (project.binned_at is not None) != in_trash:
        raise _build_not_found_error(resource_name)
    project.role = member_role
    if not project.has_role(role):
        raise ForbiddenError(
            f"That needs the role of {role} in this project, and yours is {member_role}. Ask an owner.",
            code="role-insufficient",
        )
    return project


def get_row(
    session: Session, table: type[Row], row_id: int, *, actor: Actor, role: Role, resource_name: str | None = None
) -> tuple[Row, Project]:
    """Return row `row_id` of `table` and its project, under the rules of `get_project`.

    `resource_name` appears in the not-found message, and defaults to the class name of `table` in lower case.
    """
    resource_name = resource_name or table.__name__.lower()
    row = session.get(table, row_id)
    if row is None or row.project_id is None:
        raise _build_not_found_error(resource_name)
    return row, get_project(session, actor=actor, project_id=row.project_id, role=role, resource_name=resource_name)


def check_in_project(session: Session, table: type[Row], row_id: int, *, project_id: int) -> None:
    """Raise `NotFoundError` unless `row_id` belongs to `project_id`. The use case still checks permission."""
    row = session.get(table, row_id)
    if row is None or row.project_id != project_id:
        raise _build_not_found_error(table.__name__.lower())


def _build_not_found_error(resource_name: str) -> NotFoundError:
    project = "it" if resource_name == "project" else "its project"
    return NotFoundError(f"There is no such {resource_name}, or you are not a member of {project}.", code="not-found")
