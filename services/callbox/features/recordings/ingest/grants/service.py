"""Directory grants. A project's owner gets unmuted audio and positions, so only an administrator issues one."""

import os
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ForbiddenError, NotFoundError
from callbox.features.accounts.tables import User
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Member, Project
from callbox.features.recordings.archive import (
    REVOKED,
    decode_path,
    format_path,
    get_allowed_archive,
    load_project_archive,
    resolve_directory,
    resolve_grant_roots,
)
from callbox.features.recordings.ingest.directories.unlinking import is_under_directory, unlink_recordings
from callbox.features.recordings.tables import DirectoryGrant, Folder, GrantSource, Recording
from callbox.jobs.queue import JobKind, Priority, cancel_jobs, schedule_job, schedule_jobs
from callbox.jobs.tables import Job
from callbox.settings import Settings

SCAN = JobKind("recordings.scan", "embed", Priority.INTERACTIVE)
NOT_ALLOWED = (
    "That folder is not among those that Callbox may read. "
    "Add it to CALLBOX_ALLOWED_FOLDERS, or start Callbox with `callbox serve FOLDER`."
)


@dataclass(frozen=True)
class ProjectSummary:
    id: int
    name: str
    owners: list[str]
    is_deleted: bool


@dataclass(frozen=True)
class GrantSummary:
    id: int
    path: str
    project: ProjectSummary
    source: GrantSource
    granted_by: str | None
    is_active: bool
    recording_count: int


def list_project_summaries(session: Session, *, actor: Actor) -> list[ProjectSummary]:
    """List every project with its owners, including the projects of which `actor` is not a member."""
    _require_admin(actor)
    projects = select(Project.id, Project.name, Project.binned_at).where(Project.bin_of_id.is_(None))
    summaries = {
        row.id: ProjectSummary(row.id, row.name, [], row.binned_at is not None)
        for row in session.execute(projects.order_by(Project.name, Project.id))
    }
    owners = select(Member.project_id, User.name).join(User, User.id == Member.user_id).where(Member.role == "owner")
    for project_id, name in session.execute(owners.order_by(User.name)):
        summaries[project_id].owners.append(name)
    return list(summaries.values())


def list_grants(
    session: Session, settings: Settings, *, actor: Actor, grant_id: int | None = None
) -> list[GrantSummary]:
    """List all grants on the server, or only the one with `grant_id`."""
    projects = {project.id: project for project in list_project_summaries(session, actor=actor)}
    query = select(DirectoryGrant, User.name).outerjoin(User).order_by(DirectoryGrant.id)
    if grant_id is not None:
        query = query.where(DirectoryGrant.id == grant_id)
    return [
        GrantSummary(
            id=grant.id,
            path=format_path(grant.path),
            project=projects[grant.project_id],
            source=grant.source,
            granted_by=granted_by,
            is_active=bool(resolve_grant_roots(grant, settings)),
            recording_count=_count_recordings(session, grant),
        )
        for grant, granted_by in session.execute(query).all()
    ]


def create_grant(session: Session, settings: Settings, *, actor: Actor, project_id: int, path: str) -> GrantSummary:
    """Let the project's owners register `path`, and rescan the registered directories that it makes readable."""
    _require_admin(actor)
    project = session.get(Project, project_id)
    if project is None or project.binned_at:
        raise NotFoundError(f"There is no project with project_id {project_id}.", code="not-found")
    lock_project(session, project)
    directory = resolve_directory(get_allowed_archive(settings), path, forbidden_message=NOT_ALLOWED)
    grant = ensure_grant(session, project_id, directory, source="administrator", granted_by_id=actor.id)
    for registered in session.scalars(select(Folder).where(Folder.project_id == project_id)).all():
        if decode_path(registered.path).is_relative_to(directory):
            schedule_job(session, SCAN, project_id=project_id, folder_id=registered.id)
    return list_grants(session, settings, actor=actor, grant_id=grant.id)[0]


def ensure_grant(
    session: Session, project_id: int, directory: Path, *, source: GrantSource, granted_by_id: int | None
) -> DirectoryGrant:
    """Create or update the project's grant for `directory`. The caller checks permission."""
    key = {"project_id": project_id, "path": os.fsencode(directory)}
    grant = session.scalar(select(DirectoryGrant).filter_by(**key)) or DirectoryGrant(**key)
    if grant.source != "command_line":
        grant.source, grant.granted_by_id = source, granted_by_id
    session.add(grant)
    session.flush()
    return grant


def revoke_grant(session: Session, settings: Settings, *, actor: Actor, grant_id: int) -> None:
    """Delete a grant. The recordings that no other grant of the project covers become missing."""
    _require_admin(actor)
    grant = session.get(DirectoryGrant, grant_id)
    if grant is None:
        raise NotFoundError(f"There is no grant with grant_id {grant_id}.", code="not-found")
    project_id, condition = grant.project_id, is_under_directory(decode_path(grant.path))
    # A running scan has loaded the old grants. Jobs are locked before the project, as in a worker.
    is_scanning = (Job.project_id == project_id) & (Job.name == SCAN.name) & (Job.status == "running")
    interrupted_args = session.scalars(select(Job.args).where(is_scanning)).all()
    cancel_jobs(session, is_scanning)
    project = session.get_one(Project, project_id)
    lock_project(session, project)
    session.execute(delete(DirectoryGrant).where(DirectoryGrant.id == grant_id))
    for root in load_project_archive(session, settings, project_id).roots:
        condition &= ~is_under_directory(root)
    unlink_recordings(session, project, condition, error_message=REVOKED)
    schedule_jobs(session, SCAN, project_id=project_id, args=interrupted_args)


def _count_recordings(session: Session, grant: DirectoryGrant) -> int:
    query = select(func.count()).where(Recording.project_id == grant.project_id)
    return session.scalars(query.where(is_under_directory(decode_path(grant.path)))).one()


def _require_admin(actor: Actor) -> None:
    if not actor.is_admin:
        raise ForbiddenError(
            "Only an administrator of this server can grant folders to projects.", code="admin-required"
        )
