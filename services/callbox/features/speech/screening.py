"""Store the speech spans that screening detects."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy.orm import Session

from callbox.features.recordings.tables import Recording
from callbox.features.speech.tables import Speech, SpeechSource


class ChannelSpeechSpan(NamedTuple):
    start_s: float
    end_s: float
    score: float
    channel: int


def add_speech(
    session: Session, recording: Recording, spans: Iterable[ChannelSpeechSpan], *, source: SpeechSource
) -> None:
    columns = {"project_id": recording.project_id, "recording_id": recording.id, "source": source}
    session.add_all(Speech(**columns, **span._asdict()) for span in spans)
