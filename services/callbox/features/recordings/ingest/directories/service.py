"""Register directories on the server, whose recordings are read in place."""

import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.io.discovery import find_audio, has_suffix, is_system_entry
from callbox.audio.io.fingerprint import compute_fingerprint
from callbox.errors import InvalidError
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.members.service import assign_ownerless_projects
from callbox.features.projects.service import create_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.archive import (
    UNREGISTERED,
    Archive,
    UnreachableError,
    decode_path,
    format_path,
    get_allowed_archive,
    load_project_archive,
    resolve_directory,
    resolve_real_path,
)
from callbox.features.recordings.ingest.directories.unlinking import is_under_directory, unlink_recordings
from callbox.features.recordings.ingest.grants.service import NOT_ALLOWED, SCAN, ensure_grant
from callbox.features.recordings.tables import DirectoryGrant, Duplicate, Folder, Recording, SkippedFile
from callbox.formats.coordinates import redact_coordinates
from callbox.jobs.queue import cancel_jobs, get_latest_job, schedule_job
from callbox.jobs.tables import Job
from callbox.settings import Settings
from callbox.storage.backend import Backend

MAX_SUBDIRECTORIES = 2000
_FINGERPRINT_SAMPLE_SIZE = 20
_NOT_GRANTED = "That folder is not granted to this project. Ask an administrator to grant it."


@dataclass(frozen=True)
class DirectoryState:
    id: int
    path: str
    recordings: int
    # Unlike the scan's own count, this includes the files that a worker could not decode afterwards.
    failed_count: int
    skipped_file_count: int
    # The latest scan, until old jobs are pruned.
    scan: Job | None


@dataclass(frozen=True)
class DirectoryListing:
    # None for the list of root directories.
    path: str | None
    parent: str | None
    folders: list[str]
    recordings: int


def register_directory(
    session: Session, settings: Settings, *, actor: Actor, project_id: int, path: str
) -> DirectoryState:
    """Register and scan `path`, which must be within a granted directory. Registering it again rescans it.

    If `actor` is an administrator, any allowed directory can be registered, and is granted to the project.
    """
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="owner"))
    real_path = _resolve_for_actor(_get_browsable_archive(session, settings, actor, project_id), actor, path)
    if not load_project_archive(session, settings, project_id).contains_path(real_path):
        ensure_grant(session, project_id, real_path, source="administrator", granted_by_id=actor.id)
    return _schedule_scan(session, _ensure_directory(session, project_id, real_path, added_by_id=actor.id))


def rescan_directory(session: Session, *, actor: Actor, folder_id: int) -> DirectoryState:
    return _schedule_scan(session, get_row(session, Folder, folder_id, actor=actor, role="annotator")[0])


def remove_directory(session: Session, *, actor: Actor, folder_id: int) -> None:
    """Unregister a directory. The recordings that no other registered directory contains become missing."""
    _, project = get_row(session, Folder, folder_id, actor=actor, role="owner")
    # Jobs are locked before the project, as in a worker.
    is_scan = (Job.name == SCAN.name) & (Job.args["folder_id"].as_integer() == folder_id)
    cancel_jobs(session, Job.project_id == project.id, is_scan)
    lock_project(session, project)
    in_directory = Recording.folder_id == folder_id
    for other in session.scalars(select(Folder).where(Folder.project_id == project.id, Folder.id != folder_id)).all():
        session.execute(
            update(Recording)
            .where(in_directory, is_under_directory(decode_path(other.path)))
            .values(folder_id=other.id)
        )
    # A scan of a directory that has a duplicate relinks the recording to it.
    duplicate_directory_ids = select(Duplicate.folder_id).join(Recording).where(in_directory).distinct()
    for other_id in set(session.scalars(duplicate_directory_ids)) - {folder_id}:
        schedule_job(session, SCAN, project_id=project.id, folder_id=other_id)
    unlink_recordings(session, project, in_directory, error_message=UNREGISTERED)
    for table in (Duplicate, SkippedFile):
        session.execute(delete(table).where(table.folder_id == folder_id))
    session.execute(update(Recording).where(in_directory).values(folder_id=None))
    session.execute(delete(Folder).where(Folder.id == folder_id))


def list_directories(session: Session, *, actor: Actor, project_id: int) -> list[DirectoryState]:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    directories = session.scalars(select(Folder).where(Folder.project_id == project_id).order_by(Folder.id)).all()
    return [_load_directory_state(session, directory) for directory in directories]


def browse_directories(
    session: Session, settings: Settings, *, actor: Actor, project_id: int, path: str | None
) -> DirectoryListing:
    """List the subdirectories of `path`, or the roots that `actor` can register if `path` is empty."""
    get_project(session, actor=actor, project_id=project_id, role="owner")
    archive = _get_browsable_archive(session, settings, actor, project_id)
    if not path:
        return DirectoryListing(None, None, [format_path(root) for root in archive.roots], 0)
    real_path = _resolve_for_actor(archive, actor, path)
    try:
        with os.scandir(real_path) as listing:
            entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
    except OSError as error:
        raise InvalidError(
            f"The server cannot list the folder {format_path(real_path)}: {error.strerror}.",
            code="directory-unreadable",
        ) from error
    subdirectories = sorted(
        real_path / name for name, is_directory in entries if is_directory and not is_system_entry(name)
    )
    return DirectoryListing(
        path=format_path(real_path),
        parent=format_path(real_path.parent)
        if real_path.parent != real_path and archive.contains_path(real_path.parent)
        else None,
        folders=[
            format_path(directory)
            for directory in subdirectories[:MAX_SUBDIRECTORIES]
            if archive.contains_path(directory)
        ],
        recordings=sum(not is_directory and has_suffix(name) for name, is_directory in entries),
    )


def register_command_line_directory(backend: Backend, path: Path) -> Project:
    """Grant and register `path` for `callbox serve PATH`, in the project that already has it or in a new one."""
    real_path = resolve_real_path(path)
    archive = Archive((real_path,), backend.settings.data_dir)
    resolve_directory(archive, str(real_path), forbidden_message=NOT_ALLOWED)
    fingerprints = _sample_fingerprints(archive, real_path)
    with backend.write() as session:
        project_id = _find_project_for_directory(session, real_path, fingerprints)
        if project_id is None:
            project_id = create_project(
                session, actor=None, name=redact_coordinates(format_path(Path(real_path.name)))[:200] or "Recordings"
            ).id
            assign_ownerless_projects(session)
        ensure_grant(session, project_id, real_path, source="command_line", granted_by_id=None)
        _schedule_scan(session, _ensure_directory(session, project_id, real_path, added_by_id=None))
        return session.get_one(Project, project_id)


def _sample_fingerprints(archive: Archive, directory: Path) -> list[str]:
    fingerprints = []
    for path in islice(find_audio([directory], on_error=lambda _: None), _FINGERPRINT_SAMPLE_SIZE):
        try:
            with archive.open(path) as file:
                fingerprints.append(compute_fingerprint(file))
        except (UnreachableError, OSError):
            continue  # The scan reports it.
    return fingerprints


def _find_project_for_directory(session: Session, real_path: Path, fingerprints: list[str]) -> int | None:
    """Return the id of the project that was granted `real_path`, even if the directory has moved since."""
    query = select(DirectoryGrant).join(Project).where(Project.binned_at.is_(None)).order_by(DirectoryGrant.id)
    grants = session.scalars(query.where(DirectoryGrant.source == "command_line")).all()
    if project_ids := [grant.project_id for grant in grants if decode_path(grant.path) == real_path]:
        return project_ids[0]
    matches = select(Recording.project_id).where(Recording.fingerprint.in_(fingerprints), Recording.frames.is_not(None))
    for grant in grants:
        directory = decode_path(grant.path)
        moved = matches.where(Recording.project_id == grant.project_id, is_under_directory(directory))
        if not directory.is_dir() and (project_id := session.scalar(moved.limit(1))):
            return project_id
    return None


def _get_browsable_archive(session: Session, settings: Settings, actor: Actor, project_id: int) -> Archive:
    """Return the project's granted directories and, for an administrator, the allowed ones."""
    archive = load_project_archive(session, settings, project_id)
    if not actor.is_admin:
        return archive
    allowed = get_allowed_archive(settings)
    other_roots = (root for root in archive.roots if not allowed.contains_path(root))
    return Archive((*allowed.roots, *other_roots), settings.data_dir)


def _resolve_for_actor(archive: Archive, actor: Actor, path: str) -> Path:
    return resolve_directory(archive, path, forbidden_message=NOT_ALLOWED if actor.is_admin else _NOT_GRANTED)


def _ensure_directory(session: Session, project_id: int, real_path: Path, *, added_by_id: int | None) -> Folder:
    path = os.fsencode(real_path)
    directory = session.scalar(select(Folder).where(Folder.project_id == project_id, Folder.path == path))
    if directory is None:
        directory = Folder(project_id=project_id, path=path, added_by_id=added_by_id)
        session.add(directory)
        session.flush()
    return directory


def _schedule_scan(session: Session, directory: Folder) -> DirectoryState:
    schedule_job(session, SCAN, project_id=directory.project_id, folder_id=directory.id)
    return _load_directory_state(session, directory)


def _load_directory_state(session: Session, directory: Folder) -> DirectoryState:
    in_directory = (Recording.folder_id == directory.id) & (Recording.project_id == directory.project_id)
    is_failed = (Recording.status == "failed") & ~Recording.missing
    recording_count, failed_count = session.execute(
        select(func.count(), func.count().filter(is_failed)).where(in_directory)
    ).one()
    scan = get_latest_job(session, SCAN, project_id=directory.project_id, folder_id=directory.id)
    skipped_file_count = session.scalars(select(func.count()).where(SkippedFile.folder_id == directory.id)).one()
    return DirectoryState(
        directory.id,
        redact_coordinates(format_path(directory.path)),
        recording_count,
        failed_count,
        skipped_file_count,
        scan,
    )
