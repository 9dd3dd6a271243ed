"""Redact latitudes and longitudes in file and directory names, and in the extra columns of imports."""

import re
from collections.abc import Mapping
from functools import lru_cache

HIDDEN = "[position]"

_DEGREES = r"[+-]?\d{1,3}\.\d+"
# With fewer decimals, two bare numbers are more often a clip's start and end.
_FINE = r"\d{1,3}[.~]\d{4,}"
# Without a degree sign or decimal minutes, such numbers are more often a site's code.
_WITH_MINUTES = (
    r"\d{1,3}(?:[°º] ?\d{1,2}(?:\.\d+)?(?:['′’ _]{1,2}\d{1,2}(?:\.\d+)?)?|[ _]\d{1,2}\.\d{2,})['\"′″’”]{0,2}"
)
_PAIR = re.compile(
    rf"""
    \[{_DEGREES}[ ,_]+{_DEGREES}\]                                  # [-37.5397 141.3252]
    | [+-]\d{{1,2}}\.\d+[+-]\d{{1,3}}\.\d+                          # +40.121-075.001, as in ISO 6709
    | (?<!\d){_WITH_MINUTES}[ ]?[NS][ ,_]{{0,2}}{_WITH_MINUTES}[ ]?[EW]       # 51°44'20"N 1°20'46"W
    | (?<![a-z])[NS][ ]?{_WITH_MINUTES}[ ,_]{{0,2}}[EW][ ]?{_WITH_MINUTES}    # N51 44.346 W001 20.772
    | (?:[+-]|(?<![a-z])[NS]|lat[ _=]?[+-]?)?(?<!\d){_FINE}°?[NS]?  # _-1.4763 178.8986_, 51.7391N_1.3462W
      [ ,_]{{0,2}}(?:[+-]{{1,2}}|[EW]|lon?g?[ _=]?[+-]?)?(?<!\d){_FINE}°?(?:[EW](?![a-z]))?
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_COORDINATE_WORD = re.compile(
    r"\b(lat|lon|long|lng|x|y|utm|wkt)\b|latitud|longitud|latlon|breitengrad|längengrad"
    r"|easting|northing|gps|[ck]oord|grid ?ref|mgrs|geometry|position"
)


def redact_coordinates(name: str) -> str:
    return _PAIR.sub(HIDDEN, name)


def redact_cell_coordinates(cells: Mapping[str, str]) -> dict[str, str]:
    """Redact numbers under a header such as `Latitude`, and coordinate pairs under any other."""
    return {
        header: HIDDEN if _is_coordinate_header(header) and any(map(str.isdigit, text)) else redact_coordinates(text)
        for header, text in cells.items()
    }


@lru_cache(1024)
def _is_coordinate_header(header: str) -> bool:
    words = re.sub(r"[_\d]|(?<=[a-z])(?=[A-Z])", " ", header)
    return bool(_COORDINATE_WORD.search(words.casefold()))
