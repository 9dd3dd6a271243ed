"""Parse clip label tables: a row per clip with a column per label (as in AnuraSet), or a file and label per row."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from callbox.formats.delimited import columns
from callbox.formats.delimited.numbers import is_missing
from callbox.formats.delimited.reader import Row, Table, make_column_key, read_table
from callbox.formats.delimited.total_rows import find_total_rows
from callbox.formats.errors import FormatError, quote_value
from callbox.formats.labels import clean_label, make_label_key

_FILE = (*columns.PATH, *columns.FILE, "fname")
_LABEL = ("label", "species", "class", "category")
_SPLIT = ("subset", "split")
# Clips with the same value in these columns are never divided between the pool and the test set.
_SOURCE = ("fold", "source", "fname")
_ANURASET = ("fname", "min_t", "max_t", "site", "species_number")
_NOT_LABELS = {
    make_column_key(name) for name in (*_FILE, *_SPLIT, *_SOURCE, *_ANURASET, "sample_name", "date", "id", "")
}
_TIMES = {*columns.START, *columns.END, *columns.OFFSET}
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_NUMBER = re.compile(r"\d{1,9}([.,]\d{1,20})?(e[+-]?\d{1,2})?")
_IS_TEST = {"train": False, "training": False, "pool": False}
_IS_TEST |= dict.fromkeys(["test", "testing", "val", "validation", "eval", "evaluation"], True)


class LabelNames:
    """Label names in order of first use, ignoring differences in case and whitespace."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._columns: dict[str, int] = {}

    def get_column(self, name: str) -> int:
        if (key := make_label_key(name)) not in self._columns:
            self._columns[key] = len(self.names)
            self.names.append(clean_label(name))
        return self._columns[key]


@dataclass
class LabelledClip:
    file: str
    line: int
    source: str
    test: bool | None
    labels: set[int] = field(default_factory=set)


def read_clip_table(data: bytes, names: LabelNames, *, label_column: str | None = None) -> list[LabelledClip] | None:
    """Return the clips in `data`, or None for another kind of file, such as a table of timed events."""
    try:
        table = read_table(data, expect=(*_FILE, *_LABEL, *_SPLIT, *_ANURASET))
    except FormatError:
        return None
    anuraset = [table.find_column(name) for name in _ANURASET]
    file = table.find_column(*_FILE)
    if file is None or (None in anuraset and any(make_column_key(name) in _TIMES for name in table.header)):
        return None
    total_lines = find_total_rows(table.rows, file) | find_total_rows(table.rows, totals_only=True)
    table = replace(table, rows=[row for row in table.rows if row.line not in total_lines])
    label = table.find_column(label_column) if label_column else table.find_column(*_LABEL)
    if label_column and label is None:
        raise FormatError(f"The table has no column called {quote_value(label_column)}.")
    split, source = table.find_column(*_SPLIT), table.find_column(*_SOURCE)
    flags = (
        {}
        if label is not None
        else {column: names.get_column(table.header[column]) for column in _find_flag_columns(table)}
    )
    if label is None and not flags:
        raise FormatError("The table has neither a column called “label” nor a column of 0 and 1 for each label.")
    clips = []
    for row in table.rows:
        path = row.cells[file]
        if None not in anuraset:
            fname, min_t, max_t, site, _ = (row.cells[column or 0] for column in anuraset)
            path = f"{site}/{fname}_{_normalize_cell(min_t)}_{_normalize_cell(max_t)}.wav"
        test = None if split is None else _parse_flag(_IS_TEST, table, row, split, "train or test")
        clip = LabelledClip(path, row.line, "" if source is None else row.cells[source], test)
        clip.labels = {flags[column] for column in flags if _parse_flag(_FLAGS, table, row, column, "0 or 1")}
        if label is not None and not is_missing(row.cells[label]):
            clip.labels.add(names.get_column(row.cells[label]))
        clips.append(clip)
    return clips


def _find_flag_columns(table: Table) -> list[int]:
    """Return the columns that are mostly 0 and 1, so that a typo in one is reported and does not drop the label."""
    flag_columns = []
    for column, name in enumerate(table.header):
        filled = [_normalize_cell(cell) for row in table.rows if not is_missing(cell := row.cells[column])]
        if make_column_key(name) not in _NOT_LABELS and 2 * sum(cell in _FLAGS for cell in filled) >= max(
            len(filled), 1
        ):
            flag_columns.append(column)
    return flag_columns


@lru_cache(maxsize=256)
def _normalize_cell(cell: str) -> str:
    """Normalize a spreadsheet's formatting of a word or an integer: `TRUE`, `1,0` or `1.00E+00`."""
    key = make_label_key(cell)
    return f"{float(key.replace(',', '.')):.10g}" if _NUMBER.fullmatch(key) else key


def _parse_flag(meanings: dict[str, bool], table: Table, row: Row, column: int, expected: str) -> bool:
    if (meaning := meanings.get(_normalize_cell(row.cells[column]))) is None:
        actual = quote_value(row.cells[column]) if row.cells[column] else "empty"
        raise FormatError(f"{quote_value(table.header[column])} must be {expected}, and is {actual}.", line=row.line)
    return meaning
