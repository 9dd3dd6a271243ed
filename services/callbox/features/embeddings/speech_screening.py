"""Screen newly embedded recordings for speech with BirdNET's class for human voices."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.embeddings.tables import EmbeddingChunk
from callbox.features.projects.members.service import schedule_speech_screening
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import has_birdnet_screening
from callbox.features.speech.screening import ChannelSpeechSpan, add_speech
from callbox.features.speech.tables import Screening
from callbox.learning.embedders.birdnet.speech import CONFIDENT, compute_speech_scores, merge_speech_windows
from callbox.learning.embedders.catalogue import DIMENSIONS
from callbox.storage.backend import Backend
from callbox.storage.embedding_cache import VECTOR_TYPE


def screen_recordings(backend: Backend, session: Session, project: Project, recordings: Sequence[Recording]) -> None:
    """Screen `recordings` for speech. Call this in the transaction that marks them as ready."""
    if has_birdnet_screening(project):
        _screen_with_birdnet(backend, session, project, recordings)
    schedule_speech_screening(session, project)


def _screen_with_birdnet(backend: Backend, session: Session, project: Project, recordings: Sequence[Recording]) -> None:
    """Score each channel only once, so that a reviewer's dismissals are preserved."""
    channels = {recording.id: resolve_analysis_channel(project.channel, recording.channels) for recording in recordings}
    existing_rows = session.scalars(select(Screening).where(Screening.recording_id.in_(channels)))
    screenings = {row.recording_id: row for row in existing_rows if row.channel == channels[row.recording_id]}
    scored_ids = {recording_id for recording_id, row in screenings.items() if row.has_birdnet_scores}
    if not (unscored := [recording for recording in recordings if recording.id not in scored_ids]):
        return
    chunks = select(EmbeddingChunk.recording_id, EmbeddingChunk.blob).where(
        EmbeddingChunk.recording_id.in_([recording.id for recording in unscored]), EmbeddingChunk.space == project.space
    )
    scores = defaultdict(list)
    rows = session.execute(chunks.order_by(EmbeddingChunk.first_window)).all()
    for (recording_id, _), content in zip(rows, backend.blobs.read_each([row.blob for row in rows]), strict=True):
        vectors = np.frombuffer(content, VECTOR_TYPE).reshape(-1, DIMENSIONS["birdnet"])
        scores[recording_id].append(compute_speech_scores(vectors, backend.settings.models_dir))
    grid = project.grid
    for recording in unscored:
        duration_s, channel = recording.duration_s or 0.0, channels[recording.id]
        screening = screenings.get(recording.id) or Screening(recording_id=recording.id, channel=channel)
        spans = merge_speech_windows(
            np.concatenate(scores[recording.id]), grid.get_starts(duration_s), grid.get_ends(duration_s)
        )
        min_score = CONFIDENT if screening.state == "voices" else 0
        retained_spans = [ChannelSpeechSpan(*span, channel) for span in spans if span[2] >= min_score]
        add_speech(session, recording, retained_spans, source="birdnet")
        screening.has_birdnet_scores = True
        session.add(screening)
