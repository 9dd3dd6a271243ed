"""Export windows as WAV files, in the directory layout that BirdNET-Analyzer trains on."""

import io
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import soundfile
from jaxtyping import Bool, Int
from sqlalchemy import select

from callbox.audio.errors import AudioError
from callbox.audio.io.info import resolve_analysis_channel
from callbox.audio.io.reader import Audio
from callbox.errors import ClientError
from callbox.features.annotations.resolution.window_states import ABSENT, PRESENT
from callbox.features.exchange.exports.selection import ExportSelection
from callbox.features.projects.tables import KnownSpecies
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import load_muted_spans, open_muted_audio
from callbox.features.speech.export_screening import get_screening_note, require_screening
from callbox.formats.archives import ArchiveEntries, UniqueNames, sanitize_file_name, stream_zip
from callbox.formats.birdnet.clip_directories import (
    BACKGROUND,
    MAX_DIRECTORY_NAME_BYTES,
    format_negative_directory,
    format_positive_directory,
    make_class_names,
)
from callbox.formats.delimited.numbers import format_number
from callbox.formats.delimited.writer import stream_csv
from callbox.formats.records import RecordingRecord
from callbox.formats.text import escape_formula
from callbox.intervals import overlaps_any
from callbox.learning.embedders.birdnet.species import Species, match_species

# A reviewed night has thousands of empty windows, and a few per recording are enough for training.
EMPTY_CLIPS_PER_RECORDING = 20
_MANIFEST_HEADER = ("clip", "recording_id", "recording", "start_s", "end_s", "problem")


def write_clip_archive(selection: ExportSelection) -> Iterator[bytes]:
    """Raise `PendingError` until speech screening has covered the recordings that clips may come from."""
    require_screening(selection.backend, selection.project, selection.list_ids_with_records())
    return stream_zip(_ClipArchiveBuilder(selection).iter_entries(), compress=False)


class _Clip(NamedTuple):
    window: int
    path: str
    wav_data: bytes


class _ClipArchiveBuilder:
    def __init__(self, selection: ExportSelection) -> None:
        self._selection = selection
        self._names = np.array(make_class_names(_iter_birdnet_names(selection)), dtype=object)
        self._unique = UniqueNames()
        self._stems: dict[int, str] = {}
        self._unreadable: set[int] = set()
        self._manifest_rows: list[tuple[object, ...]] = []

    def iter_entries(self) -> ArchiveEntries:
        """Yield the positive clips first: only labels with clips are classes, which the negatives depend on."""
        is_class = np.zeros(len(self._names), bool)
        for recording, states in self._iter_window_states():
            present = states == PRESENT
            directories = {
                n: format_positive_directory(self._names[present[n]])
                for n in np.flatnonzero(present.any(axis=1)).tolist()
            }
            for window, path, wav_data in self._extract_clips(recording, directories):
                is_class |= present[window]
                yield path, [wav_data]
        for recording, states in self._iter_window_states():
            counted = is_class if is_class.any() else ~is_class
            absent = (states[:, counted] == ABSENT) & ~(states == PRESENT).any(axis=1, keepdims=True)
            is_any_absent, is_all_absent = absent.any(axis=1), absent.all(axis=1)
            directories = dict.fromkeys(_sample_evenly(is_any_absent & is_all_absent), BACKGROUND)
            # Such as a “no” to one species in a grid. With a single class there are none, as BirdNET-Analyzer demands.
            directories |= {
                n: format_negative_directory(self._names[counted][absent[n]])
                for n in _sample_evenly(is_any_absent & ~is_all_absent)
            }
            yield from ((path, [wav_data]) for _, path, wav_data in self._extract_clips(recording, directories))
        yield "clips.csv", stream_csv(_MANIFEST_HEADER, self._manifest_rows)

    def _iter_window_states(self) -> Iterator[tuple[RecordingRecord, Int[np.ndarray, "windows labels"]]]:
        return self._selection.iter_window_states(self._selection.iter_batches(with_records=True))

    def _extract_clips(self, recording: RecordingRecord, directories: dict[int, str]) -> Iterator[_Clip]:
        """Yield each window's index, path and WAV data. The download has begun, so errors go to the manifest."""
        if not directories or recording.id in self._unreadable:
            return
        selection, project = self._selection, self._selection.project
        if recording.id not in self._stems:
            self._stems[recording.id] = self._unique.claim_name(sanitize_file_name(PurePosixPath(recording.name).stem))
        source = (recording.id, escape_formula(recording.name))
        try:
            with selection.backend.read() as session:
                if (stored := session.get(Recording, recording.id)) is None:
                    return
                muted = load_muted_spans(session, project, [recording.id])[recording.id]
                note = get_screening_note(session, project, stored)
            audio = open_muted_audio(selection.backend, stored, actor=selection.actor)
            for window, directory in sorted(directories.items()):
                start_s, end_s = project.grid.get_span(window, recording.duration_s)
                location = (*source, format_number(start_s), format_number(end_s))
                if overlaps_any((start_s, end_s), muted):
                    self._manifest_rows.append(("", *location, "Left out: it may hold speech."))
                elif len(directory.encode()) > MAX_DIRECTORY_NAME_BYTES:
                    self._manifest_rows.append(("", *location, "Left out: its labels do not fit in a folder's name."))
                else:
                    path = f"{directory}/{self._stems[recording.id]}_{start_s:.3f}s.wav"
                    wav_data = _encode_wav(
                        audio,
                        start_s,
                        end_s,
                        resolve_analysis_channel(project.channel, recording.channels),
                        project.speed,
                    )
                    self._manifest_rows.append((escape_formula(path), *location, note))
                    yield _Clip(window, path, wav_data)
        except (AudioError, ClientError, OSError) as error:
            reason = "The audio could not be read." if isinstance(error, OSError) else str(error)
            self._manifest_rows.append(("", *source, "", "", escape_formula(reason)))
            self._unreadable.add(recording.id)


def _iter_birdnet_names(selection: ExportSelection) -> Iterator[str]:
    """Yield `Scientific name_Common name` for each label that is a BirdNET species, else the label's name."""
    with selection.backend.read() as session:
        known = [Species(*row) for row in session.execute(select(KnownSpecies.scientific, KnownSpecies.common))]
    for label in selection.chosen_labels:
        index = None if "_" in label.name else match_species(known, label.name)
        yield label.name if index is None else "_".join(known[index])


def _sample_evenly(windows: Bool[np.ndarray, "windows"]) -> list[int]:
    indices = np.flatnonzero(windows)
    chosen: list[int] = indices[
        np.linspace(0, len(indices) - 1, min(len(indices), EMPTY_CLIPS_PER_RECORDING), dtype=int)
    ].tolist()
    return chosen


def _encode_wav(audio: Audio, start_s: float, end_s: float, channel: int, speed: float) -> bytes:
    """Encode the span without resampling. `speed` only scales the sample rate in the header."""
    rate = audio.info.sample_rate
    samples = audio.read(round(start_s * rate), round(end_s * rate), channel=channel)
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), max(1, round(rate * speed)), format="WAV", subtype="PCM_16")
    return file.getvalue()
