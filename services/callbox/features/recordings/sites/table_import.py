"""Import sites from a delimited table."""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ClientError, InvalidError
from callbox.features.recordings.sites.matching import normalize_site_name
from callbox.features.recordings.sites.service import MAX_SITES, SiteEditor, normalize_zone
from callbox.formats.delimited.numbers import is_missing
from callbox.formats.delimited.reader import Table, make_column_key, read_table
from callbox.formats.delimited.total_rows import find_total_rows
from callbox.formats.errors import FormatError, quote_value
from callbox.formats.text import unescape_formula

MAX_TABLE_BYTES = 8 * 2**20
_NAMES = ("site", "site name", "site id", "site code", "station", "plot", "point", "location", "locality", "name")
_LATITUDES = ("latitude", "lat", "decimal latitude", "lat dd", "gps lat", "y")
_LONGITUDES = ("longitude", "lon", "long", "lng", "decimal longitude", "lon dd", "long dd", "gps lon", "x")
# Not “zone” alone, which beside coordinates is a UTM zone.
_ZONES = ("time zone", "tz", "utc offset", "offset", "utc")
_ALIASES = ("folder", "prefix", "recorder", "recorder id", "device", "device id", "serial", "alias")
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_DEGREES = re.compile(
    rf"([NSEW+-]?)\s*(\d+(?:\.\d*)?(?:E[+-]\d\d?)?|\.\d+)(?:[°º:\s]\s*(?:{_NUMBER}(?:['′’:\s]\s*(?:{_NUMBER}[\"″”']*)?)?)?)?"
    r"\s*([NSEW]?)"
)


@dataclass(frozen=True)
class SiteRow:
    line: int
    name: str
    aliases: list[str]
    # Only those of latitude, longitude and zone that the row gives.
    fields: dict[str, Any]


@dataclass(frozen=True)
class SiteTable:
    rows: list[SiteRow]
    ignored_columns: list[str]
    ignored_lines: list[int]


@dataclass(frozen=True)
class SiteImport:
    created: int
    updated: int
    recordings: int
    ignored_columns: list[str]
    ignored_lines: list[int]


def import_sites(session: Session, *, actor: Actor, project_id: int, data: bytes) -> SiteImport:
    """Add or update sites from the table in `data`, atomically. An empty cell leaves a field unchanged."""
    sites = SiteEditor(session, actor=actor, project_id=project_id)
    initial_count = len(sites.all)
    try:
        table = read_sites(data)
        for row in table.rows:
            _apply_row(sites, row)
    except FormatError as error:
        raise InvalidError(str(error), code="table-invalid", line=error.line) from error
    created = len(sites.all) - initial_count
    updated = len({normalize_site_name(row.name) for row in table.rows}) - created
    return SiteImport(created, updated, sites.apply_to_recordings(), table.ignored_columns, table.ignored_lines)


def read_sites(data: bytes) -> SiteTable:
    """Parse the site table in `data`. Rows of totals or means are ignored."""
    table = read_table(data, expect=[*_NAMES, *_LATITUDES, *_LONGITUDES, *_ZONES, *_ALIASES])
    name = table.find_column(*_NAMES)
    if name is None:
        raise FormatError("No column is called “site”. The others may be latitude, longitude, time zone and folder.")
    if len(table.rows) > MAX_SITES:
        raise FormatError(f"The table has more than {MAX_SITES:,} rows.")
    columns = {
        "latitude": _find_column(table, _LATITUDES, "latitude"),
        "longitude": _find_column(table, _LONGITUDES, "longitude"),
        "zone": _find_column(table, _ZONES, "timezone", "utcoffset"),
    }
    aliases = [column for alias in _ALIASES if (column := table.find_column(alias)) is not None]
    total_lines = find_total_rows(table.rows, name) | find_total_rows(table.rows, totals_only=True)
    rows, first_values = [], dict[tuple[str, str], tuple[int, Any]]()
    for line, cells in table.rows:
        if line in total_lines:
            continue
        present_cells = {
            key: cells[index] for key, index in columns.items() if index is not None and not is_missing(cells[index])
        }
        row = SiteRow(
            line,
            unescape_formula(cells[name]),
            [unescape_formula(cells[index]) for index in aliases if not is_missing(cells[index])],
            {key: _parse_cell(key, unescape_formula(cell), line) for key, cell in present_cells.items()},
        )
        for key, value in row.fields.items():
            first_line, first = first_values.setdefault((normalize_site_name(row.name), key), (line, value))
            if first != value:
                raise FormatError(f"{quote_value(row.name)} has another {key} on line {first_line}.", line=line)
        rows.append(row)
    used = {name, *columns.values(), *aliases}
    ignored_columns = [title for index, title in enumerate(table.header) if title and index not in used]
    return SiteTable(rows, ignored_columns, sorted(total_lines))


def parse_degrees(text: str, axis: str) -> float:
    """Parse `text` such as -1.76, 1,76 W or 1°45'40"W. `axis` is `latitude` or `longitude`."""
    limit, hemispheres = (90, "NS") if axis == "latitude" else (180, "EW")
    normalized = text.strip().upper().replace(",", ".").replace("−", "-").replace("–", "-")
    if len(normalized) < 50 and (match := _DEGREES.fullmatch(normalized)):
        before, degrees, minutes, seconds, after = match.groups()
        parts = [float(part or 0) for part in (degrees, minutes, seconds)]
        value, sign = parts[0] + parts[1] / 60 + parts[2] / 3600, before + after
        whole_degrees = minutes is None or "." not in degrees
        if value <= limit and max(parts[1:]) < 60 and whole_degrees and sign in ("", "+", "-", *hemispheres):
            return -value if sign in ("-", "S", "W") else value
    raise InvalidError(
        f"{quote_value(text)} is not a {axis}. Give degrees from -{limit} to {limit}, as a GPS shows them.",
        code="coordinates-invalid",
    )


def _find_column(table: Table, names: tuple[str, ...], *prefixes: str) -> int | None:
    """Return the index of the column with one of `names` or `prefixes`, ignoring a suffix such as `(WGS84)`."""
    prefixed = [name for name in table.header if make_column_key(name).startswith(prefixes)]
    return table.find_column(
        *names, *prefixed, *(name for name in table.header if make_column_key(name.partition("(")[0]) in names)
    )


def _parse_cell(key: str, cell: str, line: int) -> float | str | None:
    try:
        return normalize_zone(cell) if key == "zone" else parse_degrees(cell, key)
    except InvalidError as error:
        raise FormatError(str(error), line=line) from error


def _apply_row(sites: SiteEditor, row: SiteRow) -> None:
    try:
        if ("latitude" in row.fields) != ("longitude" in row.fields):
            raise InvalidError("Give both a latitude and a longitude, or neither.", code="coordinates-incomplete")
        site = sites.find_by_name(row.name)
        if site and normalize_site_name(site.name) == normalize_site_name(row.name):
            sites.update_site(site, aliases=[*site.aliases, *row.aliases], **row.fields)
        else:
            sites.add_site(name=row.name, aliases=row.aliases, **row.fields)
    except ClientError as error:
        raise FormatError(str(error), line=row.line) from error
