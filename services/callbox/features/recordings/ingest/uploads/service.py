"""Store uploaded files as recordings."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

from sqlalchemy import select

from callbox.actor import Actor
from callbox.audio.io.fingerprint import compute_sha256
from callbox.errors import TooLargeError
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.archive import Archive, load_project_archive
from callbox.features.recordings.ingest.registration import ProbedFile, build_recording, find_duplicate, probe_file
from callbox.features.recordings.names import validate_recording_name
from callbox.features.recordings.processing import EMBED, restore_relinked_recordings
from callbox.features.recordings.sites.matching import SiteMatcher
from callbox.features.recordings.tables import Recording
from callbox.jobs.queue import schedule_jobs
from callbox.storage.backend import Backend


def check_upload(backend: Backend, *, actor: Actor, project_id: int, size: int = 0) -> Project:
    """Check permission and `size` before the request body is read."""
    with backend.read() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    check_size(backend, size)
    return project


def check_size(backend: Backend, size: int) -> None:
    if size > (limit_gb := backend.settings.max_upload_gb) * 1e9:
        raise TooLargeError(
            f"This server takes files of up to {limit_gb:g} GB. Split it, or register it in place.",
            code="file-too-large",
        )


def find_known_recordings(
    backend: Backend, *, actor: Actor, project_id: int, fingerprints: Sequence[str]
) -> Sequence[Recording]:
    """Return the recordings with one of `fingerprints`. The client must compare SHA-256 to confirm a duplicate."""
    with backend.read() as session:
        get_project(session, actor=actor, project_id=project_id, role="annotator")
        same_fingerprint = select(Recording).where(
            Recording.project_id == project_id, Recording.fingerprint.in_(fingerprints)
        )
        recordings = session.scalars(same_fingerprint.where(Recording.sha256.is_not(None), ~Recording.missing)).all()
    return [recording for recording in recordings if not _is_blob_missing(backend, recording)]


def add_recording(
    backend: Backend, *, actor: Actor, project_id: int, name: str, file: BinaryIO, may_move: bool = False
) -> tuple[Recording, bool]:
    return add_recordings(backend, actor=actor, project_id=project_id, files=[(name, file)], may_move=may_move)[0]


def add_recordings(
    backend: Backend, *, actor: Actor, project_id: int, files: Sequence[tuple[str, BinaryIO]], may_move: bool = False
) -> list[tuple[Recording, bool]]:
    """Store `files` and queue their embedding. Return each one's recording, and whether it is a duplicate.

    With `may_move`, the files are moved and not copied, so they must already be flushed to disk.
    """
    largest = max((file.seek(0, io.SEEK_END) for _, file in files), default=0)
    check_upload(backend, actor=actor, project_id=project_id, size=largest)
    uploads = [_UploadedFile(file, probe_file(file, name=validate_recording_name(name))) for name, file in files]
    same_fingerprint = select(Recording).where(
        Recording.project_id == project_id, Recording.fingerprint.in_({upload.probed.fingerprint for upload in uploads})
    )
    with backend.read() as session:
        candidates = session.scalars(same_fingerprint).all()
        archive = load_project_archive(session, backend.settings, project_id)
    candidates = [recording for recording in candidates if not _is_blob_missing(backend, recording)]
    # Each unreadable file gets a row, so that it is listed, but its bytes are not stored.
    unstored = [
        upload
        for upload in uploads
        if not upload.probed.error_message and not upload.is_already_stored(candidates, archive)
    ]
    contents = [upload.file for upload in unstored]
    blobs = map(backend.blobs.move_file, contents) if may_move else backend.blobs.put_many(contents)
    for upload, blob in zip(unstored, blobs, strict=True):
        upload.key = blob.key

    with backend.write() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="annotator")
        lock_project(session, project)
        existing, sites = list(session.scalars(same_fingerprint)), SiteMatcher.from_project(session, project_id)
        added = []
        for upload in uploads:
            if upload.duplicate and not upload.key:
                added.append((upload.duplicate, True))
                continue
            if match := next(filter(upload.matches_recording, existing), None):
                if upload.key and match.id is not None:
                    # The upload replaces a registered file that is gone, or a lost blob.
                    match.sha256, match.path, match.folder_id, match.missing = upload.key, None, None, False
                    restore_relinked_recordings(session, project, Recording.id == match.id)
            else:
                existing.append(build_recording(upload.probed, sites, project_id=project_id, added_by_id=actor.id))
                existing[-1].sha256 = upload.key
            added.append((match or existing[-1], match is not None))
        new = [recording for recording, is_duplicate in added if not is_duplicate]
        session.add_all(new)
        session.flush()
        readable = [{"recording_id": recording.id} for recording in new if recording.sha256]
        schedule_jobs(session, EMBED, project_id=project_id, args=readable)
    return added


def _is_blob_missing(backend: Backend, recording: Recording) -> bool:
    """Return whether an upload's blob is lost, in which case uploading the file again stores it again."""
    return recording.path is None and recording.sha256 is not None and not backend.blobs.has(recording.sha256)


@dataclass
class _UploadedFile:
    file: BinaryIO
    probed: ProbedFile
    duplicate: Recording | None = None
    # Set once its bytes are stored.
    key: str | None = None

    def is_already_stored(self, candidates: Sequence[Recording], archive: Archive) -> bool:
        """Set `duplicate` to the recording with the same bytes, and return whether its file is readable."""
        same_fingerprint = [candidate for candidate in candidates if candidate.fingerprint == self.probed.fingerprint]
        self.duplicate = find_duplicate(same_fingerprint, archive, sha256=cache(lambda: compute_sha256(self.file)))
        return bool(self.duplicate and self.duplicate.sha256 and not self.duplicate.missing)

    def matches_recording(self, recording: Recording) -> bool:
        if recording.fingerprint != self.probed.fingerprint:
            return False
        if self.probed.error_message:
            return recording.get_visible_name(can_view_sensitive_data=True) == self.probed.name
        return recording.id == self.duplicate.id if self.duplicate else recording.sha256 == self.key
