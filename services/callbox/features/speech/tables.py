from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Index, Text, false
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base

# `voices`: screened by the voice detector. `waiting`: queued for it, and withheld even under `share_unscreened`.
# `unavailable`: the detector could not be loaded. `unreadable`: the audio could not be read.
ScreeningState = Literal["waiting", "voices", "unavailable", "unreadable"]
FAILED_STATES: tuple[ScreeningState, ...] = ("unavailable", "unreadable")
SpeechSource = Literal["birdnet", "voices", "person"]


class Screening(Base):
    """The speech screening state of one channel. It stays valid if the project's embedder changes."""

    __tablename__ = "screenings"

    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True)
    channel: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[ScreeningState] = mapped_column(Text, default="waiting")
    # An export is waiting for this channel to be screened.
    wanted: Mapped[bool] = mapped_column(default=False)
    # When the state last became one of `FAILED_STATES`.
    failed_at: Mapped[datetime | None]
    # BirdNET's class for human voices has been scored on this channel.
    has_birdnet_scores: Mapped[bool] = mapped_column(default=False, server_default=false())


class Speech(Base):
    """A span that may contain speech. Unless `cleared` (a false positive), it is muted on every channel."""

    __tablename__ = "speech"
    __table_args__ = (Index(None, "recording_id", "start_s"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"))
    start_s: Mapped[float]
    end_s: Mapped[float]
    source: Mapped[SpeechSource] = mapped_column(Text, default="person")
    # The model's highest score in the span.
    score: Mapped[float | None]
    # The channel with that score, which is the one for a reviewer to hear. Null means the project's.
    channel: Mapped[int | None]
    cleared: Mapped[bool] = mapped_column(default=False)
    # The user who last marked, dismissed or restored the span.
    judged_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    judged_at: Mapped[datetime | None]
