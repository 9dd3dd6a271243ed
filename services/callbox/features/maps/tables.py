from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base


class MapState(Base):
    """The model versions that a project's maps currently use."""

    __tablename__ = "map_states"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    pretrained_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"))
    finetuned_id: Mapped[int | None] = mapped_column(ForeignKey("model_versions.id"))
    # The last batch that was trained on, or skipped by a reset or cancellation. Only a later one triggers a refresh.
    batch_id: Mapped[int] = mapped_column(default=0)


class ProjectMapPoints(Base):
    """The cached points of the project map. Each computation overwrites the previous one."""

    __tablename__ = "project_dots"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    by_band: Mapped[bool] = mapped_column(primary_key=True)
    # Identify the model versions and the set of recordings that the points were computed from.
    models_key: Mapped[str]
    recordings_key: Mapped[str]
    dots: Mapped[bytes]
