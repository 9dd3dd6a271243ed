"""The data that pages pass to the spectrogram and workspace scripts."""

from typing import Any

from sqlalchemy.orm import object_session

from callbox.actor import Actor
from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.labels.schemas import serialize_labels
from callbox.features.labels.service import Labels
from callbox.features.media.service import get_media_key, get_spectrogram_key
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import get_audio_info
from callbox.features.recordings.tables import Recording, Site
from callbox.features.speech.access_policy import load_mutings


def serialize_recording(recording: Recording, project: Project) -> dict[str, Any]:
    """Return the `Recording` of static/spectrogram/types.js."""
    info, session = get_audio_info(recording), object_session(recording)
    assert session is not None
    site = session.get(Site, recording.site_id) if recording.site_id else None
    [muting] = load_mutings(session, project, [recording])
    return {
        "id": recording.id,
        "picture_key": get_spectrogram_key(recording),
        "media_key": get_media_key(recording, muting),
        "duration_s": info.duration_s,
        "sample_rate": info.sample_rate,
        "channels": info.channels,
        "channel": resolve_analysis_channel(project.channel, info.channels),
        "site": site and site.name,
        "clock": recording.local_start and recording.local_start.isoformat(timespec="milliseconds"),
    }


def serialize_workspace(project: Project, labels: Labels, actor: Actor) -> dict[str, Any]:
    return {
        "project_id": project.id,
        "user": actor.name,
        # Ids repeat between data directories that are served at one URL; the creation time does not.
        "outbox": f"{actor.id}.{project.id}.{project.created_at.timestamp():.0f}",
        "labels": [label.model_dump() for label in serialize_labels(labels)],
    }
