"""Read any annotation table with a header: Raven's, BirdNET's, or a plain CSV."""

import math

from callbox.formats import raven
from callbox.formats.birdnet import detections
from callbox.formats.delimited import columns
from callbox.formats.delimited.column_mapping import ColumnMapping, make_channel_reader
from callbox.formats.delimited.numbers import is_missing
from callbox.formats.delimited.reader import Table, make_column_key
from callbox.formats.delimited.total_rows import find_total_rows
from callbox.formats.errors import FormatError, quote_value
from callbox.formats.labels import clean_label
from callbox.formats.records import (
    ORIGINAL_AUTHOR,
    ORIGINAL_ORIGIN,
    ORIGINAL_TIME,
    AnnotationRecord,
    FileName,
    ParsedFile,
    ParseProblem,
    ReadOptions,
)
from callbox.formats.text import from_one_line, unescape_formula
from callbox.intervals import Span

_YES = {"", "true", "t", "yes", "y", "1", "sure", "wahr", "vrai", "verdadero"}
_NO = {"false", "f", "no", "n", "0", "unsure", "falsch", "faux", "falso"}
_CALLBOX_COLUMNS = {"sure", "extent", "origin", "author"}
_PROVENANCE = {"author": ORIGINAL_AUTHOR, "origin": ORIGINAL_ORIGIN, "created at": ORIGINAL_TIME}


def read_annotation_table(table: Table, *, name: str, options: ReadOptions) -> ParsedFile:
    """Parse each row of `table` into a record, or into a problem with its line number."""
    mapping = ColumnMapping(table)
    if {"reviewid", "blind"} <= set(mapping.keys):
        raise FormatError("This table lists reviews, not annotations. To carry reviews over, import an AOEF export.")
    is_raven = "begintimes" in mapping.keys
    parsed = ParsedFile("raven" if is_raven else "csv")
    rows = _RowReader(mapping, parsed, name=name, options=options)
    listed = raven.merge_view_rows(table) if is_raven else table.rows
    total_lines = set() if rows.is_callbox_export else find_total_rows(listed, totals_only=rows.label == 0)
    for line, cells in listed:
        try:
            if line in total_lines:
                parsed.problems.append(ParseProblem("This row of totals is left out.", line, "warning"))
            elif record := rows.read_row(cells, line):
                parsed.records.append(record)
        except FormatError as error:
            parsed.problems.append(ParseProblem(error.reason, line))
    parsed.may_be_cumulative = is_raven and not rows.geometry.has_file_offset
    if rows.first_missing_label is not None:
        parsed.problems.append(ParseProblem("“NA” is read as no label.", rows.first_missing_label, "warning"))
    return parsed


class _RowReader:
    def __init__(self, mapping: ColumnMapping, parsed: ParsedFile, *, name: str, options: ReadOptions) -> None:
        self.parsed = parsed
        self.is_callbox_export = set(mapping.keys) >= _CALLBOX_COLUMNS
        self.one_line = self.is_callbox_export and parsed.format == "raven"
        self.geometry = mapping.claim_geometry()
        self.channel = make_channel_reader(mapping.table, mapping.claim_column("channel"))
        self.path = None if self.is_callbox_export and parsed.format == "csv" else mapping.claim_column(*columns.PATH)
        self.file = mapping.claim_column(*columns.FILE)
        self.directories = (
            [mapping.claim_column("indir"), mapping.claim_column("folder")] if "infile" in mapping.keys else []
        )
        self.sure = mapping.claim_column_if_valid("sure", _YES | _NO)
        self.extent = mapping.claim_column_if_valid("extent", {"", "event", "clip"})
        self.exact = raven.ExactColumns(mapping)
        mapping.claim_column("selection"), mapping.claim_column("view")
        self.recording_id = mapping.claim_column("recording id") if self.is_callbox_export else None
        self.extra: dict[str, int] = {}
        if self.is_callbox_export:
            self.extra = {
                extra_name: index
                for column, extra_name in _PROVENANCE.items()
                if (index := mapping.claim_column(column)) is not None
            }
            if parsed.format == "csv":  # these follow from the recording
                mapping.claim_column("annotation id"), mapping.claim_column("site"), mapping.claim_column("clock time")
        self.scores = (
            detections.find_scores(mapping, parsed, name=name, options=options) if not self.is_callbox_export else None
        )
        self._assign_text_columns(mapping, options)
        self.labels: dict[str, str | None] = {"": None}
        self.names: dict[tuple[str, str], FileName] = {}
        self.first_missing_label: int | None = None

    def _assign_text_columns(self, mapping: ColumnMapping, options: ReadOptions) -> None:
        unclaimed = {
            unescape_formula(name): column_index for name, column_index in mapping.get_unclaimed_columns().items()
        }
        filled = {
            name
            for name, index in unclaimed.items()
            if any(not is_missing(row.cells[index]) for row in mapping.table.rows)
        }
        if self.is_callbox_export and options.label_column is None:
            options = ReadOptions(label_column="Annotation" if self.one_line else "label")
        columns.choose_label_column(self.parsed, list(unclaimed), filled, options)
        self.label = unclaimed.pop(self.parsed.label_column) if self.parsed.label_column else None
        self.note = _pop_first(unclaimed, columns.NOTE)
        self.call_type = _pop_first(unclaimed, columns.CALL_TYPE[:-2])  # a bare "type" could mean anything
        self.common_name = _pop_first(unclaimed, columns.COMMON_NAME) if self.scores else None
        self.extra = {} if self.scores else unclaimed | self.extra

    def read_row(self, cells: list[str], line: int) -> AnnotationRecord | None:
        file = self._read_file_name(cells, line)
        label = self._read_label(cells, line)
        span = self._read_span(cells, line)
        if span is None:
            if label is None and file.path:  # a recording with nothing in it
                return None
            raise FormatError("This row has no start and end time.")
        record = AnnotationRecord(
            *span,
            self.geometry.low(cells, line),
            self.geometry.high(cells, line),
            label,
            self.channel(cells, line),
            sure=self.sure is None or cells[self.sure].lower() not in _NO,
            extent="clip" if self.extent is not None and cells[self.extent].lower() == "clip" else "event",
            note=self._read_text(cells, self.note),
            call_type=self._read_text(cells, self.call_type),
            extra={name: self._read_text(cells, index) for name, index in self.extra.items() if cells[index]},
            file=file,
            line=line,
        )
        self.exact.restore_values(record, cells)
        if self.scores:
            return detections.as_detection(record, self.scores(cells, line), self._read_text(cells, self.common_name))
        return record

    def _read_span(self, cells: list[str], line: int) -> Span | None:
        start_s, end_s = self.geometry.start(cells, line), self.geometry.end(cells, line)
        if start_s is not None and (duration_s := self.geometry.duration(cells, line)) is not None:
            end_s = round(start_s + duration_s, 9)
        if start_s is None and end_s is None:
            return None
        if start_s is None or end_s is None:
            raise FormatError(f"This row has no {'start' if start_s is None else 'end'} time.")
        if self.geometry.has_file_offset:
            offset_s = self.geometry.file_offset(cells, line)
            if offset_s is None:
                raise FormatError("This row has no file offset, so its place in the recording is unknown.")
            # Raven rounds the offset, so within the first file the begin time is the more exact.
            if not math.isclose(offset_s, start_s, abs_tol=1e-3):
                return offset_s, offset_s if end_s == start_s else round(offset_s + (end_s - start_s), 9)
        return start_s, end_s

    def _read_file_name(self, cells: list[str], line: int) -> FileName:
        path = self._read_text(cells, self.path)
        file = self._read_text(cells, self.file)
        if file and not path.replace("\\", "/").casefold().endswith(file.replace("\\", "/").casefold()):
            # Tools that cut or rename files update the name and leave the path, or keep only a directory in it.
            path = "/".join(
                filter(
                    None, [*(self._read_text(cells, index) for index in self.directories), _get_directory(path), file]
                )
            )
        if not path and (self.path is not None or self.file is not None) and self.parsed.format != "raven":
            raise FormatError("This row names no recording.")
        key = (path, "" if self.recording_id is None else cells[self.recording_id])
        if key not in self.names:
            self.names[key] = FileName(path, int(key[1]) if key[1].isdecimal() and len(key[1]) < 19 else None)
            self.parsed.files.setdefault(self.names[key], line)
        return self.names[key]

    def _read_label(self, cells: list[str], line: int) -> str | None:
        cell = "" if self.label is None else cells[self.label]
        if cell not in self.labels:
            if cell == "NA" and not self.is_callbox_export:
                self.first_missing_label = line
                self.labels[cell] = None
            elif "\n" in cell:
                raise FormatError(
                    f"The label {quote_value(cell)} runs over several lines. Is a quotation mark misplaced?"
                )
            else:
                self.labels[cell] = clean_label(unescape_formula(cell)) or None
        return self.labels[cell]

    def _read_text(self, cells: list[str], column_index: int | None) -> str:
        if column_index is None:
            return ""
        return (
            from_one_line(unescape_formula(cells[column_index]))
            if self.one_line
            else unescape_formula(cells[column_index])
        )


def _get_directory(path: str) -> str:
    parent, _, last = path.replace("\\", "/").rpartition("/")
    return parent if "." in last else path


def _pop_first(unclaimed: dict[str, int], names: tuple[str, ...]) -> int | None:
    for requested_key in map(make_column_key, names):
        for name in unclaimed:
            if make_column_key(name) == requested_key:
                return unclaimed.pop(name)
    return None
