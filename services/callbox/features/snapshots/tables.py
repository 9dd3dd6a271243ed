from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, BlobKey, get_utc_now


class DatasetSnapshot(Base):
    """A project's labelling data at one point in time. It is immutable once `blob` is set."""

    __tablename__ = "frozen_versions"
    __table_args__ = (UniqueConstraint("project_id", "key"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    key: Mapped[str]
    note: Mapped[str]
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    revision: Mapped[int | None]
    annotations: Mapped[int | None]
    size: Mapped[int | None] = mapped_column(BigInteger)
    blob: Mapped[BlobKey | None]
