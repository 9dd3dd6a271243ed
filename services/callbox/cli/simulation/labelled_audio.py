"""Build a simulation dataset from a directory of audio and its label tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool

from callbox.audio.io.discovery import find_audio, is_system_entry
from callbox.cli.simulation.label_tables import LabelledClip, LabelNames, read_clip_table
from callbox.features.annotations.resolution.window_states import (
    PRESENT,
    AnnotationSpan,
    LabelData,
    LabelIndex,
    compute_window_states,
)
from callbox.formats.errors import FormatError, quote_value
from callbox.formats.limits import MAX_BYTES
from callbox.formats.reader import read_annotations
from callbox.formats.recordings.alignment import align_records
from callbox.formats.recordings.matching import RecordingNameIndex
from callbox.formats.records import AnnotationRecord, FileName, ParsedFile, ReadOptions, RecordingRecord
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.files import FailedFile, embed_files
from callbox.learning.simulation.dataset import Dataset, SimulationError, build_test_mask
from callbox.learning.windows import WindowGrid

_GRID = WindowGrid()
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class _EmbeddedRecording:
    recording: RecordingRecord
    vectors: np.ndarray


def find_tables(audio_directory: Path, label_paths: Sequence[Path]) -> list[Path]:
    """Return the tables at or in `label_paths`; by default, the only CSV file in `audio_directory`."""

    def list_files(directory: Path, suffixes: Sequence[str]) -> list[Path]:
        return [
            path
            for path in sorted(directory.iterdir())
            if path.suffix.lower() in suffixes and not is_system_entry(path.name)
        ]

    tables = [
        table for path in label_paths for table in (list_files(path, _TABLE_SUFFIXES) if path.is_dir() else [path])
    ]
    if not label_paths:
        tables = list_files(audio_directory, [".csv"])
        tables = [table for table in tables if table.name == "metadata.csv"] or tables
    if not tables or (not label_paths and len(tables) > 1):
        raise SimulationError("Name the label table, or a folder of tables, with --labels.")
    return list(dict.fromkeys(tables))


@contextmanager
def _translate_format_errors(table: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise SimulationError(f"{table.name}: {error}") from error


class LabelledAudio:
    """Label tables matched to recordings. The constructor validates them before the slow embedding starts."""

    def __init__(
        self, directory: Path, tables: Sequence[Path], *, label_column: str | None, unlisted_empty: bool
    ) -> None:
        self._paths = list(find_audio([directory]))
        if not self._paths:
            raise SimulationError(f"There are no recordings in {directory}.")
        self._recordings = [
            RecordingRecord(index, path.relative_to(directory).as_posix(), 0, 0)
            for index, path in enumerate(self._paths)
        ]
        self._index = RecordingNameIndex(self._recordings)
        self._names = LabelNames()
        self._clips: dict[int, LabelledClip] = {}
        self._readings: dict[Path, ParsedFile] = {}
        listed: set[int] = set()
        for table in tables:
            with _translate_format_errors(table):
                listed |= self._read_table(table, label_column)
        if self._clips and self._readings:
            raise SimulationError("Some tables label whole clips and others events in time. Give tables of one kind.")
        self.unknown_window_count = 0
        self.unlisted_count = len(self._paths) - len(listed)
        self._selected_indices = range(len(self._paths)) if unlisted_empty else sorted(listed)

    def embed(self, embedder: Embedder, *, on_progress: Callable[[float], None]) -> Dataset:
        embedded: list[_EmbeddedRecording] = []
        with closing(embed_files([self._paths[index] for index in self._selected_indices], embedder, _GRID)) as results:
            for index, result in zip(self._selected_indices, results, strict=True):
                if isinstance(result, FailedFile):
                    raise SimulationError(
                        f"{result.path}: {result.error_message} Remove it and its labels, then try again."
                    )
                # Only times matter here, so every band and channel must pass validation.
                recording = replace(
                    self._recordings[index], duration_s=result.duration_s, sample_rate=10**9, channels=999
                )
                embedded.append(_EmbeddedRecording(recording, np.concatenate(result.batches).astype(np.float16)))
                on_progress(len(embedded) / len(self._selected_indices))
        return self._build_clip_dataset(embedded) if self._clips else self._build_window_dataset(embedded)

    def _read_table(self, table: Path, label_column: str | None) -> set[int]:
        if table.stat().st_size > MAX_BYTES:
            raise FormatError(f"The table is over {MAX_BYTES // 2**20} MB. Split it into several.")
        data = table.read_bytes()
        if (clips := read_clip_table(data, self._names, label_column=label_column)) is not None:
            for clip in clips:
                first = self._clips.setdefault(self._match_file(FileName(clip.file), table, clip.line), clip)
                if first.test != clip.test:
                    raise FormatError(
                        f"{quote_value(clip.file)} is marked for both training and testing.", line=clip.line
                    )
                first.labels |= clip.labels
            return set(self._clips)
        reading = self._readings[table] = read_annotations(data, name=table.name, options=ReadOptions(label_column))
        if reading.has_detections:
            raise FormatError("These are a model's detections. A simulation needs labels that people have checked.")
        if reading.frame_rate:
            raise FormatError("This layer counts samples. Export it as CSV, with times in seconds.")
        for problem in reading.problems:
            if problem.severity == "error":
                raise FormatError(problem.message, line=problem.line)
        return {self._match_file(file, table, line) for file, line in reading.files.items()}

    def _match_file(self, file: FileName, table: Path, line: int | None) -> int:
        try:
            return (self._index.match_file(file) if file.path else self._index.match_table(table.name)).id
        except FormatError as error:
            raise FormatError(error.reason.replace("this project", "the folder"), line=line) from error

    def _build_clip_dataset(self, embedded: list[_EmbeddedRecording]) -> Dataset:
        """Return one embedding per clip: the mean of its windows, weighted by their durations."""
        vectors, labels = [], np.zeros((len(embedded), len(self._names.names)), bool)
        clips = [self._clips.get(item.recording.id) or LabelledClip("", 0, "", None) for item in embedded]
        for row, (item, clip) in enumerate(zip(embedded, clips, strict=True)):
            lengths_s = _GRID.get_ends(item.recording.duration_s) - _GRID.get_starts(item.recording.duration_s)
            vectors.append(np.average(item.vectors, axis=0, weights=lengths_s).astype(np.float16))
            labels[row, list(clip.labels)] = True
        if any(clip.test is not None for clip in clips):
            test = np.array([bool(clip.test) for clip in clips])
        else:
            test = build_test_mask(
                [clip.source or item.recording.name for item, clip in zip(embedded, clips, strict=True)]
            )
        return Dataset(np.array(vectors), labels, self._names.names, test)

    def _build_window_dataset(self, embedded: list[_EmbeddedRecording]) -> Dataset:
        """Exclude the windows in which a label is only unsure or on another channel: it is not absent there."""
        index, records = RecordingNameIndex(item.recording for item in embedded), []
        for table, reading in self._readings.items():
            placement = align_records(reading, index, table_name=table.name)
            for problem in placement.problems:
                if problem.severity == "error":
                    raise SimulationError(f"{table.name}: {FormatError(problem.message, line=problem.line)}")
            records += [(recording.id, record) for recording, record in placement.records if record.label]
        sure_records = [(id_, record) for id_, record in records if record.sure and not record.channel]
        present = self._find_present(embedded, sure_records)
        label_names = list(self._names.names)
        possible = self._find_present(embedded, records)[:, : len(label_names)]
        is_known = (present == possible).all(axis=1)
        self.unknown_window_count = int(np.count_nonzero(~is_known))
        vectors = np.concatenate([item.vectors for item in embedded])
        test = np.repeat(
            build_test_mask([item.recording.name for item in embedded]), [len(item.vectors) for item in embedded]
        )
        return Dataset(vectors[is_known], present[is_known], label_names, test[is_known])

    def _find_present(
        self, embedded: list[_EmbeddedRecording], records: list[tuple[int, AnnotationRecord]]
    ) -> Bool[np.ndarray, "windows labels"]:
        """Return where `records`, by recording id, would make their labels present if all were sure."""
        facts = defaultdict[int, LabelData](LabelData)
        for recording_id, record in records:
            mark = AnnotationSpan(record.start_s, record.end_s, self._names.get_column(record.label or ""), 0, 1)
            facts[recording_id].annotations.append(mark._replace(is_clip=record.extent == "clip"))
        columns = LabelIndex(dict.fromkeys(range(len(self._names.names))))
        present = [
            compute_window_states(
                facts[item.id], _GRID.get_starts(item.duration_s), _GRID.get_ends(item.duration_s), columns
            )
            == PRESENT
            for item in (item.recording for item in embedded)
        ]
        return np.concatenate(present)
