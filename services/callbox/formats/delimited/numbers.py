"""Numbers as spreadsheets of any locale write them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from callbox.formats.errors import FormatError, quote_value

_SPELLINGS = str.maketrans({"−": "-", "–": "-", " ": None, "\xa0": None, "\u202f": None, "'": None, "’": None})
_SPACED = re.compile(r"'?[+\-−–]?(\d{1,3}([ \xa0\u202f'’]\d{3})+|\d*)([.,]\d*)?([eE][+-]?\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a decimal, or a thousand
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_DECIMALS = re.compile(r"[+\-−]?[\d.,]*?([.,])\d+([eE][+-]?\d+)?")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"})


def is_missing(cell: str) -> bool:
    """Return whether `cell` is a missing-value marker of R, pandas or a spreadsheet."""
    return cell.lower() in _MISSING


def detect_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that `cells` unambiguously use; `1,234` is ambiguous."""
    marks: set[str] = set()
    for cell in cells:
        unproven = ("," in cell and "," not in marks) or ("." in cell and "." not in marks)
        if unproven and len(cell) < 50 and (decimal_match := _DECIMALS.fullmatch(cell)):
            mark = decimal_match[1]
            if cell.count(mark) == 1 and not _AMBIGUOUS.fullmatch(cell):
                marks.add(mark)
    return marks


class NumberReader:
    """Parses the cells of one column. `1,234` is resolved by the column's decimal marks, then by the table's."""

    def __init__(self, name: str, *, column_marks: set[str], table_marks: set[str]) -> None:
        self._name = name
        self._column_marks = column_marks
        self._table_marks = table_marks
        self._points_only = "," not in table_marks

    def __call__(self, cell: str, line: int | None = None) -> float | None:
        """Return the finite value of `cell`, or None if it is missing."""
        try:
            value = float(cell) if self._points_only else self._parse_localized(cell, line)
        except FormatError:
            raise
        except ValueError:
            value = math.nan
        if math.isfinite(value) and "_" not in cell:
            return value
        if is_missing(cell):
            return None
        if math.isfinite(value := self._parse_localized(cell, line)):
            return value
        raise FormatError(f"{quote_value(cell)} under {quote_value(self._name)} is not a number.", line=line)

    def _parse_localized(self, cell: str, line: int | None) -> float:
        text = cell.translate(_SPELLINGS) if _SPACED.fullmatch(cell) else cell.replace("−", "-")
        if _AMBIGUOUS.fullmatch(text):
            mark = text[-4]
            if mark in self._column_marks or (not self._column_marks and mark in (self._table_marks or ".")):
                return float(text.replace(",", "."))
            if self._column_marks or not self._table_marks:
                raise FormatError(
                    f"{quote_value(cell)} under {quote_value(self._name)} could be {text.replace(',', '.')} or "
                    f"{text.replace(mark, '')}. Save the table with one decimal mark and no thousands separator.",
                    line=line,
                )
            return float(text.replace(mark, ""))
        if text.count(".") + text.count(",") > 1:
            for decimal, thousands in (".,", ",."):
                if _GROUPED[decimal].fullmatch(text):
                    text = text.replace(thousands, "")
                    break
        try:
            return math.nan if "_" in text else float(text.replace(",", "."))
        except ValueError:
            return math.nan


def format_number(value: float | None) -> str:
    """Format `value` with full precision and no exponent; None becomes ""."""
    if value is None:
        return ""
    text = repr(float(value))
    return format(Decimal(text), "f") if "e" in text else text
