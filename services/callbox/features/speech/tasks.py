"""Screen every channel for speech with the voice detector, once the audio could be shared."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from callbox.audio.errors import AudioError
from callbox.audio.io.reader import Audio
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import open_recording
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import load_screening_states
from callbox.features.speech.moderation import build_unscreened_condition
from callbox.features.speech.screening import ChannelSpeechSpan, add_speech
from callbox.features.speech.tables import Screening, ScreeningState, Speech
from callbox.jobs.leases import JobContext
from callbox.learning import vad
from callbox.learning.embedders.birdnet.release import ModelUnavailableError
from callbox.learning.embedders.birdnet.speech import CONFIDENT, merge_speech_windows
from callbox.settings import Settings
from callbox.storage.batching import iter_batches
from callbox.storage.database import build_upsert
from callbox.storage.schema import get_utc_now

_CHUNK_TIME_LIMIT_S = 10
_RECORDING_BATCH_SIZE = 100
_FAILURE_BATCH_SIZE = 500
# A thousand recordings must not each wait for a download that has just failed.
_RETRY_S = 300


def screen_voices(context: JobContext, *, for_export: bool = False) -> None:
    """Screen the project's unscreened recordings or, with `for_export`, only those that exports wait for."""
    is_requested = exists().where(Screening.recording_id == Recording.id, Screening.wanted, Screening.state != "voices")
    is_pending = (Recording.project_id == context.project_id) & (
        is_requested if for_export else build_unscreened_condition()
    )
    after_id, done = context.state.get("after_id", 0), context.state.get("done", 0)
    deadline = time.monotonic() + _CHUNK_TIME_LIMIT_S
    with context.backend.read() as session:
        remaining_query = select(Recording).where(is_pending, Recording.id > after_id)
        recordings = session.scalars(remaining_query.order_by(Recording.id).limit(_RECORDING_BATCH_SIZE)).all()
    if not recordings:
        return
    try:
        detector = load_voice_detector(context.backend.settings)
    except ModelUnavailableError as error:
        # The job runs again for every new recording, and must not rewrite the whole project each time.
        # With NOT EXISTS and stale statistics, Postgres compares every recording with every screening.
        is_marked = (Screening.recording_id == Recording.id) & (Screening.state == "unavailable")
        is_unmarked = select(func.count()).where(is_marked).scalar_subquery() == 0
        _mark_failed(context, is_pending if for_export else is_unmarked & is_pending, "unavailable")
        context.report_progress(1.0, unavailable=str(error))
        return
    with context.backend.read() as session:
        total = done + session.scalars(remaining_query.with_only_columns(func.count(Recording.id))).one()
    for recording in recordings:
        try:
            _screen_recording(context, detector, recording, done=done, total=total)
        except (AudioError, OSError):
            _mark_failed(context, Recording.id == recording.id, "unreadable")
        after_id, done = recording.id, done + 1
        if time.monotonic() > deadline:
            break
    # The last chunk finds no recordings, unless more have become ready meanwhile.
    context.schedule_continuation(after_id=after_id, done=done)


def detect_speech(
    detector: vad.VoiceDetector, audio: Audio, channels: Sequence[int], report_progress: Callable[[float], None]
) -> list[ChannelSpeechSpan]:
    """Return the spans with speech on any of `channels`. Speech on several channels gives one span."""
    starts, ends = vad.GRID.get_starts(audio.info.duration_s), vad.GRID.get_ends(audio.info.duration_s)
    flat_scores: list[float] = []
    for channel in channels:
        for batch in detector.iter_scores(audio, channel):
            flat_scores += batch.tolist()
            report_progress(len(flat_scores) / (len(channels) * len(starts)))
    scores = np.reshape(flat_scores, (len(channels), len(starts)))
    spans = []
    for start_s, end_s, score in merge_speech_windows(scores.max(axis=0), starts, ends, threshold=vad.THRESHOLD):
        channel_scores = scores[:, (starts >= start_s) & (ends <= end_s)].max(axis=1)
        spans.append(ChannelSpeechSpan(start_s, end_s, score, channels[channel_scores.argmax()]))
    return spans


def find_unscreened_channels(session: Session, recording: Recording) -> list[int]:
    states = load_screening_states(session, [recording.id])[recording.id]
    return [channel for channel in range(recording.channels or 1) if states.get(channel) != "voices"]


def store_screening(session: Session, recording: Recording, spans: Sequence[ChannelSpeechSpan]) -> None:
    """Release all channels of `recording`, and replace BirdNET's low-confidence spans with `spans`."""
    # An export's job and a background job may both have screened it.
    if not (channels := find_unscreened_channels(session, recording)):
        return
    _upsert_states(session, [(recording.id, channel) for channel in channels], "voices")
    is_low_confidence = (Speech.source == "birdnet") & (Speech.score < CONFIDENT) & Speech.judged_at.is_(None)
    session.execute(delete(Speech).where(Speech.recording_id == recording.id, is_low_confidence))
    add_speech(session, recording, spans, source="voices")


def load_voice_detector(settings: Settings) -> vad.VoiceDetector:
    """Raise `ModelUnavailableError` with the reason if the detector can be neither read nor downloaded."""
    path = settings.silero_path or settings.models_dir / vad.FILE_NAME
    if settings.silero_path is None and not path.exists():
        # A server with `birdnet_path` set is assumed to be offline.
        if settings.birdnet_path is not None:
            raise ModelUnavailableError("CALLBOX_BIRDNET_PATH turns downloads off, and CALLBOX_SILERO_PATH is not set.")
        if error_message := _download_detector(settings.models_dir, settings.silero_url, int(time.time() / _RETRY_S)):
            raise ModelUnavailableError(error_message)
    return _read_detector(path)


def _screen_recording(
    context: JobContext, detector: vad.VoiceDetector, recording: Recording, *, done: int, total: int
) -> None:
    with context.backend.read() as session:
        if not (channels := find_unscreened_channels(session, recording)):
            return
    audio = open_recording(context.backend, recording)
    spans = detect_speech(
        detector, audio, channels, lambda progress: context.report_progress((done + progress) / max(total, done + 1))
    )
    with context.write() as session:
        increment_revision(session, session.get_one(Project, context.project_id), "recordings")
        # The recording may have been trashed or purged meanwhile.
        if current := session.get(Recording, recording.id):
            store_screening(session, current, spans)


def _mark_failed(context: JobContext, condition: ColumnElement[bool], state: ScreeningState) -> None:
    """Record why the recordings matching `condition` stay withheld, which lets an owner share them."""
    with context.backend.read() as session:
        recording_ids = session.scalars(select(Recording.id).where(condition)).all()
    # Short transactions, because every writer to the project waits for this lock.
    for batch_ids in iter_batches(recording_ids, _FAILURE_BATCH_SIZE):
        with context.write() as session:
            lock_project(session, session.get_one(Project, context.project_id))
            rows = session.execute(select(Recording.id, Recording.channels).where(Recording.id.in_(batch_ids)))
            keys = [(recording_id, channel) for recording_id, count in rows for channel in range(count or 1)]
            _upsert_states(session, keys, state)


def _upsert_states(session: Session, keys: Sequence[tuple[int, int]], state: ScreeningState) -> None:
    """Set `state` for each `(recording_id, channel)` in `keys` that is not screened yet."""
    values = {"state": state, "wanted": False, "failed_at": None if state == "voices" else get_utc_now()}
    statement = build_upsert(session, Screening).on_conflict_do_update(
        index_elements=[Screening.recording_id, Screening.channel], set_=values, where=Screening.state != "voices"
    )
    if rows := [{"recording_id": recording_id, "channel": channel, **values} for recording_id, channel in keys]:
        session.connection().execute(statement, rows)


@lru_cache(maxsize=1)
def _download_detector(models_dir: Path, url: str, retry_period: int) -> str | None:
    """Return the error message of a failed download, which is cached for `retry_period`."""
    try:
        vad.load_voice_detector(models_dir, source=None, url=url)
    except ModelUnavailableError as error:
        return str(error)
    return None


@lru_cache(maxsize=1)
def _read_detector(path: Path) -> vad.VoiceDetector:
    return vad.load_voice_detector(path.parent, source=path, url="")
