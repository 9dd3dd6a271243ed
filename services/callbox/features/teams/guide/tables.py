from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base


class LabelNote(Base):
    """Guidance on distinguishing a label from others."""

    __tablename__ = "label_notes"

    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id", ondelete="CASCADE"), primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    text: Mapped[str]


class GuideExample(Base):
    """A reference example of a label. It copies the annotation's bounds, so later edits do not move it."""

    __tablename__ = "pinned_examples"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id", ondelete="CASCADE"))
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"), index=True)
    channel: Mapped[int]
    start_s: Mapped[float]
    end_s: Mapped[float]
    low_hz: Mapped[float | None]
    high_hz: Mapped[float | None]
    caption: Mapped[str]
