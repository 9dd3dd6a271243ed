"""Find recordings, and open their audio."""

from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.audio.io.reader import Audio, AudioError, AudioInfo, Opener, open_audio
from callbox.errors import ConflictError
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.tables import Project, Role
from callbox.features.recordings.archive import decode_path, load_project_archive
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.tables import Recording
from callbox.storage.backend import Backend


def get_recording(session: Session, *, actor: Actor, recording_id: int, role: Role) -> tuple[Recording, Project]:
    return get_row(session, Recording, recording_id, actor=actor, role=role)


def list_recordings(
    session: Session, *, actor: Actor, project_id: int, selection: Selection, paging: Paging
) -> Sequence[Recording]:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    query = select(Recording).where(
        selection.build_condition(project_id, can_view_sensitive_data=project.can_view_sensitive_data),
        Recording.id > paging.after_id,
    )
    return session.scalars(query.order_by(Recording.id).limit(paging.limit + 1)).all()


def is_unreadable() -> ColumnElement[bool]:
    """Select the failed recordings that nobody can have annotated."""
    return (Recording.status == "failed") & Recording.frames.is_(None)


def remove_unreadable(session: Session, *, actor: Actor, recording_id: int) -> None:
    get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
    removed = delete(Recording).where(Recording.id == recording_id, is_unreadable()).returning(Recording.id)
    if session.scalar(removed) is None:
        raise ConflictError(
            f"Only a file that could not be read can be removed, which recording {recording_id} is not.",
            code="recording-readable",
        )


def get_audio_info(recording: Recording) -> AudioInfo:
    """Return the stored audio properties. Raise `ConflictError` if the file is unreadable or not yet decoded."""
    if recording.sample_rate is None or recording.channels is None or recording.frames is None:
        if recording.status == "failed":
            raise ConflictError(f"{recording.name} could not be read. {recording.problem}", code="recording-unreadable")
        raise ConflictError(
            f"{recording.name} is still waiting to be read. Try again in a moment.", code="recording-not-ready"
        )
    return AudioInfo(
        sample_rate=recording.sample_rate,
        channels=recording.channels,
        frames=recording.frames,
        format=recording.format or "",
        direct=bool(recording.direct),
        repair=recording.repair,
    )


def open_recording(backend: Backend, recording: Recording, *, probe: bool = False) -> Audio:
    """Open the audio, outside any transaction. Only workers may `probe`: a bad file can crash its decoder."""
    info = None if probe else get_audio_info(recording)
    return open_audio(get_file_opener(backend, recording), key=recording.content_key, copies=backend.copies, info=info)


def get_file_opener(backend: Backend, recording: Recording) -> Opener:
    """Return an opener for the original bytes of `recording`, uploaded or registered."""
    if recording.path is None:
        return partial(_open_upload, backend, recording.sha256 or "")
    with backend.read() as session:
        archive = load_project_archive(session, backend.settings, recording.project_id)
    # A cached working copy or tile is served without opening the file, so a revoked grant is checked here too.
    archive.check_path(decode_path(recording.path))
    return partial(archive.open_recording, recording)


def _open_upload(backend: Backend, blob_key: str) -> BinaryIO:
    """Raise `AudioError` for a lost blob, so that a job over many recordings skips only this one."""
    try:
        return backend.blobs.open(blob_key)
    except FileNotFoundError as error:
        raise AudioError(
            "The stored file is missing. Upload it again; its annotations are kept.", code="file-missing"
        ) from error
