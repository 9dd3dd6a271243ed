from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base


class StoredAggregate(Base):
    """An aggregate as a worker last computed it. The next run overwrites it, and it can always be recomputed."""

    __tablename__ = "summaries"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    # The arguments of the job that computes it.
    arguments: Mapped[dict[str, Any]]
    # A hash of all that its rows depend on, apart from their own recordings.
    basis: Mapped[str]
    arrays: Mapped[bytes]
