"""Finding recordings among the other files of an SD card or an archive."""

import errno
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Literal

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".wv"}
    | {".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".wma"}
)
SYSTEM_DIRECTORIES = frozenset({"__macosx", "$recycle.bin", "system volume information", "@eadir", "#recycle"})

SkipReason = Literal["wildlife_acoustics", "soundtrap", "zero_crossing", "link", "special_file", "not_audio", "hidden"]
# In display order: the reasons that can mean lost recordings come first.
SKIP_MESSAGES: dict[SkipReason, str] = {
    "wildlife_acoustics": "Wildlife Acoustics' W4V and WAC cannot be decoded. Convert to WAV with Kaleidoscope.",
    "soundtrap": "SoundTrap's SUD cannot be decoded. Extract the WAV with SoundTrap Host.",
    "zero_crossing": "A zero-crossing file contains no audio.",
    "link": "Links to folders are not followed.",
    "special_file": "Not a regular file, or a link whose target is missing.",
    "not_audio": "The name does not end in .wav, .flac, .mp3 or another audio suffix.",
    "hidden": "A hidden or system file or folder.",
}
# Recordings in formats that Callbox cannot decode.
UNSUPPORTED_SUFFIXES: dict[str, SkipReason] = {
    ".w4v": "wildlife_acoustics",
    ".wac": "wildlife_acoustics",
    ".sud": "soundtrap",
    ".zc": "zero_crossing",
}

OnError = Callable[[OSError], None]
OnSkip = Callable[[Path, SkipReason], None]


def is_system_entry(name: str) -> bool:
    """Return whether `name` is a hidden or system entry, such as `._x.wav` or `.Trashes`."""
    return name.startswith(".") or name.lower() in SYSTEM_DIRECTORIES


def has_suffix(name: str, suffixes: Collection[str] = AUDIO_SUFFIXES) -> bool:
    return not is_system_entry(name) and PurePosixPath(name).suffix.lower() in suffixes


def get_unsupported_reason(name: str) -> SkipReason | None:
    """Return why the recording `name` cannot be decoded, or None if its suffix is not in `UNSUPPORTED_SUFFIXES`."""
    return UNSUPPORTED_SUFFIXES.get(PurePosixPath(name).suffix.lower())


def find_audio(
    paths: Iterable[Path], *, on_error: OnError | None = None, on_skip: OnSkip | None = None
) -> Iterator[Path]:
    """Like `find_files`. Without `on_skip`, each recording in an unsupported format is passed to `on_error`."""

    def report_unsupported(path: Path, reason: SkipReason) -> None:
        if on_error and reason in UNSUPPORTED_SUFFIXES.values():
            on_error(OSError(errno.ENOTSUP, SKIP_MESSAGES[reason], str(path)))

    return find_files(paths, AUDIO_SUFFIXES, on_error=on_error, on_skip=on_skip or report_unsupported)


def find_files(
    paths: Iterable[Path],
    suffixes: Collection[str],
    *,
    on_error: OnError | None = None,
    on_skip: OnSkip = lambda _path, _reason: None,
) -> Iterator[Path]:
    """Yield each file in `paths`, and the files with one of `suffixes` under each directory, in sorted order.

    Symlinks to directories are not followed. A listing error is passed to `on_error`, or raised without it.
    `on_skip` receives every other entry, and a skipped directory as one entry.
    """
    for path in paths:
        if path.is_dir():
            yield from _walk_directory(path, suffixes, on_error, on_skip)
        elif path.name.startswith("._"):
            on_skip(path, "hidden")
        else:
            yield path


def _walk_directory(
    directory: Path, suffixes: Collection[str], on_error: OnError | None, on_skip: OnSkip
) -> Iterator[Path]:
    try:
        with os.scandir(directory) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        if on_error is None:
            raise
        on_error(error)
        return
    for entry in entries:
        path = directory / entry.name
        if is_system_entry(entry.name):
            on_skip(path, "hidden")
        elif entry.is_dir(follow_symlinks=False):
            yield from _walk_directory(path, suffixes, on_error, on_skip)
        # Unlike `DirEntry.is_file`, `os.path.isfile` does not raise for a link loop or a forbidden target.
        elif not (entry.is_file(follow_symlinks=False) or os.path.isfile(path)):  # noqa: PTH113
            on_skip(path, "link" if os.path.isdir(path) else "special_file")  # noqa: PTH112
        elif has_suffix(entry.name, suffixes):
            yield path
        else:
            on_skip(path, get_unsupported_reason(entry.name) or "not_audio")
