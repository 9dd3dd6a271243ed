"""Audacity label tracks, and BirdNET results in that layout."""

import re
from collections.abc import Iterable

from callbox.formats.birdnet import detections
from callbox.formats.delimited.numbers import NumberReader, detect_decimal_marks, format_number
from callbox.formats.delimited.reader import SEPARATORS, Row, read_head_rows, split_rows
from callbox.formats.errors import FormatError
from callbox.formats.labels import clean_label
from callbox.formats.records import AnnotationRecord, ParsedFile, ParseProblem
from callbox.formats.text import escape_formula, to_one_line, unescape_formula

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
# A label track has no columns for these flags, so they are appended to the label text.
_UNSURE = "[unsure]"
_CLIP = "[clip]"


def find_label_track(text: str) -> tuple[str, int] | None:
    """Return the separator and first line of a label track: rows that start with two times, below only titles."""
    for separator in SEPARATORS:
        # A first label with one unreadable time belongs to the track, so that it is reported and not taken for a title.
        damaged_line = None
        for line, cells in read_head_rows(text, separator):
            time_count = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[:2])
            if time_count == 2:
                return separator, damaged_line or line
            if time_count == 1 and ((len(cells) > 2 and cells[2]) or not cells[0] or damaged_line):
                damaged_line = damaged_line or line
            elif sum(map(bool, cells)) > 2 or _NUMBER.fullmatch(cells[0]):
                break
    return None


def read_audacity(text: str, *, separator: str, first_line: int) -> ParsedFile:
    """Parse each label, with the frequencies of the backslash line below it."""
    rows = [
        Row(line, cells + [""] * (4 - len(cells))) for line, cells in split_rows(text, separator, first_line=first_line)
    ]
    has_scores = any(cells[3] for _, cells in rows)
    parsed = ParsedFile("birdnet" if has_scores else "audacity", has_detections=has_scores)
    marks = detect_decimal_marks(cell for _, cells in rows for cell in (cells[1:3] if cells[0] == "\\" else cells[:2]))
    marks = marks or {".", ","}  # Audacity never groups thousands
    start, end, frequency = (NumberReader(n, column_marks=marks, table_marks=marks) for n in ("start", "end", "Hz"))
    previous: AnnotationRecord | None = None
    for index, (line, cells) in enumerate(rows):
        try:
            if cells[0] != "\\":
                previous = None
                previous = _parse_label(start(cells[0]), end(cells[1]), cells, line)
                if (
                    record := detections.as_detection(previous, detections.parse_score(cells[3]), "")
                    if has_scores
                    else previous
                ):
                    parsed.records.append(record)
            elif rows[index - 1].cells[0] == "\\":
                raise FormatError("These frequencies follow no label.")
            elif previous is not None:
                bounds = (frequency(cell) for cell in cells[1:3])
                previous.low_hz, previous.high_hz = (None if hz is None or hz < 0 else hz for hz in bounds)
        except FormatError as error:
            parsed.problems.append(ParseProblem(error.reason, line))
    return parsed


def _parse_label(start_s: float | None, end_s: float | None, cells: list[str], line: int) -> AnnotationRecord:
    if start_s is None or end_s is None:
        raise FormatError("This row needs a start and an end time.")
    if any(cells[4:]):
        raise FormatError("This row has more columns than a label track. Give the table a header.")
    text = unescape_formula(cells[2])
    unmarked = text.removesuffix(_CLIP).rstrip()
    return AnnotationRecord(
        start_s,
        end_s,
        label=clean_label(unmarked.removesuffix(_UNSURE)) or None,
        sure=not unmarked.endswith(_UNSURE),
        extent="clip" if text.endswith(_CLIP) else "event",
        line=line,
    )


def write_audacity(annotations: Iterable[AnnotationRecord]) -> bytes:
    """Write one recording's label track. If any label has a band, all get a frequency line, as some readers need."""
    listed = list(annotations)
    banded = any(annotation.low_hz is not None or annotation.high_hz is not None for annotation in listed)
    lines = []
    for annotation in listed:
        words = (annotation.label, not annotation.sure and _UNSURE, annotation.extent == "clip" and _CLIP)
        text = to_one_line(escape_formula(" ".join(word for word in words if word)))
        if text.startswith('"'):
            text = '"' + text.replace('"', '""') + '"'
        lines.append(f"{format_number(annotation.start_s)}\t{format_number(annotation.end_s)}\t{text}\n")
        if banded:
            lines.append(
                f"\\\t{format_number(annotation.low_hz) or '-1.0'}\t{format_number(annotation.high_hz) or '-1.0'}\n"
            )
    return "".join(lines).encode()
