"""Create and list dataset snapshots. A worker builds the archive."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, InvalidError
from callbox.features.accounts.tables import User
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.snapshots.schemas import VersionOut
from callbox.features.snapshots.tables import DatasetSnapshot
from callbox.formats.labels import clean_label, make_label_key
from callbox.jobs.queue import JobKind, Priority, get_latest_job, schedule_job

BUILD_SNAPSHOT = JobKind("teams.freeze", "learn", Priority.INTERACTIVE)


def create_snapshot(session: Session, *, actor: Actor, project_id: int, name: str, note: str) -> VersionOut:
    """Schedule a snapshot. `name` can be reused only while its snapshot has failed."""
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="owner"))
    if not (name := clean_label(name)):
        raise InvalidError("Give the version a name.", code="name-empty")
    key_columns = {"project_id": project_id, "key": make_label_key(name)}
    snapshot = session.scalar(select(DatasetSnapshot).filter_by(**key_columns))
    if snapshot and _serialize_snapshot(session, snapshot).status != "failed":
        raise ConflictError(
            f"There is already a version named {snapshot.name}, and versions never change.", code="name-taken"
        )
    snapshot = snapshot or DatasetSnapshot(**key_columns)
    snapshot.name, snapshot.note, snapshot.author_id = name, note.strip(), actor.id
    session.add(snapshot)
    session.flush()
    schedule_job(session, BUILD_SNAPSHOT, project_id=project_id, version_id=snapshot.id)
    return _serialize_snapshot(session, snapshot)


def list_snapshots(session: Session, *, actor: Actor, project_id: int) -> list[VersionOut]:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    snapshots = session.scalars(
        select(DatasetSnapshot).filter_by(project_id=project_id).order_by(DatasetSnapshot.id.desc())
    ).all()
    return [_serialize_snapshot(session, snapshot) for snapshot in snapshots]


def get_archive(session: Session, *, actor: Actor, version_id: int) -> tuple[str, str]:
    """Return the archive's file name stem and its blob key."""
    snapshot, project = get_row(
        session, DatasetSnapshot, version_id, actor=actor, role="viewer", resource_name="version"
    )
    if snapshot.blob is None:
        message = _serialize_snapshot(session, snapshot).problem or "This version is still being frozen."
        raise ConflictError(message, code="snapshot-not-ready")
    return f"{project.name} {snapshot.name}", snapshot.blob


def _serialize_snapshot(session: Session, snapshot: DatasetSnapshot) -> VersionOut:
    job = None
    if not snapshot.blob:
        job = get_latest_job(session, BUILD_SNAPSHOT, project_id=snapshot.project_id, version_id=snapshot.id)
    is_running = job is not None and job.status in ("queued", "running")
    return VersionOut(
        id=snapshot.id,
        name=snapshot.name,
        note=snapshot.note,
        author=session.get_one(User, snapshot.author_id).name,
        created_at=snapshot.created_at,
        status="ready" if snapshot.blob else "freezing" if is_running else "failed",
        problem=job.problem if job else None,
        revision=snapshot.revision,
        annotations=snapshot.annotations,
        size=snapshot.size,
        sha256=snapshot.blob,
    )
