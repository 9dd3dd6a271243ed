from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, get_utc_now


class ProposalCandidates(Base):
    """The cached proposal candidates of a long recording."""

    __tablename__ = "proposal_candidates"

    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True)
    models_key: Mapped[str]
    boxes: Mapped[bytes]


class Proposal(Base):
    """An offered box. It is model output: only the annotation created by accepting it is a labelling record."""

    __tablename__ = "proposals"
    __table_args__ = (UniqueConstraint("recording_id", "models_key", "rank"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"))
    # None for a salient region that was found without a model.
    model_version_id: Mapped[int | None] = mapped_column(ForeignKey("model_versions.id"))
    models_key: Mapped[str]
    rank: Mapped[int]
    channel: Mapped[int]
    start_s: Mapped[float]
    end_s: Mapped[float]
    low_hz: Mapped[float]
    high_hz: Mapped[float]
    label_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    score: Mapped[float]
    # The batch that accepted or rejected it. Undoing that batch opens the proposal again.
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
