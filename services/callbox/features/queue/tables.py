from datetime import date, datetime, time
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, Text, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from callbox.learning.strategies.names import StrategyName
from callbox.storage.schema import Base, get_utc_now

OfferState = Literal["held", "skipped", "answered"]
# Matches an offer whose answer was undone outside the queue.
IS_REVERTED = text("(state <> 'answered' AND batch_id IS NOT NULL)")


class Clip(Base):
    """A window that was chosen for the queue, and why. It gets a new row when it is chosen again, for new labels."""

    __tablename__ = "clips"
    __table_args__ = (Index(None, "recording_id", "space", "window"), Index(None, "project_id", "open", "id"))

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"))
    space: Mapped[str]
    window: Mapped[int]
    start_s: Mapped[float]
    end_s: Mapped[float]
    reason: Mapped[str]
    reason_label_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    model_id: Mapped[int | None] = mapped_column(ForeignKey("model_versions.id"))
    # The model's suggestion scores, by label id.
    scores: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # False once it needs no further answer.
    open: Mapped[bool] = mapped_column(default=True)


class LabelSnapshot(Base):
    """The labels that some clips were shown with. Most offers of a project share a few snapshots."""

    __tablename__ = "label_snapshots"
    __table_args__ = (UniqueConstraint("project_id", "digest"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    digest: Mapped[str]
    # Includes aliases.
    label_ids: Mapped[list[int]]
    # For each of `label_ids`, the label that it was listed under: itself, or the one that it was merged into.
    shown_as_ids: Mapped[list[int]]


class Offer(Base):
    """A clip leased to one user, who may still answer it after the lease has expired."""

    __tablename__ = "offers"
    __table_args__ = (
        UniqueConstraint("clip_id", "user_id"),
        Index(None, "project_id", "user_id", "state", "settled_at"),
        Index(None, "project_id", "created_at"),
        Index("ix_offers_reverted", "project_id", sqlite_where=IS_REVERTED, postgresql_where=IS_REVERTED),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    clip_id: Mapped[int] = mapped_column(ForeignKey("clips.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    state: Mapped[OfferState] = mapped_column(Text, default="held")
    held_until: Mapped[datetime]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    # When it was answered or skipped. None also for a skip that can no longer be undone.
    settled_at: Mapped[datetime | None]
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"), index=True)
    # The labels at the time of the offer; after an answer from a page, those that the page showed.
    label_snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("label_snapshots.id"))

    clip: Mapped[Clip] = relationship(lazy="joined", innerjoin=True)


class StoredQueuePlan(Base):
    """The settings that control what the queue offers. An empty list or a null sets no limit."""

    __tablename__ = "queue_plans"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    strategy: Mapped[StrategyName] = mapped_column(Text)
    focus_label_ids: Mapped[list[int]]
    site_ids: Mapped[list[int]]
    # In the site's local time.
    since: Mapped[date | None]
    until: Mapped[date | None]
    from_time: Mapped[time | None]
    to_time: Mapped[time | None]


class Assessment(Base):
    """The quality estimates of a project's labels at one revision. Only the latest are stored."""

    __tablename__ = "assessments"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    space: Mapped[str]
    revision: Mapped[int]
    # A `Quality`, and the label of each of its columns.
    quality: Mapped[dict[str, Any]]
    label_ids: Mapped[list[int]]


class Replay(Base):
    """A simulation on the project's fully reviewed recordings."""

    __tablename__ = "replays"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    space: Mapped[str]
    protocol: Mapped[dict[str, Any]]
    strategies: Mapped[list[str]]
    label_ids: Mapped[list[int]]
    # The windows and labels as of the job's first time slice, so that later slices use the same data.
    windows: Mapped[bytes | None] = mapped_column(deferred=True)
    result: Mapped[dict[str, Any] | None]
    report: Mapped[str | None] = mapped_column(deferred=True)


class ReplayPart(Base):
    """The scores of one run of an unfinished replay."""

    __tablename__ = "replay_parts"

    replay_id: Mapped[int] = mapped_column(ForeignKey("replays.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    scores: Mapped[bytes]


class Assignment(Base):
    """A recording assigned to one user. The queue offers its clips to that user first, and to others last."""

    __tablename__ = "assignments"
    __table_args__ = (Index(None, "project_id", "user_id"),)

    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class QueueShare(Base):
    """How many clips someone has been asked to answer, from `created_at` on."""

    __tablename__ = "queue_shares"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    clips: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class SecondOpinion(Base):
    """A clip that has one answer and waits for another."""

    __tablename__ = "second_opinions"

    clip_id: Mapped[int] = mapped_column(ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True)
