"""Decode text files, and escape cell text."""

import re

from bs4 import UnicodeDammit

from callbox.formats.errors import FormatError
from callbox.formats.limits import MAX_BYTES

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def decode_text(data: bytes) -> str:
    """Decode `data` as UTF-8, Windows-1252 or, with a byte-order mark, UTF-16."""
    if not data:
        return ""
    if len(data) > MAX_BYTES:
        raise FormatError(f"The file is larger than {MAX_BYTES >> 20} MB. Split it into several.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise FormatError("This is a workbook or a zip archive. Save the sheet as CSV, or unpack the archive.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise FormatError("This is not a text file. Save the table as CSV or tab-separated text, in UTF-8.")
    return text


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Plain numbers stay numbers."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_one_line(text: str) -> str:
    """Replace tabs and line breaks by their Unicode pictures, for Raven and Audacity, which cannot quote them."""
    return text.replace("\t", "␉").replace("\n", "␊").replace("\r", "␍")


def from_one_line(cell: str) -> str:
    """Invert `to_one_line`."""
    return cell.replace("␉", "\t").replace("␊", "\n").replace("␍", "\r")


def format_tsv_cell(text: str) -> str:
    """Return `text` escaped as a cell of a tab-separated file."""
    cell = to_one_line(escape_formula(text))
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell
