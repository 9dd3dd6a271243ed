"""Cache keys for the spectrograms and audio that browsers hold."""

from collections.abc import Collection

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.schemas import ResponseModel
from callbox.features.media.service import get_media_key
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import can_access_speech, load_mutings
from callbox.storage.memory_cache import load_data_versions


class MediaKeyOut(ResponseModel):
    recording_id: int
    key: str = Field(description="Changes with the caller's access level and with what is muted or withheld for them")
    is_restricted: bool = Field(description="Whether any of the recording is muted or withheld for the caller")


class MediaKeysOut(ResponseModel):
    items: list[MediaKeyOut] = Field(description="Omits recordings that are not in the project")
    project_key: str = Field(description="Changes when the caller's muted spans change anywhere in the project")


def list_media_keys(session: Session, *, actor: Actor, project_id: int, recording_ids: Collection[int]) -> MediaKeysOut:
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    query = select(Recording).where(Recording.project_id == project.id, Recording.id.in_(recording_ids))
    recordings = session.scalars(query).all()
    mutings = load_mutings(session, project, recordings)
    items = [
        MediaKeyOut(recording_id=recording.id, key=get_media_key(recording, muting), is_restricted=muting.is_restricted)
        for recording, muting in zip(recordings, mutings, strict=True)
    ]
    return MediaKeysOut(items=items, project_key=_compute_project_key(session, project))


def _compute_project_key(session: Session, project: Project) -> str:
    if can_access_speech(project):
        return "full"
    return f"{project.share_unscreened:d}-{load_data_versions(session, project.id).speech}"
