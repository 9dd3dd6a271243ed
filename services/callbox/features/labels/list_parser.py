"""Parse a pasted list of label names."""

import re

from callbox.errors import InvalidError
from callbox.formats.delimited import columns
from callbox.formats.delimited.reader import Row, find_header, make_column_key, parse_table, read_head_rows
from callbox.formats.delimited.total_rows import find_total_rows
from callbox.formats.errors import FormatError
from callbox.formats.labels import clean_label, make_label_key

_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_HEADINGS = (
    *("label", "labels", *columns.COMMON_NAME, "species", "species name", "name", "taxon"),
    *(*columns.SCIENTIFIC_NAME, *columns.SPECIES_CODE),
)
_HEADING_KEYS = {make_column_key(heading) for heading in _HEADINGS}


def parse_label_list(text: str) -> list[str]:
    """Parse one name per line, or a table's name column. A single line is split at commas, semicolons or tabs."""
    try:
        rows = _parse_table_rows(text) or _parse_line_rows(text)
    except FormatError as error:
        raise InvalidError(str(error), code="label-list-unreadable") from error
    totals = find_total_rows(rows, totals_only=True)
    names: dict[str, str] = {}
    for line, (cell,) in rows:
        name = clean_label(_BULLET.sub("", cell.strip()).strip(',;"'))
        if name and line not in totals:
            names.setdefault(make_label_key(name), name)
    return list(names.values())


def _parse_table_rows(text: str) -> list[Row]:
    separator, header_line, matches = find_header(text, _HEADING_KEYS)
    if not matches or all(len(row.cells) == 1 for row in read_head_rows(text, separator) if row.line == header_line):
        return []
    table = parse_table(text, expect=_HEADINGS)
    # A name such as “Gull, species” in a plain list is no header.
    if header_line > 1 and not any(any(row.cells[1:]) for row in table.rows):
        return []
    column = table.find_column(*_HEADINGS) or 0
    totals = find_total_rows(table.rows, totals_only=True)
    return [Row(line, [cells[column]]) for line, cells in table.rows if line not in totals]


def _parse_line_rows(text: str) -> list[Row]:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("```")]
    if len(lines) > 1 and make_column_key(lines[0]) in _HEADING_KEYS:
        cells = list(map(_get_name_cell, lines[1:]))
    else:
        cells = re.split(r"[,;\t]", lines[0]) if len(lines) == 1 else list(map(_get_name_cell, lines))
    return [Row(index, [cell]) for index, cell in enumerate(cells)]


def _get_name_cell(row: str) -> str:
    """Return the first cell of `row` that is not a row number."""
    cells = [cell for cell in row.split("\t") if cell.strip()]
    return next((cell for cell in cells if not cell.strip().isdigit()), cells[0])
