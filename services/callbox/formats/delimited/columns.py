"""The column names that Callbox and other tools use in annotation tables."""

import re
from collections.abc import Sequence

from callbox.formats.delimited.reader import make_column_key
from callbox.formats.errors import quote_value
from callbox.formats.labels import make_label_key
from callbox.formats.records import ParsedFile, ParseProblem, ReadOptions

NO_LABEL_COLUMN = "(none)"

_SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 0.001, "": 1.0}
_HERTZ = {"hz": 1.0, "khz": 1000.0, "": 1.0}


def _expand_units(stems: str, units: dict[str, float]) -> dict[str, float]:
    """Map each column key, in order of preference, to the factor that converts its values to seconds or Hz."""
    return {make_column_key(stem + unit): scale for stem in stems.split(",") for unit, scale in units.items()}


START = _expand_units("begin time,start,start time,begin,onset,time start,t start,t min,min t,time min", _SECONDS)
END = _expand_units("end time,end,stop,stop time,time end,t end,t max,max t,time max", _SECONDS)
DURATION = _expand_units("duration,delta time,length", _SECONDS)
OFFSET = _expand_units("offset", _SECONDS)  # the end after an "onset"; the start before a "duration" (Kaleidoscope)
FILE_OFFSET = _expand_units("file offset", _SECONDS)
# warbleR's two columns are in kHz without saying so.
LOW = _expand_units(
    "low freq,low,low frequency,min freq,min frequency,freq min,freq low,f min,min f,low f,bottom freq", _HERTZ
) | {"bottomfreq": 1000.0}
HIGH = _expand_units(
    "high freq,high,high frequency,max frequency,freq max,freq high,f max,max f,high f,top freq", _HERTZ
) | {"topfreq": 1000.0}

PATH = ("begin path", "file path", "path", "audio path")
FILE = (
    *("begin file", "recording", "file", "file name", "sound files", "sound file", "audio file", "audio filename"),
    *("recording name", "in file", "input", "wav", "wav file", "audio"),
)
NOTE = ("note", "notes", "comment", "comments", "remarks")
CALL_TYPE = ("call type", "sound type", "vocalization type", "vocalisation type", "song type", "call", "type")
SCIENTIFIC_NAME = ("scientific name", "sci name", "latin name", "scientific taxon name", "dwc scientific name")
COMMON_NAME = ("common name", "com name", "english name", "vernacular name", "dwc vernacular name")
SPECIES_CODE = ("species code", "species ebird code", "ebird code", "alpha code")
SCORE = ("confidence", "score", "probability")

_SPECIES_NAMES = [make_column_key(name) for name in (*SCIENTIFIC_NAME, *COMMON_NAME, *SPECIES_CODE)]
_LABELS = {
    *_SPECIES_NAMES,
    *("label", "labels", "annotation", "annotations", "species", "speciesname", "class", "taxon", "tag", "tags"),
    "manualid",
}
_CALL_TYPES = {make_column_key(name) for name in CALL_TYPE}
_NEVER_GUESSED = {
    *map(make_column_key, (*NOTE, *SCORE, "begin date", "begin clock time", "end date", "end clock time", "end file")),
    *("id", "selec", "site", "date", "time", "observer", "annotator", "author", "quality", "distance", "endpath"),
}
_MEASUREMENT = re.compile(r"\((s|ms|k?hz|db[^()]{0,30}|u|ku|bits|samples|frames|hz/ms)\)$", re.IGNORECASE)


def choose_label_column(parsed: ParsedFile, columns: Sequence[str], filled: set[str], options: ReadOptions) -> None:
    """Set `parsed.label_column` to one of the unclaimed `columns`, or add a problem if that is ambiguous."""
    keys = {name: make_column_key(name) for name in columns}
    parsed.label_choices = [name for name in columns if not _MEASUREMENT.search(make_label_key(name))]
    if options.label_column == NO_LABEL_COLUMN:
        return
    if options.label_column is not None:
        requested_key = make_column_key(options.label_column)
        requested = [n for n in columns if n == options.label_column] or [
            n for n in columns if keys[n] == requested_key
        ]
        if requested:
            parsed.label_column = requested[0]
            return
    named = [name for name in columns if keys[name] in _LABELS]
    others = [name for name in parsed.label_choices if name in filled and keys[name] not in _NEVER_GUESSED]
    likely = (
        [name for name in columns if keys[name] == "label" and name in filled]
        or [name for name in named if name in filled]
        or [name for name in others if keys[name] in _CALL_TYPES and keys[name] != "type"]
        or others
    )
    if likely and all(keys[name] in _SPECIES_NAMES for name in likely):  # several names for one thing
        likely = [min(likely, key=lambda name: _SPECIES_NAMES.index(keys[name]))]
    if not likely:
        parsed.label_column = named[0] if named else None
    elif len(likely) == 1 and (not named or keys[likely[0]] in _LABELS | _CALL_TYPES):
        parsed.label_column = likely[0]
    else:
        listed = " or ".join(map(quote_value, list(dict.fromkeys([*named, *likely]))[:8]))
        parsed.problems.append(ParseProblem(f"The label could be under {listed}. Choose the label column."))
