"""Match a table's file paths, which may come from another computer, to recordings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from callbox.formats.errors import FormatError, quote_value
from callbox.formats.records import FileName, RecordingRecord

_AUDIO_SUFFIX = re.compile(r"\.(wave?|flac|mp3|ogg|oga|opus|m4a|mp4|aac|aiff?|aifc|w64|rf64|wac|w4v|wma|caf)$")
# Suffixes that tools and users append to a recording's name. They are removed one at a time.
_TABLE_SUFFIX = re.compile(
    r"(\.(txt|csv|tsv|tab|xml|svl|json)|\.table\.\d+|\.band\.limited\.energy\.detector| ?\(\d+\)"
    r"|[._ -](selections?|table|birdnet|results|kaleidoscope|r|audacity|raven|labels?|annotations?))$"
)


class NoRecordingError(FormatError):
    """The project has no such recording."""


class _Path(NamedTuple):
    directories: tuple[str, ...]
    stem: str
    name: str


def _split_path(path: str) -> _Path:
    parts = [part.strip() for part in re.split(r"[\\/]", unicodedata.normalize("NFC", path).casefold())]
    *directories, name = [part for part in parts if part not in ("", ".")] or [""]
    return _Path(tuple(directories), _AUDIO_SUFFIX.sub("", name), name)


def _iter_candidate_paths(table_name: str) -> Iterator[_Path]:
    """Yield the recording paths that `table_name` could derive from, removing one suffix at a time."""
    (directories, _, name), removed = _split_path(table_name), 1
    while removed:
        yield _Path(directories, _AUDIO_SUFFIX.sub("", name), name)
        name, removed = _TABLE_SUFFIX.subn("", name)


def make_name_filter(paths: Iterable[str], table_names: Iterable[str]) -> Callable[[str], bool]:
    """Return a fast predicate on recording names, so that a small import need not index a whole season."""
    stems = {_split_path(path).stem for path in paths} | {
        candidate.stem for name in table_names for candidate in _iter_candidate_paths(name)
    }
    return lambda name: _AUDIO_SUFFIX.sub("", name.rpartition("/")[2].strip().casefold()) in stems


class RecordingNameIndex:
    """Recordings by name. If `recordings` is a subset, `directories` lists the directories of the whole project."""

    def __init__(self, recordings: Iterable[RecordingRecord], *, directories: Iterable[str] = ()) -> None:
        self._by_stem: dict[str, list[tuple[_Path, RecordingRecord]]] = defaultdict(list)
        self._by_directory: dict[tuple[str, ...], list[tuple[_Path, RecordingRecord]]] = defaultdict(list)
        self._directories = {get_parent_name(f"{directory}/file") for directory in directories if directory}
        for recording, name in (
            (record, name) for record in recordings for name in (record.name, record.exact_name) if name
        ):
            path = _split_path(name)
            self._by_stem[path.stem].append((path, recording))
            for depth in range(1, len(path.directories) + 1):
                self._by_directory[*path.directories[-depth:], path.stem].append((path, recording))
            self._directories.update(path.directories[-1:])

    def match_file(self, file: FileName) -> RecordingRecord:
        """Return the recording that `file` names. Directories, then the extension, then letter case break ties."""
        return self._choose_best_match(_split_path(file.path), file, display_name=file.path)

    def match_table(self, table_name: str) -> RecordingRecord:
        """Return the recording that a table such as `NAME.Table.1.selections.txt` is named after."""
        for path in _iter_candidate_paths(table_name):
            if path.stem in self._by_stem:
                return self._choose_best_match(path, FileName(table_name), display_name=path.name)
        raise NoRecordingError(
            f"The table has no file column, and no recording is called {quote_value(path.stem)}. "
            "Name the table after its recording, or choose the recording."
        )

    def _choose_best_match(self, requested: _Path, file: FileName, *, display_name: str) -> RecordingRecord:
        ranked: dict[tuple[int, ...], list[RecordingRecord]] = defaultdict(list)
        shared_depth, candidates = 0, self._by_stem.get(requested.stem, [])
        while (
            shared_depth < len(requested.directories)
            and (key := (*requested.directories[-shared_depth - 1 :], requested.stem)) in self._by_directory
        ):
            shared_depth, candidates = shared_depth + 1, self._by_directory[key]
        for path, recording in candidates:
            # Recorders at different sites give their files the same names.
            if (
                not shared_depth
                and path.directories
                and requested.directories
                and requested.directories[-1] in self._directories
            ):
                continue
            exact = file.path in (recording.name, recording.exact_name)
            rank = (
                path.directories == requested.directories != (),
                recording.state != "failed",
                path.name == requested.name,
            )
            ranked[*rank, exact and recording.id == file.recording_id, exact and bool(path.directories)].append(
                recording
            )
        if not ranked:
            raise NoRecordingError(f"No recording in this project is called {quote_value(display_name)}.")
        best = list({recording.id: recording for recording in ranked[max(ranked)]}.values())
        if len(best) > 1:
            names = " or ".join(f"{quote_value(recording.name)} (recording {recording.id})" for recording in best[:4])
            more = f", or {len(best) - 4} more" if len(best) > 4 else ""
            raise FormatError(
                f"{quote_value(display_name)} could be {names}{more}. Add its folder, or choose the recording."
            )
        return best[0]


def get_parent_name(path: str) -> str:
    """Return the case-folded name of the parent directory of `path`, or "" if it has none."""
    return "".join(_split_path(path).directories[-1:])
