from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, BlobKey, get_utc_now


class SearchExample(Base):
    """Uploaded query audio for a search. It is not a recording of the project."""

    __tablename__ = "search_examples"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    name: Mapped[str]
    blob: Mapped[BlobKey]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class Search(Base):
    """A search request and, once a worker has run it, its results. The row is deleted when they are fetched."""

    __tablename__ = "searches"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    # A hash of the request and the user id, so that polling finds this row.
    digest: Mapped[str]
    request: Mapped[dict[str, Any]]
    results: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
