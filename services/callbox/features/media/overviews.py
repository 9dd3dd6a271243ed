"""Precompute a long recording's spectrogram overview, so that its first view need not read hours of audio."""

from sqlalchemy.orm import Session

from callbox.features.recordings.tables import Recording
from callbox.jobs.queue import JobKind, Priority, schedule_job

COMPUTE_OVERVIEW = JobKind("recordings.summarise", "embed", Priority.NORMAL)
# An hour and a half at 48 kHz. A shorter recording's overview takes a second or two on demand.
MIN_OVERVIEW_FRAMES = 1 << 28


def schedule_overview(session: Session, recording: Recording) -> None:
    if (recording.frames or 0) > MIN_OVERVIEW_FRAMES:
        schedule_job(session, COMPUTE_OVERVIEW, project_id=recording.project_id, recording_id=recording.id)
