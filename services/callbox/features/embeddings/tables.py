from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from callbox.storage.schema import Base, BlobKey


class EmbeddingChunk(Base):
    """Consecutive windows of one recording, as a blob of little-endian float16."""

    __tablename__ = "vector_slices"

    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"), primary_key=True)
    space: Mapped[str] = mapped_column(primary_key=True)
    first_window: Mapped[int] = mapped_column(primary_key=True)
    windows: Mapped[int]
    blob: Mapped[BlobKey]
