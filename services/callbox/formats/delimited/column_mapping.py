"""Map a table's columns to roles, and parse the numeric ones."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from callbox.formats.delimited import columns
from callbox.formats.delimited.numbers import NumberReader, is_missing
from callbox.formats.delimited.reader import Table, make_column_key
from callbox.formats.errors import FormatError, quote_value

CellReader = Callable[[list[str], int], float | None]  # a row's cells and line -> seconds or Hz

_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,12})?)")
_MIN_UNAMBIGUOUS_HZ = 150  # in kHz this is above nearly every bat; in Hz it is below nearly every call


@dataclass(frozen=True)
class Geometry:
    """Readers of a row's time and frequency bounds. A reader for a missing column returns None."""

    start: CellReader
    end: CellReader
    duration: CellReader
    file_offset: CellReader
    low: CellReader
    high: CellReader
    has_file_offset: bool


class ColumnMapping:
    """Assigns each column of a table to at most one role, and tracks the unclaimed ones."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.keys = [make_column_key(name) for name in table.header]
        self._claimed: set[int] = set()

    def find_column(self, *names: str) -> int | None:
        present = [name for name in names if make_column_key(name) in self.keys]
        column_index = self.table.find_column(*present)
        return None if column_index in self._claimed else column_index

    def claim_column(self, *names: str) -> int | None:
        column_index = self.find_column(*names)
        if column_index is not None:
            self._claimed.update(other for other, key in enumerate(self.keys) if key == self.keys[column_index])
        return column_index

    def claim_column_if_valid(self, name: str, allowed: set[str]) -> int | None:
        """Claim column `name` only if all its values are in `allowed`, since other tools may use the name too."""
        column_index = self.find_column(name)
        if column_index is None or any(row.cells[column_index].lower() not in allowed for row in self.table.rows):
            return None
        return self.claim_column(name)

    def get_unclaimed_columns(self) -> dict[str, int]:
        """Map unique names to the unclaimed columns' indices, without row numbers and unnamed empty columns."""
        unclaimed: dict[str, int] = {}
        for column_index, name in enumerate(self.table.header):
            cells = (row.cells[column_index] for row in self.table.rows)
            if column_index in self._claimed or (
                not name and all(not c or (column_index == 0 and c.isdigit()) for c in cells)
            ):
                continue
            unique = name or f"Column {column_index + 1}"
            unclaimed[f"{unique} ({column_index + 1})" if unique in unclaimed else unique] = column_index
        return unclaimed

    def claim_geometry(self) -> Geometry:
        """Claim the time and frequency columns, and return their readers."""
        start, end = self._claim_scaled_column(columns.START), self._claim_scaled_column(columns.END)
        if start is None and end is None and self.find_column(*columns.DURATION) is not None:
            start = self._claim_scaled_column(columns.OFFSET)
        elif end is None and any(key.startswith("onset") for key in self.keys):
            end = self._claim_scaled_column(columns.OFFSET)
        duration = self._claim_scaled_column(columns.DURATION) if end is None else None
        if start is None or (end is None and duration is None):
            seen = ", ".join(quote_value(name) for name in self.table.header[:8] if name)
            raise FormatError(
                f"No column gives the {'end' if start else 'start'} time. Call the columns “start_s” and “end_s”, "
                f"in seconds from the start of the recording. This table has {seen or 'no header'}.",
                line=self.table.header_line,
            )
        file_offset = self._claim_scaled_column(columns.FILE_OFFSET)
        low, high = self._claim_scaled_column(columns.LOW), self._claim_scaled_column(columns.HIGH)
        scaled_columns = [start, end, duration, file_offset, low, high]
        readers = self.table.make_number_readers(column[0] for column in scaled_columns if column)
        times = [_make_cell_reader(column, readers, clock=True) for column in scaled_columns[:4]]
        geometry = Geometry(
            *(times[0], times[1], times[2], times[3]),
            low=_make_cell_reader(low, readers),
            high=_make_cell_reader(high, readers),
            has_file_offset=file_offset is not None,
        )
        if high and high[1] == 1 and not self.keys[high[0]].endswith("hz"):
            self._check_unit(high[0], readers[high[0]])
        return geometry

    def _claim_scaled_column(self, names: dict[str, float]) -> tuple[int, float] | None:
        column_index = self.claim_column(*(name for name in names if name in self.keys))
        return None if column_index is None else (column_index, names[self.keys[column_index]])

    def _check_unit(self, column_index: int, read: NumberReader) -> None:
        values = (read(row.cells[column_index], row.line) or 0 for row in self.table.rows)
        if 0 < max(values, default=0) < _MIN_UNAMBIGUOUS_HZ:
            name = self.table.header[column_index]
            raise FormatError(
                f"The values under {quote_value(name)} could be Hz or kHz. Add the unit to both frequency columns, "
                f"as in “{name} (kHz)”.",
                line=self.table.header_line,
            )


def _make_cell_reader(
    column: tuple[int, float] | None, readers: dict[int, NumberReader], *, clock: bool = False
) -> CellReader:
    if column is None:
        return lambda cells, line: None
    column_index, scale = column
    read = readers[column_index]

    def read_value(cells: list[str], line: int) -> float | None:
        cell = cells[column_index]
        if clock and ":" in cell and (parts := _CLOCK.fullmatch(cell)):
            return round(int(parts[1] or 0) * 3600 + int(parts[2]) * 60 + float(parts[3].replace(",", ".")), 9)
        value = read(cell, line)
        return value if value is None or scale == 1 else round(value * scale, 9)

    return read_value


def make_channel_reader(table: Table, column_index: int | None) -> Callable[[list[str], int], int | None]:
    """Return a reader of 0-based channels. Tables are 1-based, as in Raven, unless they contain a channel 0."""
    if column_index is None:
        return lambda cells, line: None
    spellings = {row.cells[column_index] for row in table.rows}
    numbers = {
        cell: int(number_match[1]) for cell in spellings if (number_match := re.fullmatch(r"(\d{1,4})([.,]0+)?", cell))
    }
    first = 0 if 0 in numbers.values() else 1
    known: dict[str, int | None] = {cell: number - first for cell, number in numbers.items()}
    known |= {cell: None for cell in spellings if is_missing(cell)}
    sides = {"l": 0, "left": 0, "r": 1, "right": 1}
    known |= {cell: sides[cell.lower()] for cell in spellings if cell.lower() in sides}

    def read_channel(cells: list[str], line: int) -> int | None:
        if cells[column_index] not in known:
            raise FormatError(
                f"{quote_value(cells[column_index])} is not a channel. Number channels from 1.", line=line
            )
        return known[cells[column_index]]

    return read_channel
