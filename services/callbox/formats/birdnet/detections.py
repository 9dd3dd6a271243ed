"""Distinguish model output from annotations, in any of BirdNET's table layouts."""

import re

from callbox.formats.delimited import columns
from callbox.formats.delimited.column_mapping import CellReader, ColumnMapping
from callbox.formats.delimited.numbers import is_missing
from callbox.formats.errors import FormatError
from callbox.formats.records import AnnotationRecord, ParsedFile, ParseProblem, ReadOptions

_SCORE = re.compile(r"[01]?[.,]\d+(e-\d+)?|\de-\d+|\d[.,]\d+e-\d+|[01]|(\d{1,3}([.,]\d+)?) ?%", re.IGNORECASE)
_TWO_NAMES = re.compile(r"([^_,]+)(?:_|, )([^_]+)")  # Scientific_Common, or "Scientific, Common"


def find_scores(mapping: ColumnMapping, parsed: ParsedFile, *, name: str, options: ReadOptions) -> CellReader | None:
    """If the table is a model's output, set `parsed.has_detections` and return a reader of its scores."""
    column_index = mapping.find_column(*columns.SCORE)
    if column_index is None:
        return None
    cells = [row.cells[column_index] for row in mapping.table.rows if not is_missing(row.cells[column_index])]
    scores = [cell for cell in cells if _SCORE.fullmatch(cell)]
    mostly_scores = 2 * len(scores) > len(cells)
    has_names = mapping.find_column(*columns.SCIENTIFIC_NAME, *columns.COMMON_NAME, "species name") is not None
    if "birdnet" in name.casefold() or (
        has_names and mapping.keys[column_index] == "confidence" and (mostly_scores or not mapping.table.rows)
    ):
        parsed.format = "birdnet"
    elif mostly_scores and not set(scores) <= {"0", "1"} and not options.scores_by_people:
        message = (
            f"“{mapping.table.header[column_index]}” looks like a model's scores, so these rows are read as "
            "detections to verify. If people made them, say that the scores are by people."
        )
        parsed.problems.append(ParseProblem(message, mapping.table.header_line, "warning"))
    else:
        return None
    parsed.has_detections = True
    mapping.claim_column(*columns.SCORE)
    return lambda cells, line: parse_score(cells[column_index])


def parse_score(cell: str) -> float:
    """Parse a score from 0 to 1, which a spreadsheet may have formatted as a percentage."""
    if score_match := _SCORE.fullmatch(cell):
        score = float(score_match[2].replace(",", ".")) / 100 if score_match[2] else float(cell.replace(",", "."))
        if score <= 1:
            return score
    raise FormatError(f"The confidence must be a number from 0 to 1, not “{cell[:40]}”.")


def as_detection(record: AnnotationRecord, score: float | None, common_name: str) -> AnnotationRecord | None:
    """Set the score and names of `record`. Return None for BirdNET's `nocall` row, which means no detection."""
    if record.label is None:
        raise FormatError("This detection names no species.")
    if "nocall" in (record.label.casefold(), common_name.casefold()):
        return None
    if not common_name and (names := _TWO_NAMES.fullmatch(record.label)):
        record.label, common_name = names[1].strip(), names[2].strip()
    record.score, record.common_name, record.extent = score, common_name, "clip"
    return record
