from datetime import datetime
from typing import Any, Literal
from uuid import UUID, uuid4

from sqlalchemy import JSON, ForeignKey, Index, Text, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, get_utc_now

Origin = Literal["drawn", "queue", "lasso", "proposal", "grid", "import"]
# The origins of answers on clips that a model chose.
ANSWER_ORIGINS: tuple[Origin, ...] = ("queue", "grid")
# An event outlines a sound; a clip annotation only says that it is somewhere in the span.
Extent = Literal["event", "clip"]
# Literal SQL, so that a query matches its partial index in both databases.
IS_UNCERTAIN = text("(NOT sure OR disputed)")
IS_UNDONE = text("undone")
IS_BULK = text("(size > 1 OR kind IN ('revert', 'import'))")
# Kinds of batch that reverse other work and state no opinion of their author.
REVERSAL_KINDS = ("undo", "revert", "separate")


class Batch(Base):
    """One action of one user. Ids give the order of actions within a project."""

    __tablename__ = "batches"
    __table_args__ = (
        Index(None, "author_id", "project_id", "created_at"),
        Index("ix_batches_bulk", "project_id", "id", sqlite_where=IS_BULK, postgresql_where=IS_BULK),
        Index("ix_batches_undone", "project_id", sqlite_where=IS_UNDONE, postgresql_where=IS_UNDONE),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    # Such as draw, edit, delete, review, answer, import or undo.
    kind: Mapped[str]
    summary: Mapped[str] = mapped_column(default="")
    # The approximate number of records that it added or changed.
    size: Mapped[int] = mapped_column(default=1)
    undoes_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"), unique=True)
    # The revert batch that reversed it together with others.
    reverted_by_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"), index=True)
    # True while it is undone and not redone.
    undone: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class ImportDependency(Base):
    """An import that states absences, and an earlier batch with rows that the import skipped as duplicates.

    The import may be active only while that batch is, or it would mark those rows absent too.
    """

    __tablename__ = "reliances"

    import_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), primary_key=True)
    earlier_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), primary_key=True, index=True)


class ImportConflict(Base):
    """An import, and an undone one whose rows it added again. Only one of the two may be active."""

    __tablename__ = "reimports"

    import_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), primary_key=True)
    earlier_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), primary_key=True, index=True)


class LabellingRecord(Base):
    """A user's statement about a span of a recording. Deletion only sets `deleted`."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"))
    start_s: Mapped[float]
    end_s: Mapped[float]
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    deleted: Mapped[bool] = mapped_column(default=False)
    version: Mapped[int] = mapped_column(default=1)


class Annotation(LabellingRecord):
    __tablename__ = "annotations"
    __table_args__ = (
        UniqueConstraint("project_id", "uuid"),
        # Covering indexes for counts and for the search for disagreements. None starts with the
        # project, or SQLite would pick it to read a whole project's rows out of order.
        Index(None, "recording_id", "start_s", "author_id"),
        Index(None, "label_id", "project_id", "deleted"),
        Index(None, "author_id", "project_id", "deleted"),
        Index("ix_annotations_in_doubt", "project_id", sqlite_where=IS_UNCERTAIN, postgresql_where=IS_UNCERTAIN),
    )

    # A client may supply it to make a request idempotent.
    uuid: Mapped[UUID] = mapped_column(default=uuid4)
    channel: Mapped[int] = mapped_column(default=0)
    low_hz: Mapped[float | None]
    high_hz: Mapped[float | None]
    label_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    sure: Mapped[bool] = mapped_column(default=True)
    disputed: Mapped[bool] = mapped_column(default=False)
    extent: Mapped[Extent] = mapped_column(Text, default="event")
    origin: Mapped[Origin] = mapped_column(Text, default="drawn")
    call_type: Mapped[str] = mapped_column(default="")
    note: Mapped[str] = mapped_column(default="")
    # An imported table's other columns, in their order.
    extra: Mapped[dict[str, str] | None]


class LabelSet(Base):
    """The labels that some reviews checked for. Most reviews of a project share a few sets."""

    __tablename__ = "label_sets"
    __table_args__ = (UniqueConstraint("project_id", "digest"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    digest: Mapped[str]
    label_ids: Mapped[list[int]]
    # The groups of those labels that were merged at the time, which the reviewer could not distinguish.
    merged_groups: Mapped[list[list[int]] | None] = mapped_column(JSON(none_as_null=True))


class Review(LabellingRecord):
    __tablename__ = "reviews"
    __table_args__ = (Index(None, "recording_id", "start_s"), UniqueConstraint("project_id", "uuid"))

    uuid: Mapped[UUID] = mapped_column(default=uuid4)
    # None means every channel, or no bound on that side.
    channel: Mapped[int | None]
    low_hz: Mapped[float | None]
    high_hz: Mapped[float | None]
    label_set_id: Mapped[int] = mapped_column(ForeignKey("label_sets.id"))
    # Made without seeing other people's annotations.
    blind: Mapped[bool] = mapped_column(default=False)
    origin: Mapped[Origin] = mapped_column(Text, default="drawn")


class Decision(LabellingRecord):
    __tablename__ = "decisions"
    __table_args__ = (Index(None, "recording_id", "start_s"),)

    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"))
    present: Mapped[bool]


class Rejection(LabellingRecord):
    """A proposal that a user rejected: a weak negative in training, never an absence."""

    __tablename__ = "rejections"
    __table_args__ = (Index(None, "recording_id", "start_s"),)

    channel: Mapped[int] = mapped_column(default=0)
    low_hz: Mapped[float | None]
    high_hz: Mapped[float | None]
    label_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))


LABELLING_TABLES: dict[str, type[LabellingRecord]] = {
    table.__tablename__: table for table in (Annotation, Review, Decision, Rejection)
}


class Change(Base):
    """An edit, deletion or restoration of a labelling record. The table is append-only."""

    __tablename__ = "changes"
    __table_args__ = (Index(None, "fact_table", "fact_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), index=True)
    fact_table: Mapped[str]
    fact_id: Mapped[int]
    before: Mapped[dict[str, Any]]
    after: Mapped[dict[str, Any]]
