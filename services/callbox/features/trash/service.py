"""Move projects and recordings to the trash, from which an owner restores or purges them.

Trashed recordings move, with all their rows, into a container project without members. Queries that filter by
project therefore exclude them without a further condition.
"""

from sqlalchemy import ColumnElement, Table, delete, func, select, type_coerce, update
from sqlalchemy.orm import Session, aliased

from callbox.actor import Actor
from callbox.errors import ConflictError, InvalidError, NotFoundError
from callbox.features.accounts.tables import User
from callbox.features.annotations.tables import LABELLING_TABLES, Annotation, Change
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.members.service import schedule_speech_screening
from callbox.features.projects.tables import Member, Project
from callbox.features.recordings.processing import requeue_embedding
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.service import get_recording
from callbox.features.recordings.tables import Recording
from callbox.features.trash.cache_purge import purge_orphaned_caches
from callbox.features.trash.schemas import BinnedOut
from callbox.jobs.queue import cancel_jobs
from callbox.jobs.tables import Job
from callbox.storage.backend import Backend
from callbox.storage.schema import Base, UtcDateTime, get_utc_now


def trash_project(session: Session, *, actor: Actor, project_id: int) -> None:
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    # Jobs before the project: a worker that stores its result locks them in that order.
    cancel_jobs(session, Job.project_id == project_id)
    lock_project(session, project)
    project.binned_at, project.binned_by_id = get_utc_now(), actor.id


def trash_recording(session: Session, *, actor: Actor, recording_id: int) -> BinnedOut:
    _, project = get_recording(session, actor=actor, recording_id=recording_id, role="owner")
    return trash_recordings(
        session, actor=actor, project_id=project.id, selection=Selection(recording_ids=[recording_id])
    )


def trash_recordings(session: Session, *, actor: Actor, project_id: int, selection: Selection) -> BinnedOut:
    project = get_project(session, actor=actor, project_id=project_id, role="owner")
    condition = selection.build_validated_condition(session, project_id)
    ids = select(Recording.id).where(condition)
    cancel_jobs(session, Job.project_id == project_id, Job.args["recording_id"].as_integer().in_(ids))
    lock_project(session, project)
    count, first_name = session.execute(select(func.count(), func.min(Recording.name)).where(condition)).one()
    if not count:
        raise InvalidError("No recording fits, so none was deleted.", code="selection-empty")
    container = Project(
        name=first_name if count == 1 else f"{first_name} and {count - 1:,} more",
        bin_of_id=project_id,
        binned_at=get_utc_now(),
        binned_by_id=actor.id,
        **{name: getattr(project, name) for name in ("embedder", "window_s", "hop_s", "speed", "channel")},
    )
    session.add(container)
    session.flush()
    _move_recordings(session, condition, container)
    increment_revision(session, project, "recordings")
    return _describe_items(session, Project.id == container.id)[0]


def list_trash(session: Session, *, actor: Actor, project_id: int | None) -> list[BinnedOut]:
    """List the trashed recordings of `project_id` or, if it is None, the trashed projects that `actor` owns."""
    if project_id is None:
        owned = select(Member.project_id).where(Member.user_id == actor.id, Member.role == "owner")
        return _describe_items(session, Project.id.in_(owned))
    get_project(session, actor=actor, project_id=project_id, role="owner")
    return _describe_items(session, Project.bin_of_id == project_id)


def restore_item(session: Session, *, actor: Actor, item_id: int) -> Project:
    """Restore `item_id`, and return the restored project or the project of the restored recordings."""
    item, project = _lock_item(session, actor, item_id)
    unfinished = Recording.status == "processing"
    if item is project:
        project.binned_at = project.binned_by_id = None
    else:
        _reject_duplicates(session, item, project)
        if item.space != project.space:
            readable = update(Recording).where(Recording.project_id == item.id, Recording.frames.is_not(None))
            session.execute(readable.values(status="processing"))
        _move_recordings(session, Recording.project_id == item.id, project)
        _purge_project(session, item.id)
    requeue_embedding(session, project, unfinished)
    schedule_speech_screening(session, project)
    increment_revision(session, project, "recordings", immediate=True)
    return project


def purge_item(backend: Backend, *, actor: Actor, item_id: int) -> int | None:
    """Delete `item_id` permanently and return its parent project's id. Blob garbage collection removes its audio."""
    with backend.write() as session:
        item, _ = _lock_item(session, actor, item_id)
        project_id = item.bin_of_id
        for container_id in [*session.scalars(select(Project.id).where(Project.bin_of_id == item_id)), item_id]:
            _purge_project(session, container_id)
    purge_orphaned_caches(backend)
    return project_id


def _lock_item(session: Session, actor: Actor, item_id: int) -> tuple[Project, Project]:
    parent_id = session.scalar(select(Project.bin_of_id).where(Project.id == item_id))
    project = get_project(
        session,
        actor=actor,
        project_id=parent_id or item_id,
        role="owner",
        resource_name="item in the bin",
        in_trash=not parent_id,
    )
    lock_project(session, project)
    item = session.scalar(select(Project).where(Project.id == item_id, Project.binned_at.is_not(None)))
    if item is None:
        raise NotFoundError("That has just been restored or erased.", code="not-in-trash")
    return item, project


def _move_recordings(session: Session, condition: ColumnElement[bool], project: Project) -> None:
    moved = update(Recording).where(condition).values(project_id=project.id)
    ids = select(Recording.id).where(condition)
    for table in Base.metadata.sorted_tables:
        if "project_id" in table.c and "recording_id" in table.c:
            session.execute(update(table).where(table.c.recording_id.in_(ids)).values(project_id=project.id))
    session.execute(moved.execution_options(synchronize_session=False))


def _reject_duplicates(session: Session, item: Project, project: Project) -> None:
    old = aliased(Recording)
    duplicates = select(Recording.name).join(old, old.sha256 == Recording.sha256)
    if name := session.scalar(duplicates.where(old.project_id == item.id, Recording.project_id == project.id).limit(1)):
        raise ConflictError(
            f"The same sound has been added again since, as {name}. Move that one to the bin first.",
            code="duplicate-recording",
        )


def _purge_project(session: Session, project_id: int) -> None:
    for name, table in LABELLING_TABLES.items():
        record_ids = select(table.id).where(table.project_id == project_id)
        session.execute(delete(Change).where(Change.fact_table == name, Change.fact_id.in_(record_ids)))
    session.execute(delete(Job).where(Job.project_id == project_id))
    projects = Base.metadata.tables[Project.__tablename__]
    _delete_rows(session, projects, projects.c.id == project_id)


def _delete_rows(session: Session, table: Table, condition: ColumnElement[bool]) -> None:
    """Delete the rows that match `condition` after all rows that reference them, following the foreign keys."""
    for other in reversed(Base.metadata.sorted_tables):
        for key in other.foreign_keys:
            if other is not table and key.references(table) and key.ondelete != "SET NULL":
                _delete_rows(session, other, key.parent.in_(select(key.column).where(condition)))
    session.execute(delete(table).where(condition))


def _describe_items(session: Session, condition: ColumnElement[bool]) -> list[BinnedOut]:
    recordings = select(func.count()).where(Recording.project_id == Project.id).scalar_subquery()
    annotations = select(func.count()).where(Annotation.project_id == Project.id, ~Annotation.deleted).scalar_subquery()
    deleted_at = type_coerce(Project.binned_at, UtcDateTime)
    query = select(Project.id, Project.name, Project.bin_of_id, recordings, annotations, User.name, deleted_at)
    query = query.join(User, User.id == Project.binned_by_id).where(condition).order_by(Project.binned_at.desc())
    return [BinnedOut(**dict(zip(BinnedOut.model_fields, row, strict=True))) for row in session.execute(query)]
