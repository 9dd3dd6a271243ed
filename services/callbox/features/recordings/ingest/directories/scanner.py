"""Scan a registered directory: add new files, relink moved files, and mark absent files as missing."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from callbox.audio.io.discovery import SkipReason, find_audio
from callbox.audio.io.fingerprint import compute_sha256
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.archive import (
    MISSING,
    MISSING_FILE_ERRORS,
    UnreachableError,
    decode_path,
    format_path,
    is_unchanged,
    load_project_archive,
)
from callbox.features.recordings.ingest.directories.skipped_files import store_skipped_files
from callbox.features.recordings.ingest.registration import ProbedFile, build_recording, find_duplicate, probe_file
from callbox.features.recordings.names import normalize_recording_name
from callbox.features.recordings.processing import EMBED_BACKLOG, restore_relinked_recordings
from callbox.features.recordings.service import is_unreadable
from callbox.features.recordings.sites.matching import SiteMatcher
from callbox.features.recordings.start_times import update_start_times
from callbox.features.recordings.tables import Duplicate, Folder, Recording
from callbox.formats.coordinates import redact_coordinates
from callbox.jobs.leases import JobContext, JobError
from callbox.jobs.queue import schedule_jobs
from callbox.storage.batching import iter_batches

MAX_FILES = 1_000_000
_BATCH_SIZE = 500
_MAX_WARNINGS = 20

SizeAndMtime = tuple[int, int]


@dataclass(frozen=True)
class _ScannedFile:
    path: bytes
    mtime_ns: int
    probed: ProbedFile


class DirectoryScanner:
    """Commits in batches and skips known files, so an interrupted scan can simply run again."""

    def __init__(self, context: JobContext, folder_id: int) -> None:
        self._context = context
        with context.backend.read() as session:
            directory = session.get(Folder, folder_id)
            # A cancelled scan can be retried after its directory was removed, and SQLite reuses the id.
            if directory is None or directory.project_id != context.project_id:
                raise JobError("The folder was removed from the project.")
            self._directory = directory
            self._archive = load_project_archive(session, context.backend.settings, self._directory.project_id)
        self._root = decode_path(self._directory.path)
        self._in_project = Recording.project_id == self._directory.project_id
        self._counts = Counter(dict.fromkeys(("added", "failed", "relinked", "duplicates", "missing"), 0))
        self._warnings: list[str] = []
        # This directory's recordings whose file has not been found yet.
        self._unseen_ids: set[int] = set()
        self._skipped: set[tuple[str, SkipReason]] = set()

    def run(self) -> None:
        if not self._archive.contains_path(self._root):
            raise JobError("This folder is no longer granted to the project. Ask an administrator to grant it.")
        paths = self._find_changed_paths()
        store_skipped_files(self._context, self._directory.id, self._skipped)
        for index, batch in enumerate(iter_batches(paths, _BATCH_SIZE)):
            self._report_progress(index * _BATCH_SIZE / len(paths))
            self._ingest_batch([self._probe_path(path) for path in batch], progress=index * _BATCH_SIZE / len(paths))
        self._mark_missing()
        self._report_progress(1)
        if not self._root.is_dir():
            raise JobError("The folder is not there. If its drive is unplugged, plug it in and rescan.")

    def _report_progress(self, progress: float) -> None:
        self._context.report_progress(progress, **self._counts, warnings=self._warnings)

    def _find_changed_paths(self) -> list[bytes]:
        stats_by_path = self._list_files()
        with self._context.backend.read() as session:
            query = select(Recording.id, Recording.folder_id, Recording.path, Recording.size, Recording.mtime_ns)
            # By `folder_id` too, so that a recording in the trash is not added again.
            is_known = self._in_project | (Recording.folder_id == self._directory.id)
            for row in session.execute(query.where(is_known, Recording.path.is_not(None), ~Recording.missing)):
                if stats_by_path.get(row.path) == (row.size, row.mtime_ns):
                    del stats_by_path[row.path]
                elif row.folder_id == self._directory.id:
                    self._unseen_ids.add(row.id)
            stale_ids = []
            duplicate_query = select(Duplicate, Recording.size, Recording.missing).join(Recording)
            for duplicate, size, missing in session.execute(
                duplicate_query.where(Duplicate.folder_id == self._directory.id)
            ):
                # A duplicate whose original is missing is probed again, and replaces it.
                if stats_by_path.get(duplicate.path) == (size, duplicate.mtime_ns) and not (
                    missing or duplicate.recording_id in self._unseen_ids
                ):
                    del stats_by_path[duplicate.path]
                    self._counts["duplicates"] += 1
                else:
                    stale_ids.append(duplicate.id)
        for ids in iter_batches(stale_ids, _BATCH_SIZE):
            with self._context.write() as session:
                session.execute(delete(Duplicate).where(Duplicate.id.in_(ids)))
        return list(stats_by_path)

    def _list_files(self) -> dict[bytes, SizeAndMtime]:
        stats_by_path: dict[bytes, SizeAndMtime] = {}
        for path in find_audio(
            [self._root] if self._root.is_dir() else [], on_error=self._record_warning, on_skip=self._record_skip
        ):
            with suppress(FileNotFoundError):
                status = path.stat()
                stats_by_path[os.fsencode(path)] = status.st_size, status.st_mtime_ns
            if len(stats_by_path) > MAX_FILES:
                raise JobError(f"The folder holds over {MAX_FILES:,} recordings. Register its subfolders one by one.")
            self._context.report_progress(0, found=len(stats_by_path))
        self._counts["found"] = len(stats_by_path)
        return stats_by_path

    def _record_warning(self, error: OSError) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            directory = redact_coordinates(format_path(Path(error.filename)))
            self._warnings.append(f"{directory} could not be listed: {error.strerror}.")

    def _record_skip(self, path: Path, reason: SkipReason) -> None:
        if len(self._skipped) < MAX_FILES:
            self._skipped.add((redact_coordinates(self._get_relative_name(os.fsencode(path))), reason))
        self._context.report_progress(0)

    def _get_relative_name(self, path: bytes) -> str:
        return normalize_recording_name(format_path(path[len(os.path.dirname(self._directory.path)) :]))  # noqa: PTH120

    def _probe_path(self, path: bytes) -> _ScannedFile:
        name = self._get_relative_name(path)
        try:
            with self._archive.open(decode_path(path)) as file:
                return _ScannedFile(path, os.fstat(file.fileno()).st_mtime_ns, probe_file(file, name=name))
        except UnreachableError as error:
            error_message = str(error)
        except OSError as error:
            error_message = f"The server cannot read the file: {error.strerror}."
        # With no size or time to compare, the next scan tries it again.
        return _ScannedFile(path, 0, ProbedFile(name, error_message=error_message))

    def _ingest_batch(self, files: Sequence[_ScannedFile], *, progress: float) -> None:
        candidates: dict[str, list[Recording]] = defaultdict(list)
        with self._context.backend.read() as session:
            sites = SiteMatcher.from_project(session, self._directory.project_id)
            fingerprints = [file.probed.fingerprint for file in files if not file.probed.error_message]
            for candidate in session.scalars(
                select(Recording).where(self._in_project, Recording.fingerprint.in_(fingerprints))
            ):
                candidates[candidate.fingerprint].append(candidate)
            # A trashed recording is relinked too, or its file would be added again without annotations or muting.
            trash_project_ids = select(Project.id).where(Project.bin_of_id == self._directory.project_id)
            others = Recording.fingerprint.in_(set(fingerprints).difference(candidates))
            for candidate in session.scalars(
                select(Recording).where(Recording.project_id.in_(trash_project_ids), others)
            ):
                if not self._is_at_stored_path(candidate):
                    candidates[candidate.fingerprint].append(candidate)
        known = [candidate for group in candidates.values() for candidate in group]
        added, relinked, duplicates = [], [], []
        for file in files:
            group = [] if file.probed.error_message else candidates[file.probed.fingerprint]
            try:
                recording, get_sha256 = self._find_duplicate(file, group) if group else (None, None)
            except (UnreachableError, OSError):  # The file disappeared during the scan.
                continue
            if recording is None:
                recording = build_recording(
                    file.probed, sites, project_id=self._directory.project_id, added_by_id=self._directory.added_by_id
                )
                recording.sha256 = get_sha256
                group.append(recording)
                added.append(self._set_location(recording, file))
            elif self._is_at_stored_path(recording):
                duplicates.append((file, recording))
            elif recording.project_id != self._directory.project_id:
                self._set_location(recording, file).problem = (
                    None if recording.problem in MISSING_FILE_ERRORS else recording.problem
                )
            else:
                relinked.append(self._relink_recording(recording, file, sites))
            if len(group) > 1 or recording.sha256:
                self._report_progress(progress)
        with self._context.write() as session:
            self._store_batch(session, known + added, added, relinked, duplicates)

    def _find_duplicate(self, file: _ScannedFile, group: list[Recording]) -> tuple[Recording | None, str | None]:
        for candidate in group:
            # A move preserves the name and mtime, so matching on those avoids hashing the whole archive.
            same_name = candidate.path and decode_path(candidate.path).name == decode_path(file.path).name
            if same_name and candidate.mtime_ns == file.mtime_ns and not self._is_at_stored_path(candidate):
                return candidate, None

        @cache
        def get_sha256() -> str:
            with self._archive.open(decode_path(file.path)) as opened:
                return compute_sha256(opened)

        duplicate = find_duplicate(group, self._archive, sha256=get_sha256)
        return duplicate, None if duplicate else get_sha256()

    def _is_at_stored_path(self, recording: Recording) -> bool:
        if recording.path is None:
            return True
        try:
            with self._archive.open(decode_path(recording.path)) as file:
                return not recording.missing and is_unchanged(recording, os.fstat(file.fileno()))
        except UnreachableError:
            return False

    def _set_location(self, recording: Recording, file: _ScannedFile) -> Recording:
        recording.folder_id, recording.path, recording.mtime_ns = self._directory.id, file.path, file.mtime_ns
        recording.missing = False
        return recording

    def _relink_recording(self, recording: Recording, file: _ScannedFile, sites: SiteMatcher) -> Recording:
        self._unseen_ids.discard(recording.id)
        self._counts["relinked"] += recording.missing or recording.path != file.path
        recording.rename(file.probed.name)
        metadata = file.probed.metadata
        # Users often fix a wrong time by renaming files. A clock correction takes precedence over that.
        is_corrected = recording.clock_correction_s or recording.time_source == "manual"
        if metadata.clock and metadata.clock != recording.clock and not is_corrected:
            recording.clock, recording.clock_offset_s = metadata.clock, metadata.utc_offset_s
            recording.time_source = metadata.time_source
        if recording.site_id is None and (site := sites.match_site(file.probed.name, recording.device)):
            recording.site_id = site.id
        return self._set_location(recording, file)

    def _store_batch(
        self,
        session: Session,
        touched: list[Recording],
        added: list[Recording],
        relinked: list[Recording],
        duplicates: list[tuple[_ScannedFile, Recording]],
    ) -> None:
        project = self._lock_project(session)
        session.add_all(touched)
        session.flush()
        readable = [{"recording_id": recording.id} for recording in added if recording.status == "processing"]
        schedule_jobs(session, EMBED_BACKLOG, project_id=project.id, args=readable)
        session.add_all(
            Duplicate(
                folder_id=self._directory.id,
                recording_id=original.id,
                name=redact_coordinates(file.probed.name),
                path=file.path,
                mtime_ns=file.mtime_ns,
            )
            for file, original in duplicates
        )
        if relinked:
            condition = Recording.id.in_([recording.id for recording in relinked])
            update_start_times(session, condition)
            restore_relinked_recordings(session, project, condition)
        self._counts.update(added=len(readable), failed=len(added) - len(readable), duplicates=len(duplicates))

    def _mark_missing(self) -> None:
        for ids in iter_batches(sorted(self._unseen_ids), _BATCH_SIZE):
            with self._context.write() as session:
                project = self._lock_project(session)
                is_unseen = self._in_project & Recording.id.in_(ids) & (Recording.folder_id == self._directory.id)
                session.execute(delete(Recording).where(is_unseen, is_unreadable()))
                session.execute(update(Recording).where(is_unseen).values(missing=True, problem=MISSING))
                increment_revision(session, project, "recordings")
        with self._context.write() as session:
            missing = self._in_project & (Recording.folder_id == self._directory.id) & Recording.missing
            self._counts["missing"] = session.scalar(select(func.count()).where(missing)) or 0
            _rename_replaced(session, self._in_project & Recording.missing)

    def _lock_project(self, session: Session) -> Project:
        project = session.get_one(Project, self._directory.project_id)
        lock_project(session, project)
        return project


def _rename_replaced(session: Session, missing: ColumnElement[bool]) -> None:
    """Rename missing recordings whose path was reused. Exports match by name, so they would mislabel the new file."""
    other = aliased(Recording)
    same_name = (other.project_id == Recording.project_id) & (other.name == Recording.name)
    is_replaced = exists().where(same_name, other.path == Recording.path, ~other.missing)
    for recording in session.scalars(select(Recording).where(missing, is_replaced)).all():
        name = PurePosixPath(recording.exact_name or recording.name)
        recording.rename(str(name.with_name(f"replaced {recording.id} {name.name}")))
