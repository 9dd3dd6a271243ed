from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base


class LabelMatch(Base):
    """How a project's imports read one label of a table."""

    __tablename__ = "label_matches"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    # The `label_key` of the table's label.
    key: Mapped[str] = mapped_column(primary_key=True)
    # For annotations: the label itself, never the one that it was merged into.
    label_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    # The label that had `key` when the match was made. Any other label with `key` takes precedence over the match.
    overridden_label_id: Mapped[int | None] = mapped_column(ForeignKey("labels.id"))
    # For detections, which store a name instead of a label.
    species: Mapped[str | None]


class ImportedTable(Base):
    """The rows of one imported table on one recording. It is active until its import is undone or it is replaced."""

    __tablename__ = "imported_tables"
    __table_args__ = (UniqueConstraint("batch_id", "file_index", "recording_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"), index=True)
    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"))
    # The table's index among the files of its import.
    file_index: Mapped[int]
    # Empty where it is unknown.
    name: Mapped[str]
    # The author of its annotations and reviews: the importer, or the author of the table that it replaced.
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    # The annotation of each row, in hexadecimal, whether the import added it or found it in the project.
    annotation_uuids: Mapped[list[str]]
    # The last import that replaced it. Undoing that import makes it active again.
    replaced_by_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))
