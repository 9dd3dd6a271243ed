"""Resumable uploads. Parts are appended to a file in the data directory."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout
from sqlalchemy import delete, select, update

from callbox.actor import Actor
from callbox.audio.io.fingerprint import compute_fingerprint
from callbox.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.recordings.ingest.uploads.service import add_recording, check_size
from callbox.features.recordings.names import validate_recording_name
from callbox.features.recordings.tables import Recording, Upload
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

UNFINISHED_UPLOAD_TTL = timedelta(days=7)
_RESERVED_DISK_BYTES = 256 * 2**20
_LOCK_TIMEOUT_S = 5


def start_upload(
    backend: Backend, *, actor: Actor, project_id: int, name: str, size: int, fingerprint: str, modified: str
) -> Upload:
    """Create an upload, or return the unfinished upload of the same file by `actor`."""
    file = {"name": validate_recording_name(name), "size": size, "fingerprint": fingerprint, "modified": modified}
    with backend.write() as session:
        lock_project(session, get_project(session, actor=actor, project_id=project_id, role="annotator"))
        check_size(backend, size)
        for stale_id in session.scalars(
            delete(Upload).where(Upload.touched_at < get_utc_now() - UNFINISHED_UPLOAD_TTL).returning(Upload.id)
        ):
            _remove_files(backend, stale_id)
        identity = {"project_id": project_id, "user_id": actor.id, **file}
        upload = session.scalar(select(Upload).filter_by(**identity)) or Upload(**identity, received=0)
        upload.touched_at = get_utc_now()
        session.add(upload)
        session.flush()
        upload.received = _count_received_bytes(backend, upload)
        # Finishing copies the file into the blob directory, which is on the same disk.
        required_bytes = size - upload.received + (0 if backend.settings.blobs_in_database else size)
        if required_bytes + _RESERVED_DISK_BYTES > shutil.disk_usage(backend.settings.data_dir).free:
            raise TooLargeError(
                f"The server's disk has no room for this file ({size:,} bytes). Tell the administrator.",
                code="disk-full",
            )
    return upload


def get_upload(backend: Backend, *, actor: Actor, upload_id: int) -> Upload:
    with backend.read() as session:
        upload, _ = get_row(session, Upload, upload_id, actor=actor, role="annotator")
    if upload.user_id != actor.id:
        raise NotFoundError(f"The upload with upload_id {upload_id} belongs to another user.", code="not-found")
    upload.received = _count_received_bytes(backend, upload)
    return upload


def append_part(backend: Backend, *, actor: Actor, upload_id: int, offset: int, part: bytes) -> Upload:
    with _lock_upload(backend, actor, upload_id) as (upload, file):
        if offset != upload.received:
            raise _build_offset_error(upload)
        if offset + len(part) > upload.size:
            raise InvalidError(
                f"This part ends at byte {offset + len(part):,}, but the upload's size is {upload.size:,}.",
                code="upload-size-exceeded",
            )
        # A crash may have left bytes after the last committed part.
        file.truncate(offset)
        file.write(part)
        file.flush()
        os.fsync(file.fileno())
        upload.received += len(part)
        with backend.write() as session:
            session.execute(
                update(Upload).filter_by(id=upload_id).values(received=upload.received, touched_at=get_utc_now())
            )
    return upload


def finish_upload(backend: Backend, *, actor: Actor, upload_id: int) -> tuple[Recording, bool]:
    """Create a recording from a complete upload. Return it, and whether it is a duplicate."""
    with _lock_upload(backend, actor, upload_id) as (upload, file):
        if upload.received != upload.size:
            raise _build_offset_error(upload)
        result = None
        if compute_fingerprint(file) == upload.fingerprint:
            result = add_recording(
                backend, actor=actor, project_id=upload.project_id, name=upload.name, file=file, may_move=True
            )
        _delete_upload_row(backend, upload_id)
    _remove_files(backend, upload_id)
    if result is None:
        raise InvalidError(
            "What arrived does not match the file's fingerprint. It may have changed; send it again.",
            code="fingerprint-mismatch",
        )
    return result


def cancel_upload(backend: Backend, *, actor: Actor, upload_id: int) -> None:
    with _lock_upload(backend, actor, upload_id):
        _delete_upload_row(backend, upload_id)
    _remove_files(backend, upload_id)


@contextmanager
def _lock_upload(backend: Backend, actor: Actor, upload_id: int) -> Iterator[tuple[Upload, BinaryIO]]:
    """Lock the upload, so that a retry cannot write concurrently with the request that it replaces."""
    upload = get_upload(backend, actor=actor, upload_id=upload_id)
    path = _get_part_path(backend, upload_id)
    try:
        file_lock = FileLock(path.with_suffix(".lock")).acquire(timeout=_LOCK_TIMEOUT_S)
    except Timeout as error:
        raise ConflictError(
            f"Another request is writing to the upload with upload_id {upload_id}.",
            code="upload-locked",
            received=upload.received,
        ) from error
    with file_lock:
        upload = get_upload(backend, actor=actor, upload_id=upload_id)
        with path.open("a+b") as file:
            yield upload, file


def _build_offset_error(upload: Upload) -> ConflictError:
    message = f"The server has {upload.received:,} of {upload.size:,} bytes. Go on from there."
    return ConflictError(message, code="upload-offset-mismatch", received=upload.received)


def _count_received_bytes(backend: Backend, upload: Upload) -> int:
    """Return the number of bytes that are both committed in `upload.received` and on this server's disk."""
    try:
        return min(upload.received, _get_part_path(backend, upload.id).stat().st_size)
    except FileNotFoundError:
        return 0


def _delete_upload_row(backend: Backend, upload_id: int) -> None:
    with backend.write() as session:
        session.execute(delete(Upload).filter_by(id=upload_id))


def _remove_files(backend: Backend, upload_id: int) -> None:
    for suffix in (".part", ".lock"):
        with suppress(OSError):
            _get_part_path(backend, upload_id).with_suffix(suffix).unlink()


def _get_part_path(backend: Backend, upload_id: int) -> Path:
    return backend.settings.data_dir / "uploads" / f"{upload_id}.part"
