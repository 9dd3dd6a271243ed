"""Assign a file's records to recordings, and clamp them to each recording's duration and bandwidth."""

from collections import defaultdict
from dataclasses import dataclass, field

from callbox.formats.errors import FormatError, quote_value
from callbox.formats.recordings.matching import NoRecordingError, RecordingNameIndex, get_parent_name
from callbox.formats.records import AnnotationRecord, FileName, ParsedFile, ParseProblem, RecordingRecord

_ROUNDING_S = 0.001
_ROUNDING_HZ = 0.1


class _OutsideError(FormatError):
    pass


@dataclass
class Alignment:
    recordings: dict[FileName, RecordingRecord] = field(default_factory=dict)
    records: list[tuple[RecordingRecord, AnnotationRecord]] = field(default_factory=list)
    problems: list[ParseProblem] = field(default_factory=list)
    left_out: int = 0


def align_records(
    parsed: ParsedFile,
    index: RecordingNameIndex,
    *,
    table_name: str,
    chosen: RecordingRecord | None = None,
    only_if_unmatched: bool = False,
    skip_unmatched: bool = False,
) -> Alignment:
    """Match and clamp the records of `parsed`. `skip_unmatched` omits those outside every recording.

    `chosen` is the recording that the user selected. It overrides the table's, unless `only_if_unmatched`.
    """
    alignment = Alignment()

    def report_error(error: FormatError, line: int | None) -> None:
        if skip_unmatched and isinstance(error, NoRecordingError | _OutsideError):
            alignment.problems.append(ParseProblem(f"Left out: {error.reason}", line, "warning"))
        else:
            alignment.problems.append(ParseProblem(error.reason, line))

    if only_if_unmatched and (len(parsed.files) != 1 or _can_match_all(parsed, index, table_name)):
        chosen = None
    for file, line in parsed.files.items():
        try:
            alignment.recordings[file] = _require_readable(_match_recording(file, parsed, index, table_name, chosen))
        except FormatError as error:
            report_error(error, line if file.path or len(parsed.files) > 1 else None)
    for file, clash in _find_name_collisions(alignment.recordings):
        del alignment.recordings[file]
        report_error(clash, parsed.files[file])
    if parsed.may_be_cumulative and _has_cumulative_times(parsed, alignment.recordings):
        message = (
            "This table covers several files and its times may run on from one to the next. "
            "In Raven, add the measurement “File Offset (s)” and save the table again."
        )
        alignment.problems.append(ParseProblem(message))
        return alignment
    if parsed.frame_rate and parsed.records and alignment.recordings:
        alignment.problems += _resolve_frame_rate(parsed.records, parsed.frame_rate, alignment.recordings[FileName()])
    for record in parsed.records:
        if (recording := alignment.recordings.get(record.file)) is not None:
            try:
                alignment.problems += (
                    ParseProblem(change, record.line, "warning") for change in _clamp_record(record, recording)
                )
                alignment.records.append((recording, record))
            except FormatError as error:
                report_error(error, record.line)
    alignment.left_out = len(parsed.records) - len(alignment.records)
    return alignment


def _match_recording(
    file: FileName, parsed: ParsedFile, index: RecordingNameIndex, table_name: str, chosen: RecordingRecord | None
) -> RecordingRecord:
    if chosen is not None:
        if len(parsed.files) == 1:
            return chosen
        try:
            return RecordingNameIndex([chosen]).match_file(file)
        except NoRecordingError:
            raise NoRecordingError(
                f"This table also covers {quote_value(file.path)}, not the chosen recording."
            ) from None
    if file.path:
        return index.match_file(file)
    if len(parsed.files) > 1:
        raise FormatError("This row names no recording.")
    return index.match_table(table_name)


def _can_match_all(parsed: ParsedFile, index: RecordingNameIndex, table_name: str) -> bool:
    try:
        return all(_match_recording(file, parsed, index, table_name, None) for file in parsed.files)
    except FormatError:
        return False


def _require_readable(recording: RecordingRecord) -> RecordingRecord:
    if recording.state == "waiting":
        raise FormatError(f"{quote_value(recording.name)} is still waiting to be read. Try again when it is ready.")
    if recording.state == "failed":
        raise NoRecordingError(
            f"The audio of {quote_value(recording.name)} could not be read, so it takes no annotations."
        )
    return recording


def _find_name_collisions(matched: dict[FileName, RecordingRecord]) -> list[tuple[FileName, FormatError]]:
    """Return an error for files in different directories of one table that match the same recording."""
    by_recording: dict[RecordingRecord, list[FileName]] = defaultdict(list)
    for file, recording in matched.items():
        if get_parent_name(file.path):
            by_recording[recording].append(file)
    clashes: list[tuple[FileName, FormatError]] = []
    for recording, files in by_recording.items():
        if len({get_parent_name(file.path) for file in files}) > 1:
            first = files[0]
            second = next(file for file in files if get_parent_name(file.path) != get_parent_name(first.path))
            error = NoRecordingError(
                f"The table has {quote_value(first.path)} and {quote_value(second.path)}, "
                f"but the project has only {quote_value(recording.name)}."
            )
            clashes += (
                (file, error) for file in files if get_parent_name(file.path) != get_parent_name(recording.name)
            )
    return clashes


def _has_cumulative_times(parsed: ParsedFile, matched: dict[FileName, RecordingRecord]) -> bool:
    """Return whether each file's first selection starts after the total duration of the earlier files."""
    first_s: dict[RecordingRecord, float] = {}
    for record in parsed.records:
        if recording := matched.get(record.file):
            first_s[recording] = min(record.start_s, first_s.get(recording, record.start_s))
    elapsed_s = 0.0
    for recording in sorted(first_s, key=first_s.__getitem__):
        if first_s[recording] < elapsed_s - 0.1:
            return False
        elapsed_s += recording.duration_s
    return len(first_s) > 1


def _resolve_frame_rate(
    records: list[AnnotationRecord], stated: float, recording: RecordingRecord
) -> list[ParseProblem]:
    """Rescale `records` if only the recording's rate fits: the `stated` rate may come from a template."""
    if stated == recording.sample_rate:
        return []
    scale = stated / recording.sample_rate
    last_s = max(record.end_s for record in records)
    fits_as_stated, fits_recounted = (end_s <= recording.duration_s + 0.01 for end_s in (last_s, last_s * scale))
    rates = (
        f"The layer counts {stated:g} samples a second, but {quote_value(recording.name)} has {recording.sample_rate}."
    )
    if fits_as_stated and fits_recounted:
        return [ParseProblem(f"{rates} Correct the layer's sampleRate, or export it as CSV with times in seconds.")]
    if not fits_recounted:
        return []
    for record in records:
        record.start_s, record.end_s = record.start_s * scale, record.end_s * scale
    return [ParseProblem(f"{rates} Only the recording's rate fits, so that is used.", None, "warning")]


def _clamp_record(record: AnnotationRecord, recording: RecordingRecord) -> list[str]:
    """Clamp `record` to `recording` and return a message per change. Raise `FormatError` if it cannot fit."""
    duration_s, nyquist_hz = recording.duration_s, recording.nyquist_hz
    changes = []
    if record.end_s < record.start_s:
        raise FormatError(f"The end ({record.end_s:g} s) is before the start ({record.start_s:g} s).")
    if record.channel is not None and record.channel >= recording.channels:
        raise _OutsideError(f"{quote_value(recording.name)} has no channel {record.channel + 1}.")
    if record.start_s < 0 or record.end_s > duration_s:
        span = f"The box at {record.start_s:g}–{record.end_s:g} s"
        whole = f"{quote_value(recording.name)}, which lasts {duration_s:g} s"
        if record.start_s >= duration_s or record.end_s <= 0:
            raise _OutsideError(f"{span} lies outside {whole}.")
        if record.start_s < -_ROUNDING_S or record.end_s > duration_s + _ROUNDING_S:
            changes.append(f"{span} was cut to fit {whole}.")
        record.start_s, record.end_s = max(record.start_s, 0.0), min(record.end_s, duration_s)
    if not record.low_hz and not record.high_hz:  # several tools write 0 to 0 for a selection in time only
        record.low_hz = record.high_hz = None
        return changes
    low_hz = record.low_hz or 0.0
    high_hz = max(nyquist_hz, low_hz) if record.high_hz is None else record.high_hz
    if high_hz < low_hz:
        raise FormatError(f"The high frequency ({high_hz:g} Hz) is below the low one ({low_hz:g} Hz).")
    if low_hz < 0 or high_hz > nyquist_hz:
        band = f"The box at {low_hz:g}–{high_hz:g} Hz"
        whole = f"{quote_value(recording.name)}, which holds sound up to {nyquist_hz:g} Hz"
        if low_hz >= nyquist_hz or high_hz <= 0:
            raise _OutsideError(f"{band} lies outside {whole}.")
        # A detection's band is the model's frequency range, the same for every row.
        if record.score is None and (low_hz < -_ROUNDING_HZ or high_hz > nyquist_hz + _ROUNDING_HZ):
            changes.append(f"{band} was cut to fit {whole}.")
    record.low_hz, record.high_hz = max(low_hz, 0.0), min(high_hz, nyquist_hz)
    return changes
