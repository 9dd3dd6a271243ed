from datetime import datetime

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, get_utc_now


class StoredBlob(Base):
    __tablename__ = "blobs"

    key: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(BigInteger)
    # Set with its last chunk.
    whole: Mapped[bool] = mapped_column(default=False)
    # When it was last put.
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class BlobChunk(Base):
    __tablename__ = "blob_chunks"

    key: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class DataVersionShard(Base):
    """A project's version `name` is the sum of its rows' `counter`. Only the triggers of migration 0010 write here."""

    __tablename__ = "data_versions"
    __table_args__ = (Index(None, "project_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    # Not a foreign key, whose check would lock the project's row.
    project_id: Mapped[int]
    name: Mapped[str]
    counter: Mapped[int] = mapped_column(BigInteger)


class AppliedRequest(Base):
    """A request with an idempotency key. The row is committed with the request's first write."""

    __tablename__ = "applied_requests"

    # Of the user, the method, the URL and the key.
    digest: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
