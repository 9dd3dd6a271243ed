"""Who may hear which span. All audio and spectrograms for users pass through `load_muting`.

Functions that take a `project` use the caller's role on it, so load it for that user with `get_project`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, Select, SQLColumnExpression, case, false, func, select, true
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.io.reader import Audio
from callbox.audio.muting import MutedAudio
from callbox.errors import ConflictError
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import open_recording
from callbox.features.recordings.tables import Recording
from callbox.features.speech.tables import FAILED_STATES, Screening, ScreeningState, Speech
from callbox.intervals import Span, merge_spans
from callbox.storage.backend import Backend

ChannelStates = dict[int, ScreeningState]


@dataclass(frozen=True)
class Muting:
    """The spans and channels of one recording that are muted for one user."""

    has_full_access: bool = False
    spans: Sequence[Span] = ()
    # The audible channels, or None for all of them.
    channels: frozenset[int] | None = None

    @property
    def is_restricted(self) -> bool:
        return bool(self.spans) or self.channels is not None

    @property
    def version(self) -> str:
        """Identify the access level, the muted spans and the audible channels."""
        if self.has_full_access:
            return "full"
        channels = None if self.channels is None else sorted(self.channels)
        return hashlib.sha256(repr((list(self.spans), channels)).encode()).hexdigest()[:16]

    def apply(self, audio: Audio) -> MutedAudio:
        return MutedAudio(audio, self.spans, channels=self.channels)


def open_muted_audio(backend: Backend, recording: Recording, *, actor: Actor) -> MutedAudio:
    """Open `recording` with the muting that applies to `actor`. Call this outside any transaction."""
    with backend.read() as session:
        project = get_project(
            session, actor=actor, project_id=recording.project_id, role="viewer", resource_name="recording"
        )
        muting = load_muting(session, project, recording)
    return muting.apply(open_recording(backend, recording))


def load_muting(session: Session, project: Project, recording: Recording) -> Muting:
    """Return the user's muting, to apply after the transaction. Raise `ConflictError` if no channel is audible."""
    channels = load_audible_channels(session, project, recording)
    return Muting(can_access_speech(project), load_spans_muted_for_user(session, project, recording.id), channels)


def load_mutings(session: Session, project: Project, recordings: Sequence[Recording]) -> list[Muting]:
    """Return the user's muting of each of `recordings`. A withheld recording has an empty set of channels."""
    if can_access_speech(project):
        return [Muting(has_full_access=True)] * len(recordings)
    recording_ids = [recording.id for recording in recordings]
    spans, states = load_muted_spans(session, project, recording_ids), load_screening_states(session, recording_ids)
    return [
        Muting(spans=spans[recording.id], channels=find_released_channels(project, recording, states[recording.id]))
        for recording in recordings
    ]


def load_muted_spans(
    session: Session, project: Project, recording_ids: Collection[int] | Select[int] | None = None
) -> defaultdict[int, list[Span]]:
    """Return the muted spans by recording id, regardless of role. They count as no effort, and are not exported."""
    spans: defaultdict[int, list[Span]] = defaultdict(list)
    if project.mute_speech:
        condition = Speech.project_id == project.id if recording_ids is None else Speech.recording_id.in_(recording_ids)
        query = select(Speech.recording_id, Speech.start_s, Speech.end_s).where(condition, ~Speech.cleared)
        for recording_id, start_s, end_s in session.execute(query):
            spans[recording_id].append((start_s, end_s))
        spans.update({recording_id: merge_spans(recording_spans) for recording_id, recording_spans in spans.items()})
    return spans


def load_spans_muted_for_user(session: Session, project: Project, recording_id: int) -> list[Span]:
    return [] if can_access_speech(project) else load_muted_spans(session, project, [recording_id])[recording_id]


def load_audible_channels(session: Session, project: Project, recording: Recording) -> frozenset[int] | None:
    """Return the channels that the user may hear, or None for all. Raise `ConflictError` if there is none."""
    if can_access_speech(project):
        return None
    states = load_screening_states(session, [recording.id])[recording.id]
    channels = find_released_channels(project, recording, states)
    if channels is None or channels:
        return channels
    if any(state in FAILED_STATES for state in states.values()):
        raise ConflictError(
            f"{recording.name} could not be screened for speech. An owner can agree to share it, under Privacy.",
            code="speech-screening-failed",
        )
    raise ConflictError(
        f"{recording.name} is still waiting to be screened for speech. Try again in a moment.", code="speech-unscreened"
    )


def load_screening_states(session: Session, recording_ids: Collection[int]) -> defaultdict[int, ChannelStates]:
    states: defaultdict[int, ChannelStates] = defaultdict(dict)
    query = select(Screening.recording_id, Screening.channel, Screening.state)
    for recording_id, channel, state in session.execute(query.where(Screening.recording_id.in_(recording_ids))):
        states[recording_id][channel] = state
    return states


def find_released_channels(project: Project, recording: Recording, states: ChannelStates) -> frozenset[int] | None:
    """Return the channels that are screened or that an owner shares, or None for all. `is_released` is its SQL form."""
    all_channels = range(recording.channels or 1)
    is_queued = "waiting" in states.values() or (recording.status == "processing" and has_birdnet_screening(project))
    default_state = "waiting" if is_queued else None
    released_states = ("voices", *FAILED_STATES, None) if project.share_unscreened else ("voices",)
    channels = frozenset(channel for channel in all_channels if states.get(channel, default_state) in released_states)
    return None if len(channels) == len(all_channels) else channels


def is_released(project: Project) -> ColumnElement[bool]:
    """Match the recordings whose analysis channel is screened, or shared by an owner."""
    state = select_screening_state(project)
    if not project.share_unscreened:
        return func.coalesce(state, "waiting") == "voices"
    is_queued = (Recording.status == "processing") if has_birdnet_screening(project) else false()
    return func.coalesce(state, case((is_queued, "waiting"), else_="shared")) != "waiting"


def is_shared(project: Project) -> ColumnElement[bool]:
    """Match the recordings whose analysis channel the user may hear."""
    return true() if can_access_speech(project) else is_released(project)


def select_analysis_channel(project: Project) -> ColumnElement[int]:
    """Return the SQL form of `resolve_analysis_channel`."""
    return case((Recording.channels > project.channel, project.channel), else_=Recording.channels - 1)


def is_analysis_channel_screening(project: Project) -> ColumnElement[bool]:
    """Match the screening of a recording's analysis channel."""
    return (Screening.recording_id == Recording.id) & (Screening.channel == select_analysis_channel(project))


def select_screening_state(project: Project) -> ScalarSelect[ScreeningState]:
    """Select the state of a recording's analysis channel: null if no screening has been queued or attempted."""
    return (
        select(Screening.state)
        .where(is_analysis_channel_screening(project))
        .correlate_except(Screening)
        .scalar_subquery()
    )


def is_unmuted(
    project: Project,
    recording_id: SQLColumnExpression[int],
    start_s: SQLColumnExpression[Any],
    end_s: SQLColumnExpression[Any],
) -> ColumnElement[bool]:
    """Match the spans of which nothing is muted for the user."""
    if can_access_speech(project):
        return true()
    is_overlapping = (Speech.recording_id == recording_id) & (Speech.start_s < end_s) & (Speech.end_s > start_s)
    return ~select(Speech.id).where(is_overlapping, ~Speech.cleared).exists()


def has_birdnet_screening(project: Project) -> bool:
    """Return whether the project's vectors can be scored with BirdNET's class for human voices."""
    return project.embedder == "birdnet" and project.speed == 1


def can_access_speech(project: Project) -> bool:
    return project.can_view_sensitive_data or not project.mute_speech
