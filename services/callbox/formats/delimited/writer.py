"""CSV streaming and cell formatting for the table writers."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from callbox.formats.delimited.reader import make_column_key
from callbox.formats.provenance import PROVENANCE_COLUMNS

_ROWS_PER_CHUNK = 2000


def stream_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Stream a UTF-8 CSV file, in chunks of `_ROWS_PER_CHUNK` rows."""
    remaining = iter(rows)
    chunk: list[Sequence[object]] = [header]
    while chunk:
        text = io.StringIO()
        csv.writer(text).writerows(chunk)
        yield text.getvalue().encode()
        chunk = list(islice(remaining, _ROWS_PER_CHUNK))


def make_extra_headers(names: Iterable[str], *, standard_columns: Sequence[str]) -> dict[str, str]:
    """Map extra column `names` to headers, appending " (imported)" to those that clash with `standard_columns`."""
    reserved = {make_column_key(name) for name in standard_columns}
    extra_names = [name for name in dict.fromkeys(names) if name not in PROVENANCE_COLUMNS]
    headers: dict[str, str] = {}
    for name in extra_names:
        header = name
        while make_column_key(header) in reserved or (
            header != name and (header in extra_names or header in headers.values())
        ):
            header += " (imported)"
        headers[name] = header
    return headers


def format_boolean(value: bool) -> str:
    """Format `value` as a logical literal that R and pandas parse."""
    return "TRUE" if value else "FALSE"
