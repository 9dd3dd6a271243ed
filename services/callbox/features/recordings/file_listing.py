"""Queries for the Files and Problems pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.io.discovery import SKIP_MESSAGES, SkipReason
from callbox.features.projects.access import get_project
from callbox.features.recordings.processing import is_retriable
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.tables import Duplicate, Folder, Recording, Site, SkippedFile
from callbox.storage.memory_cache import load_data_versions

FILES_PER_PAGE = 100
_MAX_LISTED_PROBLEMS = 500


@dataclass(frozen=True)
class FileListing:
    count: int
    duration_s: float
    pages: int
    # One page of recordings, each with its site's name.
    rows: Sequence[Any]
    # The number of selected recordings with each `ClockIssue`.
    clock_issue_counts: dict[str, int]
    # How many of them have no time at all.
    unknown_time_count: int
    # All of the project's recorders.
    devices: Sequence[str | None]


@dataclass(frozen=True)
class FileGroup:
    count: int
    rows: Sequence[Any]


@dataclass(frozen=True)
class FileProblems:
    failed: FileGroup
    missing: FileGroup
    repaired: FileGroup
    # Each duplicate's name, with the recording that it duplicates.
    duplicates: FileGroup
    retriable: int
    # The names that scans skipped, by reason.
    skipped: dict[SkipReason, FileGroup]


def list_files(session: Session, *, actor: Actor, project_id: int, selection: Selection, page: int) -> FileListing:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    condition = selection.build_condition(project_id, can_view_sensitive_data=project.can_view_sensitive_data)
    totals = select(Recording.time_doubt, func.count(), func.sum(Recording.duration_s), func.count(Recording.clock))
    by_issue = session.execute(totals.where(condition).group_by(Recording.time_doubt)).all()
    count = sum(issue_count for _, issue_count, _, _ in by_issue)
    rows = select(Recording, Site.name).outerjoin(Site).where(condition).order_by(Recording.name, Recording.id)
    devices = select(Recording.device).where(Recording.project_id == project_id, Recording.device.is_not(None))
    return FileListing(
        count=count,
        duration_s=sum(duration_s or 0 for _, _, duration_s, _ in by_issue),
        pages=-(-count // FILES_PER_PAGE),
        rows=session.execute(rows.offset((page - 1) * FILES_PER_PAGE).limit(FILES_PER_PAGE)).all(),
        clock_issue_counts={issue: issue_count for issue, issue_count, _, _ in by_issue if issue},
        unknown_time_count=count - sum(clock_count for *_, clock_count in by_issue),
        devices=session.scalars(devices.distinct().order_by(Recording.device)).all(),
    )


def compute_files_version(session: Session, *, actor: Actor, project_id: int) -> str:
    """Return a value that changes whenever one of the project's recordings is added, changed or removed."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    return str(load_data_versions(session, project_id).recordings)


def find_problems(session: Session, *, actor: Actor, project_id: int) -> FileProblems:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    in_project = Recording.project_id == project_id
    kinds = [(Recording.status == "failed") & ~Recording.missing, Recording.missing, Recording.repair.is_not(None)]
    counts = select(*(func.count().filter(kind) for kind in [*kinds, is_retriable()])).where(in_project)
    *sizes, retriable = session.execute(counts).one()
    query = select(Recording).where(in_project).order_by(Recording.name).limit(_MAX_LISTED_PROBLEMS)
    failed, missing, repaired = (
        FileGroup(size, session.scalars(query.where(kind)).all() if size else [])
        for kind, size in zip(kinds, sizes, strict=True)
    )
    duplicate_query = select(Duplicate.name, Recording).join(Recording).where(in_project)
    duplicates = FileGroup(
        session.scalars(duplicate_query.with_only_columns(func.count(), maintain_column_froms=True)).one(),
        session.execute(duplicate_query.order_by(Duplicate.name).limit(_MAX_LISTED_PROBLEMS)).all(),
    )
    return FileProblems(failed, missing, repaired, duplicates, retriable, _group_skipped_files(session, project_id))


def _group_skipped_files(session: Session, project_id: int) -> dict[SkipReason, FileGroup]:
    in_project = SkippedFile.folder_id.in_(select(Folder.id).where(Folder.project_id == project_id))
    count_query = select(SkippedFile.reason, func.count()).where(in_project).group_by(SkippedFile.reason)
    counts = dict(session.execute(count_query).all())
    names = select(SkippedFile.name).where(in_project).order_by(SkippedFile.name).limit(_MAX_LISTED_PROBLEMS)
    return {
        reason: FileGroup(counts[reason], session.scalars(names.where(SkippedFile.reason == reason)).all())
        for reason in SKIP_MESSAGES
        if reason in counts
    }
