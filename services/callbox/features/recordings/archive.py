"""Files that are read in place. Every path is checked against the project's grants each time it is opened."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.audio.errors import AudioError
from callbox.audio.io.fingerprint import compute_fingerprint, compute_sha256
from callbox.errors import ForbiddenError, InvalidError
from callbox.features.recordings.tables import DirectoryGrant, Recording
from callbox.settings import Settings

MISSING = "The file has been moved, changed or removed. Put it back or rescan its folder; its annotations are kept."
UNREGISTERED = "Its folder was removed from the project. Add the folder again or upload the file to restore it."
REVOKED = "An administrator revoked this project's access to its folder. Its annotations are kept."
# The values of `Recording.problem` that relinking clears.
MISSING_FILE_ERRORS = (MISSING, UNREGISTERED, REVOKED)
_OUTSIDE = "The file lies outside the folders that are granted to this project, or links to one that does."
# Without O_NONBLOCK, opening a named pipe that has replaced a file would block forever.
_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_sha256_cache: dict[tuple[bytes | None, int], str] = {}


class UnreachableError(AudioError):
    """A registered file is missing, changed or outside the granted directories. This may be temporary."""


@dataclass(frozen=True)
class Archive:
    """The part of the server's disks that one project may read."""

    roots: tuple[Path, ...]
    # Holds every project's data, and may be inside an allowed directory.
    data_dir: Path

    def contains_path(self, real_path: Path) -> bool:
        return any(map(real_path.is_relative_to, self.roots)) and not real_path.is_relative_to(self.data_dir)

    def check_path(self, real_path: Path) -> None:
        if not self.contains_path(real_path):
            raise UnreachableError(_OUTSIDE, code="directory-not-granted")

    def open(self, path: Path) -> BinaryIO:
        real_path = resolve_real_path(path)
        self.check_path(real_path)
        try:
            descriptor = os.open(real_path, _FLAGS)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UnreachableError(MISSING, code="file-missing") from error
        except OSError as error:
            raise UnreachableError(
                f"The server cannot open the file: {error.strerror}.", code="file-unreadable"
            ) from error
        # A parent directory may have been replaced by a symlink since the check.
        if not (stat.S_ISREG(os.fstat(descriptor).st_mode) and _is_same_file(real_path, descriptor)):
            os.close(descriptor)
            raise UnreachableError(MISSING, code="file-missing")
        return os.fdopen(descriptor, "rb")

    def open_recording(self, recording: Recording) -> BinaryIO:
        """Open a registered file. Raise `UnreachableError` if it is missing or its content has changed."""
        if recording.missing or recording.path is None:
            raise UnreachableError(
                recording.problem if recording.problem in MISSING_FILE_ERRORS else MISSING, code="file-missing"
            )
        file = self.open(decode_path(recording.path))
        if not _matches_recording(file, recording):
            file.close()
            raise UnreachableError(MISSING, code="file-missing")
        file.seek(0)
        return file


def load_project_archive(session: Session, settings: Settings, project_id: int) -> Archive:
    grants = select(DirectoryGrant).where(DirectoryGrant.project_id == project_id).order_by(DirectoryGrant.id)
    roots = (root for grant in session.scalars(grants) for root in resolve_grant_roots(grant, settings))
    return Archive(tuple(dict.fromkeys(roots)), settings.data_dir)


def get_allowed_archive(settings: Settings) -> Archive:
    """Return the directories that an administrator can grant."""
    return Archive(tuple(dict.fromkeys(map(resolve_real_path, settings.allowed_folders))), settings.data_dir)


def resolve_grant_roots(grant: DirectoryGrant, settings: Settings) -> list[Path]:
    """Return the directories that `grant` makes readable: its intersection with `settings.allowed_folders`."""
    path = decode_path(grant.path)
    if grant.source == "command_line":
        return [path]
    allowed_roots = get_allowed_archive(settings).roots
    if any(map(path.is_relative_to, allowed_roots)):
        return [path]
    return [root for root in allowed_roots if root.is_relative_to(path)]


def resolve_directory(archive: Archive, path: str, *, forbidden_message: str) -> Path:
    """Return the real path of the directory `path`, which must exist within `archive`."""
    real_path = resolve_real_path(Path(path))
    # Checked before existence, so that the error reveals nothing about the rest of the disk.
    if not archive.contains_path(real_path):
        raise ForbiddenError(forbidden_message, code="directory-not-granted")
    if not os.path.isdir(real_path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise InvalidError(f"There is no folder {format_path(real_path)} on the server.", code="directory-not-found")
    return real_path


def is_unchanged(recording: Recording, status: os.stat_result) -> bool:
    return (status.st_size, status.st_mtime_ns) == (recording.size, recording.mtime_ns)


def _matches_recording(file: BinaryIO, recording: Recording) -> bool:
    status = os.fstat(file.fileno())
    if is_unchanged(recording, status):
        return True
    if compute_fingerprint(file) != recording.fingerprint:
        return False
    # Copying an archive changes mtimes. Until a rescan stores them, each process hashes such a file once.
    version = (recording.path, status.st_mtime_ns)
    if recording.sha256 and version not in _sha256_cache:
        _sha256_cache[version] = compute_sha256(file)
    return recording.sha256 in (None, _sha256_cache.get(version))


def resolve_real_path(path: Path) -> Path:
    return Path(os.path.realpath(path.expanduser() if path.parts[:1] == ("~",) else path))


def decode_path(path: bytes) -> Path:
    return Path(os.fsdecode(path))


def format_path(path: Path | bytes) -> str:
    """Return `path` as text, replacing any bytes that are not valid UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _is_same_file(real_path: Path, descriptor: int) -> bool:
    try:
        return resolve_real_path(real_path) == real_path and os.path.samestat(os.fstat(descriptor), real_path.lstat())
    except OSError:
        return False
