from datetime import datetime
from typing import Literal

from sqlalchemy import BigInteger, ColumnElement, DateTime, ForeignKey, Index, Text, UniqueConstraint, func
from sqlalchemy.orm import Mapped, mapped_column

from callbox.audio.io.discovery import SkipReason
from callbox.audio.metadata.clock import ClockIssue
from callbox.audio.metadata.fields import TimeSource
from callbox.formats.coordinates import redact_coordinates
from callbox.storage.schema import Base, BlobKeyType, get_utc_now

RecordingStatus = Literal["processing", "ready", "failed"]
GrantSource = Literal["administrator", "command_line", "upgrade"]


class Site(Base):
    __tablename__ = "sites"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    name: Mapped[str]
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    # `UTC-05:00` or `Europe/London`.
    zone: Mapped[str | None]
    # Directory names, file name prefixes and devices that also identify this site.
    aliases: Mapped[list[str]] = mapped_column(default=list)


class Folder(Base):
    """A registered directory on the server, whose recordings are read in place."""

    __tablename__ = "folders"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    # Absolute, without links, and in the file system's own bytes: old archives have names in no known encoding.
    path: Mapped[bytes]
    added_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))


class DirectoryGrant(Base):
    """Permission for one project to read a directory on the server, with its subdirectories."""

    __tablename__ = "directory_grants"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    # Encoded like `Folder.path`.
    path: Mapped[bytes]
    # Only a `command_line` grant is valid outside `Settings.allowed_folders`.
    source: Mapped[GrantSource] = mapped_column(Text)
    granted_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))


class SkippedFile(Base):
    """An entry of a registered directory that its last scan did not read."""

    __tablename__ = "skipped_files"

    id: Mapped[int] = mapped_column(primary_key=True)
    folder_id: Mapped[int] = mapped_column(ForeignKey("folders.id"), index=True)
    # Without positions, because every member can list it.
    name: Mapped[str]
    reason: Mapped[SkipReason] = mapped_column(Text)


class Recording(Base):
    """An immutable audio file: a file that changes becomes another recording."""

    __tablename__ = "recordings"
    __table_args__ = (
        UniqueConstraint("project_id", "sha256"),
        Index(None, "project_id", "status"),
        Index(None, "project_id", "fingerprint"),
        Index(None, "project_id", "name", "id", "frames"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    # The relative path, with `/` separators. Any member may see it, so coordinates are removed.
    name: Mapped[str]
    # The original name, if it contained coordinates.
    exact_name: Mapped[str | None]
    # Unused since `DataVersions`. It remains because SQLite before 3.35.5 cannot drop a column safely.
    edition: Mapped[int] = mapped_column(default=0)
    # The key of an upload's blob. A registered file gets it when it is embedded; an unreadable one never does.
    sha256: Mapped[str | None] = mapped_column(BlobKeyType(unless_set="path"))
    fingerprint: Mapped[str] = mapped_column(default="")
    size: Mapped[int] = mapped_column(BigInteger)
    status: Mapped[RecordingStatus] = mapped_column(Text, default="processing")
    problem: Mapped[str | None]
    added_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    ready_at: Mapped[datetime | None]

    # Set for a file that is read in place.
    folder_id: Mapped[int | None] = mapped_column(ForeignKey("folders.id", ondelete="SET NULL"), index=True)
    path: Mapped[bytes | None]
    mtime_ns: Mapped[int | None] = mapped_column(BigInteger)
    missing: Mapped[bool] = mapped_column(default=False)

    # Set from the headers, or once a worker has decoded the file. It can then be displayed, played and annotated.
    duration_s: Mapped[float | None]
    sample_rate: Mapped[int | None]
    channels: Mapped[int | None]
    frames: Mapped[int | None] = mapped_column(BigInteger)
    format: Mapped[str | None]
    direct: Mapped[bool | None]
    repair: Mapped[str | None]

    # Parsed from the file's headers and name.
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    device: Mapped[str | None]
    clock: Mapped[datetime | None] = mapped_column(DateTime)
    clock_offset_s: Mapped[int | None]
    time_source: Mapped[TimeSource | None] = mapped_column(Text)

    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="SET NULL"), index=True)
    clock_correction_s: Mapped[float] = mapped_column(default=0.0)

    # Derived from `clock`, `clock_correction_s` and the site's zone.
    started_at: Mapped[datetime | None]
    utc_offset_s: Mapped[int | None]
    # Wall-clock time at the site, known even when its zone is not.
    local_start: Mapped[datetime | None] = mapped_column(DateTime)
    time_doubt: Mapped[ClockIssue | None] = mapped_column(Text)

    @property
    def content_key(self) -> str:
        """A cache key that identifies the audio content."""
        return f"{self.id}-{self.fingerprint}"

    def rename(self, name: str) -> None:
        self.name = redact_coordinates(name)
        self.exact_name = None if self.name == name else name

    def get_visible_name(self, *, can_view_sensitive_data: bool) -> str:
        return (can_view_sensitive_data and self.exact_name) or self.name


EXACT_NAME: ColumnElement[str] = func.coalesce(Recording.exact_name, Recording.name)


class Duplicate(Base):
    """A file in a registered directory with the same bytes as one of the project's recordings."""

    __tablename__ = "duplicates"

    id: Mapped[int] = mapped_column(primary_key=True)
    folder_id: Mapped[int] = mapped_column(ForeignKey("folders.id"), index=True)
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    path: Mapped[bytes]
    mtime_ns: Mapped[int] = mapped_column(BigInteger)


class Upload(Base):
    """An unfinished resumable upload."""

    __tablename__ = "uploads"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    fingerprint: Mapped[str]
    # The client's version string for the file, so that parts of two versions are never joined.
    modified: Mapped[str]
    received: Mapped[int] = mapped_column(BigInteger)
    touched_at: Mapped[datetime]


class ClockCorrection(Base):
    __tablename__ = "clock_corrections"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    shift_s: Mapped[float]
    # Set if the correction gave a start time to a recording that had none; `shift_s` is then 0.
    assigned_start: Mapped[datetime | None] = mapped_column(DateTime)
    recording_ids: Mapped[list[int]]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    undone_at: Mapped[datetime | None]
