"""Detect an annotation file's format from its contents, and parse it."""

from callbox.formats.aoef.reader import read_aoef
from callbox.formats.audacity import find_label_track, read_audacity
from callbox.formats.delimited import columns
from callbox.formats.delimited.annotation_table import read_annotation_table
from callbox.formats.delimited.reader import find_header, make_column_key, parse_table
from callbox.formats.errors import FormatError
from callbox.formats.limits import MAX_ROWS
from callbox.formats.records import FileName, ParsedFile, ReadOptions
from callbox.formats.sonic_visualiser import read_sonic_visualiser
from callbox.formats.text import decode_text

_TIMES = frozenset({*columns.START, *columns.END, *columns.DURATION, *columns.OFFSET})
_KNOWN = _TIMES | {
    *columns.LOW,
    *columns.HIGH,
    *map(make_column_key, (*columns.FILE, *columns.PATH, "label", "species")),
}


def read_annotations(data: bytes, *, name: str, options: ReadOptions | None = None) -> ParsedFile:
    """Parse a file of any known format. File-level errors raise `FormatError`; row errors go to `problems`."""
    parsed = _parse_text(decode_text(data), name, options or ReadOptions())
    if len(parsed.records) > MAX_ROWS:
        raise FormatError(f"The file has over {MAX_ROWS:,} annotations. Split it into several.")
    if not parsed.files and parsed.format != "aoef":
        parsed.files[FileName()] = None
    return parsed


def _parse_text(text: str, name: str, options: ReadOptions) -> ParsedFile:
    first = text[:4096].lstrip()
    if not first and not text.strip():
        if "birdnet" in name.casefold():  # BirdNET's Audacity output without detections is empty
            return ParsedFile("birdnet", has_detections=True)
        raise FormatError("The file is empty.")
    if first.startswith("{") or name.casefold().endswith(".json"):
        return read_aoef(text, options=options)
    if first.startswith(("<?xml", "<!DOCTYPE", "<sv")):
        return read_sonic_visualiser(text)
    _, header_line, matches = find_header(text, _KNOWN)
    track = None if matches > 1 and header_line == 1 else find_label_track(text)
    if track and not (matches > 1 and header_line < track[1]):
        return read_audacity(text, separator=track[0], first_line=track[1])
    return read_annotation_table(parse_table(text, expect=_KNOWN), name=name, options=options)
