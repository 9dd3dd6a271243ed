"""Raven selection tables: Raven-specific parsing, and writing."""

import contextlib
import math
from collections.abc import Iterable, Iterator

from callbox.formats.delimited.column_mapping import ColumnMapping
from callbox.formats.delimited.numbers import format_number
from callbox.formats.delimited.reader import Row, Table
from callbox.formats.delimited.writer import format_boolean, make_extra_headers
from callbox.formats.provenance import get_provenance
from callbox.formats.records import AnnotatedRecording, AnnotationRecord
from callbox.formats.text import format_tsv_cell

# Raven has no equivalent of these columns. It preserves them without updating them.
_FILE_END = "File End (s)"
_WHOLE_BAND = "Whole Band (Hz)"
HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin File", "Begin Path", "File Offset (s)", "Annotation", "Call Type", "Note", "Sure", "Extent"),
    *("Origin", "Author", "Created At", "Recording ID", _FILE_END, _WHOLE_BAND),
)


def merge_view_rows(table: Table) -> list[Row]:
    """Merge the rows that Raven lists for each view of a selection. The spectrogram's values take precedence."""
    view = table.find_column("view")
    identity = [
        table.find_column(name) for name in ("selection", "channel", "begin time (s)", "begin path", "begin file")
    ]
    if view is None or identity[0] is None or len({row.cells[view] for row in table.rows}) < 2:
        return table.rows
    rows: list[Row] = []
    seen: dict[tuple[str, ...], tuple[int, set[str]]] = {}
    for row in table.rows:
        key = tuple(row.cells[column_index] for column_index in identity if column_index is not None)
        if key not in seen or row.cells[view] in seen[key][1]:
            seen[key] = (len(rows), {row.cells[view]})
            rows.append(row)
            continue
        row_index, views = seen[key]
        views.add(row.cells[view])
        best, other = (
            (rows[row_index], row) if "spectrogram" in rows[row_index].cells[view].lower() else (row, rows[row_index])
        )
        rows[row_index] = Row(
            best.line, [first or second for first, second in zip(best.cells, other.cells, strict=True)]
        )
    return rows


class ExactColumns:
    """Restores the values that Raven's columns round or cannot express, unless the box was moved in Raven."""

    def __init__(self, mapping: ColumnMapping) -> None:
        self._end, self._band = mapping.claim_column(_FILE_END), mapping.claim_column(_WHOLE_BAND)

    def restore_values(self, record: AnnotationRecord, cells: list[str]) -> None:
        if self._end is None or self._band is None:
            return
        with contextlib.suppress(ValueError):  # a box added in Raven has these cells empty
            end_s = float(cells[self._end].replace(",", "."))
            if math.isclose(end_s, record.end_s, abs_tol=1e-6) and end_s >= record.start_s:
                record.end_s = end_s
            if cells[self._band] and (record.low_hz, record.high_hz) == (0, float(cells[self._band].replace(",", "."))):
                record.low_hz = record.high_hz = None


def write_raven(recordings: Iterable[AnnotatedRecording], *, extra_columns: Iterable[str] = ()) -> Iterator[bytes]:
    """Write one table. Times are cumulative over the annotated recordings, as when Raven opens them in order."""
    extras = make_extra_headers(extra_columns, standard_columns=HEADER)
    yield ("\t".join([*HEADER, *map(format_tsv_cell, extras.values())]) + "\r\n").encode()
    selection, elapsed_s = 0, 0.0
    for annotated in recordings:
        recording = annotated.recording
        files = (format_tsv_cell(recording.name.rpartition("/")[2]), format_tsv_cell(recording.name))
        nyquist_hz = recording.nyquist_hz
        lines = []
        for annotation in annotated.annotations:
            selection += 1
            high_hz = nyquist_hz if annotation.high_hz is None else min(annotation.high_hz, nyquist_hz)
            cells = [
                *(str(selection), "Spectrogram 1", str((annotation.channel or 0) + 1)),
                *(format_number(elapsed_s + annotation.start_s), format_number(elapsed_s + annotation.end_s)),
                *(
                    format_number(min(annotation.low_hz or 0, high_hz)),
                    format_number(high_hz),
                    *files,
                    format_number(annotation.start_s),
                ),
                *map(format_tsv_cell, (annotation.label or "", annotation.call_type, annotation.note)),
                *(
                    format_boolean(annotation.sure),
                    annotation.extent,
                    *map(format_tsv_cell, get_provenance(annotation)),
                ),
                *(str(recording.id), format_number(annotation.end_s)),
                format_number(nyquist_hz) if annotation.low_hz is None and annotation.high_hz is None else "",
                *(format_tsv_cell(annotation.extra.get(name, "")) for name in extras),
            ]
            lines.append("\t".join(cells) + "\r\n")
        if lines:
            elapsed_s += recording.duration_s
            yield "".join(lines).encode()
