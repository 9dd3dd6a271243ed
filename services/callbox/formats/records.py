"""The plain records that readers return and writers take."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

FormatName = Literal["raven", "audacity", "birdnet", "csv", "aoef", "sonic-visualiser"]
Extent = Literal["event", "clip"]

# An imported annotation belongs to whoever imported it. `extra` stores its original provenance.
ORIGINAL_AUTHOR = "Original author"
ORIGINAL_ORIGIN = "Original origin"
ORIGINAL_TIME = "Original time"


class FileName(NamedTuple):
    """A table's reference to a recording. An empty `path` means the recording that the table is named after."""

    path: str = ""
    recording_id: int | None = None  # in Callbox's own exports; it only breaks a tie between equal names


class ClipSpan(NamedTuple):
    file: FileName
    start_s: float
    end_s: float


@dataclass(slots=True)
class AnnotationRecord:
    """One annotation or, with a score, one detection."""

    start_s: float
    end_s: float
    low_hz: float | None = None
    high_hz: float | None = None
    label: str | None = None
    channel: int | None = None  # from 0
    sure: bool = True
    extent: Extent = "event"
    note: str = ""
    call_type: str = ""
    extra: dict[str, str] = field(default_factory=dict)
    # Set by readers:
    file: FileName = field(default=FileName())
    line: int | None = None
    score: float | None = None
    common_name: str = ""
    # Used by writers:
    id: int | None = None
    origin: str = ""
    author: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class ReviewRecord:
    start_s: float
    end_s: float
    labels: tuple[str, ...]
    channel: int | None = None  # None: every channel
    low_hz: float | None = None
    high_hz: float | None = None
    blind: bool = False
    id: int | None = None
    author: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class RecordingRecord:
    id: int
    name: str  # including its directories
    duration_s: float
    sample_rate: int
    channels: int = 1
    site: str = ""
    started_at: datetime | None = None  # with the recorder's offset, if that is known
    latitude: float | None = None
    longitude: float | None = None
    state: Literal["read", "waiting", "failed"] = "read"  # only one that has been read has a duration
    exact_name: str | None = None  # set if it contains coordinates, which `name` redacts

    @property
    def nyquist_hz(self) -> float:
        return self.sample_rate / 2


@dataclass(frozen=True)
class AnnotatedRecording:
    """A writer's unit of input, so that an export of any size can be streamed."""

    recording: RecordingRecord
    annotations: list[AnnotationRecord]
    reviews: list[ReviewRecord] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ParseProblem:
    """An error aborts an import; a warning reports something that was changed or omitted."""

    message: str
    line: int | None = None
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True)
class ReadOptions:
    label_column: str | None = None  # used by the tables that have it
    scores_by_people: bool = False  # read a scored non-BirdNET table as annotations


@dataclass
class ParsedFile:
    """The contents of one annotation file."""

    format: FormatName
    records: list[AnnotationRecord] = field(default_factory=list)
    problems: list[ParseProblem] = field(default_factory=list)
    files: dict[FileName, int | None] = field(default_factory=dict)  # every recording named, and on which line first
    has_detections: bool = False  # the records are detections
    label_column: str | None = None
    label_choices: list[str] = field(default_factory=list)
    may_be_cumulative: bool = False  # Raven's times may be cumulative, and the table has no offsets
    frame_rate: float | None = None  # the stated rate in Hz, where times are sample counts
    clips: list[ClipSpan] | None = None  # the spans it covers; None: whole recordings
