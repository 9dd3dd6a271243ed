"""Tidy CSV for R, pandas and spreadsheets: annotations, reviews, and a table of windows by labels."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from callbox.formats.delimited.numbers import format_number
from callbox.formats.delimited.writer import format_boolean, make_extra_headers, stream_csv
from callbox.formats.provenance import format_utc, get_provenance, strip_email_domain
from callbox.formats.records import AnnotatedRecording, RecordingRecord
from callbox.formats.text import escape_formula

_LOCATION_COLUMNS = ("recording_id", "recording", "site", "clock_time", "channel")
_BOX_COLUMNS = ("start_s", "end_s", "low_hz", "high_hz", "label")
ANNOTATION_HEADER = (
    *("annotation_id", *_LOCATION_COLUMNS, *_BOX_COLUMNS),
    *("sure", "extent", "call_type", "note", "origin", "author", "created_at"),
)
REVIEW_HEADER = ("review_id", *_LOCATION_COLUMNS, *_BOX_COLUMNS, "blind", "author", "created_at")
WINDOW_HEADER = (*_LOCATION_COLUMNS, "window_start_s", "window_end_s")

# A window's start and end, and for each label 1 (present), 0 (absent) or None (unknown).
WindowRow = tuple[float, float, Sequence[int | None]]


class RecordingWindows(NamedTuple):
    recording: RecordingRecord
    channel: int
    windows: Iterable[WindowRow]


def write_annotations(
    recordings: Iterable[AnnotatedRecording], *, extra_columns: Iterable[str] = ()
) -> Iterator[bytes]:
    """Write a row per annotation."""
    extras = make_extra_headers(extra_columns, standard_columns=ANNOTATION_HEADER)
    rows = (
        [
            annotation.id,
            *_format_location(annotated.recording, annotation.start_s, annotation.channel or 0),
            *map(format_number, (annotation.start_s, annotation.end_s, annotation.low_hz, annotation.high_hz)),
            *(escape_formula(annotation.label or ""), format_boolean(annotation.sure), annotation.extent),
            *map(escape_formula, (annotation.call_type, annotation.note, *get_provenance(annotation))),
            *(escape_formula(annotation.extra.get(name, "")) for name in extras),
        ]
        for annotated in recordings
        for annotation in annotated.annotations
    )
    return stream_csv([*ANNOTATION_HEADER, *map(escape_formula, extras.values())], rows)


def write_reviews(recordings: Iterable[AnnotatedRecording]) -> Iterator[bytes]:
    """Write a row per review and label, as a record of effort."""

    def iter_rows() -> Iterator[list[object]]:
        for annotated in recordings:
            for review in annotated.reviews:
                location = _format_location(annotated.recording, review.start_s, review.channel)
                box = [format_number(value) for value in (review.start_s, review.end_s, review.low_hz, review.high_hz)]
                authorship = (
                    format_boolean(review.blind),
                    escape_formula(strip_email_domain(review.author)),
                    format_utc(review.created_at),
                )
                yield from ([review.id, *location, *box, escape_formula(label), *authorship] for label in review.labels)

    return stream_csv(REVIEW_HEADER, iter_rows())


def write_windows(recordings: Iterable[RecordingWindows], *, labels: Sequence[str]) -> Iterator[bytes]:
    """Write a row per window of each recording and channel, and a column per label. Unknown is empty."""
    rows = (
        [*_format_location(recording, start_s, channel), format_number(start_s), format_number(end_s), *states]
        for recording, channel, windows in recordings
        for start_s, end_s, states in windows
    )
    names = (f"{label} (label)" if label in WINDOW_HEADER else escape_formula(label) for label in labels)
    return stream_csv([*WINDOW_HEADER, *names], rows)


def _format_location(recording: RecordingRecord, start_s: float, channel: int | None) -> tuple[object, ...]:
    started_at = recording.started_at
    clock = "" if started_at is None else (started_at + timedelta(seconds=start_s)).isoformat(timespec="milliseconds")
    if recording.channels == 1:
        channel = 0
    return (
        recording.id,
        escape_formula(recording.name),
        escape_formula(recording.site),
        clock,
        None if channel is None else channel + 1,
    )
