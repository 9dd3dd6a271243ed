"""The options and the report of an import."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from callbox.api.schemas import Id, Name, RequestModel, ResponseModel
from callbox.features.labels.service import MAX_LABELS
from callbox.formats.labels import clean_label, make_label_key
from callbox.formats.records import FormatName, ParseProblem

# Per file, and per import.
_MAX_FILE_PROBLEMS = 20
_MAX_IMPORT_PROBLEMS = 200


class ImportOptions(RequestModel):
    warns_of_unused_matches: ClassVar[bool] = True

    dry_run: bool = Field(default=False, description="Only report what would happen")
    recording_id: Id | None = Field(
        default=None, description="The recording of the one table, or of those among several that match none"
    )
    label_column: Name | None = Field(default=None, description="For the tables that have it; `(none)` for no labels")
    read_as: list[Annotated[str, Field(max_length=401, pattern=r"^[^\x00]+=[^\x00]+$")]] = Field(
        default=[],
        max_length=MAX_LABELS,
        description="Such as `EATO=Eastern Towhee`: a label in the tables, and its name here. "
        "The project remembers it for later imports",
    )
    complete: Literal["no", "table_labels", "all_labels"] = Field(
        default="no",
        description="Whether the tables mark every call of the labels in them, or of all the project's labels. "
        "If so their recordings count as reviewed, and what is not marked as absent",
    )
    skip_unmatched: bool = Field(default=False, description="Leave out rows that have no place in any recording")
    scores_by_people: bool = Field(
        default=False, description="Read a scored table that is not BirdNET's as annotations"
    )
    replace: bool | None = Field(
        default=None,
        description="Whether corrected tables replace their earlier imports (`corrections` in the report), or are "
        "added beside them. Required where adding would store two versions of one table",
    )

    @property
    def renames(self) -> dict[str, str]:
        """Map each table label in `read_as` to its new name. A table label may start with `=`."""
        pairs = ((pair[0], *pair[1:].split("=", 1)) for pair in self.read_as)
        return {clean_label(first + rest): clean_label(name) for first, rest, name in pairs}


class ImportProblem(ResponseModel):
    file: str
    line: int | None
    severity: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        where = ", ".join(filter(None, (self.file, f"line {self.line}" if self.line else "")))
        return f"{where}: {self.message}" if where else self.message


class MatchedRecording(ResponseModel):
    id: int
    name: str


class MatchedLabel(ResponseModel):
    table_label: str = Field(description="As the tables write it")
    read_as: str
    label: str | None = Field(description="The label that `read_as` names, after merges; null for a new one")
    remembered: bool = Field(description="An earlier import made this match")

    @property
    def is_renamed(self) -> bool:
        return make_label_key(self.read_as) != make_label_key(self.table_label)


class TableCorrection(ResponseModel):
    """An earlier import of a table that differs from it, and what replacing that import changes."""

    file: str
    earlier_batch_id: int
    earlier_file: str
    earlier_author: str
    earlier_created_at: datetime
    removed: int = Field(description="Annotations that the corrected table no longer has")
    updated: int = Field(description="Annotations whose details, such as the note, it changes")
    kept: int = Field(description="Annotations that it no longer has, but which stay because they were edited since")
    withdrawn_reviews: int = Field(description="The earlier import's reviews; `complete` makes new ones")


class FileReport(ResponseModel):
    name: str
    format: FormatName | None = None
    holds_detections: bool = False
    rows: int = 0
    recordings: list[MatchedRecording] = Field(default=[])
    label_column: str | None = None
    label_choices: list[str] = Field(default=[], description="The columns that `label_column` could name")
    errors: int = 0


class ImportReport(ResponseModel):
    dry_run: bool
    batch_id: int | None = Field(default=None, description="Undo this batch to take the import back")
    annotations: int = Field(default=0, description="New ones")
    detections: int = 0
    reviews: int = 0
    analysed: int = Field(default=0, description="Recordings that now first count as gone through by a model")
    duplicates: int = Field(default=0, description="Rows that the project has already")
    left_out: int = 0
    recordings: int = 0
    new_labels: list[str] = Field(default=[])
    label_matches: list[MatchedLabel] = Field(default=[], description="How each label in the tables is read")
    changed_matches: int = Field(default=0, description="Matches that differ from those that the project remembers")
    corrections: list[TableCorrection] = Field(default=[], description="The earlier imports that `replace` replaces")
    replaced: bool = Field(default=False, description="Whether `corrections` are applied")
    unanswered_corrections: int = Field(default=0, description="Those of `errors` that setting `replace` settles")
    files: list[FileReport] = Field(default=[])
    errors: int = Field(default=0, description="Any error stops the whole import")
    warnings: int = 0
    problems: list[ImportProblem] = Field(default=[], description="The first of them, errors before warnings")

    @property
    def adds_anything(self) -> bool:
        return any((self.annotations, self.detections, self.reviews, self.analysed, self.replaced))

    def add_problems(self, file: FileReport | None, problems: list[ParseProblem]) -> None:
        errors = sum(problem.severity == "error" for problem in problems)
        self.errors += errors
        self.warnings += len(problems) - errors
        if file:
            file.errors += errors
        first = sorted(problems, key=lambda problem: (problem.severity, problem.line or 0))[:_MAX_FILE_PROBLEMS]
        name = file.name if file else ""
        self.problems += (ImportProblem(file=name, line=p.line, severity=p.severity, message=p.message) for p in first)
        self.problems.sort(key=lambda problem: problem.severity)
        del self.problems[_MAX_IMPORT_PROBLEMS:]


class PastImport(ResponseModel):
    id: int = Field(description="Its batch")
    summary: str
    author: str
    created_at: datetime
    undone: bool
