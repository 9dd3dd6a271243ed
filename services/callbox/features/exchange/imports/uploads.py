"""Read an import's files. This needs no database, so it happens before the transaction."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from callbox.errors import InvalidError, TooLargeError
from callbox.features.exchange.imports.schemas import FileReport, ImportOptions, ImportReport
from callbox.formats.archives import is_ignored_file, unpack_tables
from callbox.formats.delimited.columns import NO_LABEL_COLUMN
from callbox.formats.delimited.reader import make_column_key
from callbox.formats.errors import FormatError, quote_value
from callbox.formats.limits import MAX_BYTES, MAX_FILES, MAX_ROWS, MAX_STORED_CHARACTERS
from callbox.formats.reader import read_annotations
from callbox.formats.records import ParsedFile, ParseProblem, ReadOptions

Upload = tuple[str, BinaryIO]


@dataclass(frozen=True)
class ParsedUpload:
    report: FileReport
    parsed: ParsedFile


def read_files(uploads: Sequence[Upload], options: ImportOptions, report: ImportReport) -> list[ParsedUpload]:
    """Read every file that can be read, and report each one that cannot."""
    read_options = ReadOptions(options.label_column or None, options.scores_by_people)
    files: list[ParsedUpload] = []
    row_count = byte_count = character_count = 0
    for name, data in _iter_tables(uploads, report):
        byte_count += len(data)
        _check_limits(byte_count <= MAX_BYTES and len(report.files) < MAX_FILES)
        file = _add_file_report(report, name)
        try:
            parsed = read_annotations(data, name=name, options=read_options)
        except FormatError as error:
            report.add_problems(file, [ParseProblem(error.reason, error.line)])
            continue
        row_count += len(parsed.records)
        for record in parsed.records:
            character_count += len(record.note) + len(record.call_type)
            character_count += sum(map(len, record.extra)) + sum(map(len, record.extra.values()))
            _check_limits(row_count <= MAX_ROWS and character_count <= MAX_STORED_CHARACTERS)
        file.format, file.rows, file.holds_detections = parsed.format, len(parsed.records), parsed.has_detections
        file.label_column, file.label_choices = parsed.label_column, parsed.label_choices
        files.append(ParsedUpload(file, parsed))
    if not report.files:
        raise InvalidError("Choose at least one table to import.", code="no-tables")
    if read_options.label_column not in (None, NO_LABEL_COLUMN) and files:
        used = {make_column_key(file.parsed.label_column or "") for file in files}
        if make_column_key(read_options.label_column or "") not in used:
            known = ", ".join(map(quote_value, files[0].parsed.label_choices[:8])) or "none"
            requested = quote_value(read_options.label_column or "")
            message = f"No table has a column {requested}. Columns to choose from: {known}."
            report.add_problems(None, [ParseProblem(message)])
    return files


def is_large_upload(uploads: Sequence[Upload]) -> bool:
    return _get_total_size(uploads) > 1 << 20 or any(name.casefold().endswith(".zip") for name, _ in uploads)


def _get_total_size(uploads: Sequence[Upload]) -> int:
    return sum(file.seek(0, io.SEEK_END) for _, file in uploads)


def _iter_tables(uploads: Sequence[Upload], report: ImportReport) -> Iterator[tuple[str, bytes]]:
    _check_limits(_get_total_size(uploads) <= MAX_BYTES)
    for name, file in uploads:
        file.seek(0)
        if name.casefold().endswith(".zip"):
            try:
                yield from unpack_tables(file.read())
            except FormatError as error:
                report.add_problems(_add_file_report(report, name), [ParseProblem(error.reason)])
        elif name and not is_ignored_file(name):
            yield name, file.read()


def _add_file_report(report: ImportReport, name: str) -> FileReport:
    report.files.append(FileReport(name=name.replace("\0", "")[-500:]))
    return report.files[-1]


def _check_limits(within_limits: bool) -> None:
    if not within_limits:
        limits = f"{MAX_BYTES >> 20} MB, {MAX_ROWS:,} rows and {MAX_FILES:,} tables"
        raise TooLargeError(
            f"One import takes up to {limits}. Import the tables in several parts.", code="import-too-large"
        )
