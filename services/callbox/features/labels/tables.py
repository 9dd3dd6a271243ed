from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, get_utc_now


class Label(Base):
    __tablename__ = "labels"
    __table_args__ = (UniqueConstraint("project_id", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    key: Mapped[str]
    # The newest first. A label whose name BirdNET lacks takes its prior from the first of these that BirdNET has.
    former_names: Mapped[list[str] | None]
    colour: Mapped[str]
    shortcut: Mapped[str | None]
    # The parent in the merge tree, which may itself be merged. Labelling records keep their original label id.
    merged_into_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    # When `merged_into_id` was set.
    merged_at: Mapped[datetime | None]
    # The batch that added it. Undoing that removes it, unless it is in use.
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))
    # Soft deletion: history, reviews and models refer to the row. No active annotation or decision does.
    removed_at: Mapped[datetime | None]
    # Reset when a removed label is restored: a review made before this time could not check for the label.
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
