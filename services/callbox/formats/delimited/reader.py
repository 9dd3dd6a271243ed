"""Parse delimited tables, as spreadsheets, R and other tools save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from callbox.formats.delimited.numbers import NumberReader, detect_decimal_marks
from callbox.formats.errors import FormatError
from callbox.formats.labels import make_label_key
from callbox.formats.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from callbox.formats.text import decode_text

SEPARATORS = "\t;,|"
_HEAD_ROWS = 60
_HEAD_CHARACTERS = 1 << 19
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]  # trimmed


class HeaderMatch(NamedTuple):
    separator: str
    line: int
    match_count: int


@dataclass(frozen=True)
class Table:
    """A header and its rows. Every row is as wide as the header; an unnamed column has the name ""."""

    header: list[str]
    header_line: int
    rows: list[Row]
    separator: str

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of `names` in the header, ignoring case and punctuation, or None."""
        keys = [make_column_key(name) for name in self.header]
        for requested_key in map(make_column_key, names):
            indices = [index for index, key in enumerate(keys) if key == requested_key]
            if any(row.cells[indices[0]] != row.cells[other] for other in indices[1:] for row in self.rows):
                raise FormatError(
                    f"Two columns are called “{self.header[indices[0]]}”. Rename or remove one.", line=self.header_line
                )
            if indices:
                return indices[0]
        return None

    def make_number_readers(self, columns: Iterable[int]) -> dict[int, NumberReader]:
        """Return a reader for each of `columns`. Pass all numeric columns: they determine the decimal mark."""
        marks = {column: detect_decimal_marks(row.cells[column] for row in self.rows) for column in columns}
        in_table = set().union(*marks.values())
        if not in_table and self.separator == ";" and any("," in row.cells[c] for c in marks for row in self.rows):
            in_table = {","}  # spreadsheets choose semicolons because the comma is their decimal mark
        return {c: NumberReader(self.header[c], column_marks=marks[c], table_marks=in_table) for c in marks}


@lru_cache(maxsize=4096)
def make_column_key(name: str) -> str:
    """Return a key that is equal for `Begin Time (s)`, `begin_time_s` and R's `Begin.Time..s.`."""
    return "".join(filter(str.isalnum, make_label_key(name)))


def read_table(data: bytes, *, expect: Collection[str] = ()) -> Table:
    """Read a file's table. The header is the first row with most of the `expect`ed names, or the first full row."""
    return parse_table(decode_text(data), expect=expect)


def parse_table(text: str, *, expect: Collection[str] = ()) -> Table:
    """Parse `text` as `read_table` parses bytes."""
    separator, header_line, _ = find_header(text, {make_column_key(name) for name in expect})
    rows = split_rows(text, separator, first_line=header_line)
    if not rows:
        raise FormatError("The file is empty.")
    header, *rest = rows
    names = header.cells
    rest = [row for row in rest if row.cells != names and not (len(names) > 1 and _is_decoration(row.cells))]
    if _has_row_names(names, rest):
        names = ["", *names]
    width = len(names)
    if width * len(rest) > MAX_CELLS:
        raise FormatError(f"The table has more than {MAX_CELLS:,} cells. Split it into several.")
    for line, cells in rest:
        if len(cells) != width:
            if any(cells[width:]):
                raise FormatError(
                    f"This row has {len(cells)} cells but the header has {width}. Give each column a name, "
                    f"and put quotes around any cell that holds {separator!r}.",
                    line=line,
                )
            cells[:] = cells[:width] + [""] * (width - len(cells))
    return Table(names, header.line, rest, separator)


def split_rows(text: str, separator: str, *, first_line: int = 1) -> list[Row]:
    """Return the non-empty rows of `text`, from `first_line` on."""
    try:
        rows = _collect_within_limits(_iter_rows(text, separator, first_line, strict=True))
        if separator != "\t" or '"' not in text or not any("\t" in c and "\n" in c for r in rows for c in r.cells):
            return rows
    except _QuoteError:
        if separator != "\t":
            raise
    # Raven and Audacity never quote, so a stray quotation mark in their files is part of the text.
    return _collect_within_limits(_iter_unquoted_rows(text, first_line=first_line))


def _iter_unquoted_rows(text: str, *, first_line: int = 1) -> Iterator[Row]:
    """Yield tab-separated rows, where no cell spans lines."""
    for line, content in enumerate(islice(io.StringIO(text, newline=""), first_line - 1, None), first_line):
        cells = [cell.strip() for cell in content.split("\t")]
        if any(cells):
            yield Row(line, [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells])


def read_head_rows(text: str, separator: str) -> list[Row]:
    """Return the first rows, parsed leniently, for format detection."""
    rows: list[Row] = []
    try:
        rows.extend(islice(_iter_rows(text[:_HEAD_CHARACTERS], separator, 1, strict=False), _HEAD_ROWS))
    except _QuoteError:
        return rows
    return rows


class _QuoteError(FormatError):
    pass


def _iter_rows(text: str, separator: str, first_line: int, *, strict: bool) -> Iterator[Row]:
    lines = islice(io.StringIO(text, newline=""), first_line - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            if any(cells):
                yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise _QuoteError(
            "A quotation mark is misplaced or never closed, or a cell is longer than 131,072 characters.", line=line
        ) from error


def _collect_within_limits(rows: Iterator[Row]) -> list[Row]:
    collected: list[Row] = []
    cell_count = 0
    for row in rows:
        cell_count += len(row.cells)
        if len(row.cells) > MAX_COLUMNS:
            raise FormatError(f"The table has more than {MAX_COLUMNS:,} columns.", line=row.line)
        if len(collected) > MAX_ROWS or cell_count > MAX_CELLS:
            raise FormatError(f"The table has over {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it into several.")
        collected.append(row)
    return collected


def find_header(text: str, expected: Set[str]) -> HeaderMatch:
    """Return the separator, the header's line, and how many of the `expected` column keys it has."""
    head = text[:_HEAD_CHARACTERS]
    heads = {
        separator: read_head_rows(head, separator) for separator in SEPARATORS if separator in head or separator == ","
    }
    if not any(heads.values()):
        return HeaderMatch(",", 1, 0)
    if expected:
        named = [
            (len(expected & _get_header_candidates(row)), -row.line, len(row.cells), separator)
            for separator, rows in heads.items()
            for row in rows
        ]
        matches, minus_line, _, separator = max(named)
        if matches:
            return HeaderMatch(separator, -minus_line, matches)
    shapes = []
    for separator, rows in heads.items():
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        if widths:
            count, width = max((count, width) for width, count in widths.items())
            filled = [(sum(map(bool, row.cells)), row.line) for row in rows if not _is_comment(row.cells)]
            enough = max(2, min(width, max((n for n, _ in filled), default=0)) - 1)
            line = next((line for n, line in filled if n >= enough), rows[0].line)
            shapes.append((count, -SEPARATORS.index(separator), separator, line))
    return HeaderMatch(*max(shapes)[2:], 0) if shapes else HeaderMatch(",", 1, 0)


def _get_header_candidates(row: Row) -> set[str]:
    return {make_column_key(cell) for cell in row.cells[:MAX_COLUMNS] if len(cell) < 100 and not cell[:1].isdigit()}


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _is_decoration(cells: list[str]) -> bool:
    """Return whether `cells` are a comment, or a rule or fence around a pasted table."""
    return not cells[0][:1].isalnum() and (_is_comment(cells) or not any(map(str.isalnum, "".join(cells))))


def _has_row_names(names: list[str], rows: list[Row]) -> bool:
    """R's `write.table` puts each row's number first and gives that column no header."""
    numbered = all(len(cells) == len(names) + 1 and cells[0] == str(n) for n, (_, cells) in enumerate(rows, 1))
    return numbered and any(row.cells[-1] for row in rows) and make_column_key(names[0]) != "selection"
