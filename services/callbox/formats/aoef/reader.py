"""Read AOEF, the JSON that Whombat and soundevent exchange."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, ValidationError

from callbox.formats.delimited.columns import CALL_TYPE, choose_label_column
from callbox.formats.delimited.reader import make_column_key
from callbox.formats.errors import FormatError, quote_value
from callbox.formats.labels import clean_label
from callbox.formats.limits import MAX_ROWS, MAX_STORED_CHARACTERS
from callbox.formats.provenance import strip_email_domain
from callbox.formats.records import (
    ORIGINAL_AUTHOR,
    ORIGINAL_TIME,
    AnnotationRecord,
    ClipSpan,
    FileName,
    ParsedFile,
    ParseProblem,
    ReadOptions,
)

# Tag keys for the Callbox fields that AOEF lacks.
UNSURE_KEY = "unsure_label"
CHANNEL_KEY = "channel"

_CALL_TYPES = {make_column_key(name) for name in CALL_TYPE[:-2]}
_Text = Annotated[str, AfterValidator(lambda text: text.replace("\0", ""))]  # no database stores a NUL
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class _Bounds(NamedTuple):
    start_s: float
    end_s: float
    low_hz: float | None
    high_hz: float | None


class _Item(BaseModel):
    uuid: str


class _Recording(_Item):
    path: str
    time_expansion: FiniteFloat | None = Field(default=None, gt=0)


class _User(_Item):
    username: _Text | None = None
    name: _Text | None = None


class _Tag(BaseModel):
    id: int
    key: _Text
    value: _Text


class _Note(BaseModel):
    message: _Text


class _Clip(_Item):
    recording: str
    start_time: FiniteFloat
    end_time: FiniteFloat


class _Geometry(BaseModel):
    type: str
    coordinates: Any


class _SoundEvent(_Item):
    recording: str
    geometry: _Geometry | None = None


class _Tagged(BaseModel):
    tags: list[int] | None = None
    notes: list[_Note] | None = None
    created_by: str | None = None
    created_on: _Text | None = None


class _EventAnnotation(_Tagged):
    sound_event: str


class _ClipAnnotation(_Tagged):
    clip: str


class _Badge(BaseModel):
    state: str


class _Task(BaseModel):
    clip: str
    status_badges: list[_Badge] | None = None


class _Collection(BaseModel):
    collection_type: str
    users: list[_User] | None = None
    tags: list[_Tag] | None = None
    project_tags: list[int] | None = None
    recordings: list[_Recording] | None = None
    clips: list[_Clip] | None = None
    sound_events: list[_SoundEvent] | None = None
    sound_event_annotations: list[_EventAnnotation] | None = None
    clip_annotations: list[_ClipAnnotation] | None = None
    sequence_annotations: list[Any] | None = None
    tasks: list[_Task] | None = None


class _Document(BaseModel):
    data: _Collection


def read_aoef(text: str, *, options: ReadOptions) -> ParsedFile:
    """Sound events become boxes, and a clip's tags become clip annotations."""
    try:
        data = _Document.model_validate_json(text).data
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"]))
        raise FormatError(f"This JSON is not an AOEF file: {where}{': ' if where else ''}{first['msg']}.") from error
    if data.collection_type not in ("annotation_set", "annotation_project", "evaluation_set"):
        raise FormatError(f"This AOEF file holds a {quote_value(data.collection_type)}. Export an annotation project.")
    return _Reader(data, options).read_collection()


class _Reader:
    def __init__(self, data: _Collection, options: ReadOptions) -> None:
        self.data = data
        self.characters = 0
        self.tags = {tag.id: tag for tag in data.tags or ()}
        self.recordings = {recording.uuid: recording for recording in data.recordings or ()}
        self.clips = {clip.uuid: clip for clip in data.clips or ()}
        self.users = {user.uuid: strip_email_domain(user.username or user.name or "") for user in data.users or ()}
        self.parsed = ParsedFile("aoef", files={FileName(recording.path): None for recording in data.recordings or ()})
        keys = self._collect_tag_keys(data.sound_event_annotations or []) | self._collect_tag_keys(
            data.clip_annotations or []
        )
        # An export of boxes without labels must not have another of their tags taken for one.
        declared = {self.tags[tag].key for tag in data.project_tags or () if tag in self.tags}
        if UNSURE_KEY in keys or declared == {"label"} or options.label_column == "label":
            keys["label"] = None
        named = [key for key in keys if key not in (UNSURE_KEY, CHANNEL_KEY)]
        choose_label_column(self.parsed, named, set(named), options)

    def _collect_tag_keys(self, tagged: list[_EventAnnotation] | list[_ClipAnnotation]) -> dict[str, None]:
        return {_get_referenced(self.tags, tag, "tag").key: None for item in tagged for tag in item.tags or ()}

    def read_collection(self) -> ParsedFile:
        data, parsed = self.data, self.parsed
        events = {event.uuid: event for event in data.sound_events or ()}
        for annotation in data.sound_event_annotations or ():
            event = _get_referenced(events, annotation.sound_event, "sound event")
            parsed.records += self._apply_tags(
                self._make_box_record(event.recording, *_compute_bounds(event)), annotation
            )
        for tagged in data.clip_annotations or ():
            records = self._apply_tags(self._make_clip_record(tagged.clip), tagged)
            parsed.records += (record for record in records if record.label)
        if data.collection_type == "annotation_project":
            states = {task.clip: {badge.state for badge in task.status_badges or ()} for task in data.tasks or ()}
            done = [clip for clip, has in states.items() if has & {"completed", "verified"} and "rejected" not in has]
        else:
            done = [tagged.clip for tagged in data.clip_annotations or ()]
        parsed.clips = [ClipSpan(clip.file, clip.start_s, clip.end_s) for clip in map(self._make_clip_record, done)]
        if data.sequence_annotations:
            parsed.problems.append(
                ParseProblem("Sequences are left out; their sound events are kept.", None, "warning")
            )
        return parsed

    def _make_clip_record(self, uuid: str) -> AnnotationRecord:
        clip = _get_referenced(self.clips, uuid, "clip")
        return replace(self._make_box_record(clip.recording, clip.start_time, clip.end_time, None, None), extent="clip")

    def _make_box_record(
        self, uuid: str, start: float, end: float, low: float | None, high: float | None
    ) -> AnnotationRecord:
        recording = _get_referenced(self.recordings, uuid, "recording")
        time_expansion = recording.time_expansion or 1  # AOEF uses real time; records use file time
        low_hz, high_hz = (None if hz is None else hz / time_expansion for hz in (low, high))
        return AnnotationRecord(
            start * time_expansion, end * time_expansion, low_hz, high_hz, file=FileName(recording.path)
        )

    def _apply_tags(self, record: AnnotationRecord, tagged: _Tagged) -> list[AnnotationRecord]:
        """Return a copy of `record` for each label tag. The copies share the other tags and the notes."""
        labels: list[tuple[str, bool]] = []
        others: dict[str, list[str]] = {}
        tags = [self.tags[tag_id] for tag_id in dict.fromkeys(tagged.tags or ())]
        self.characters += sum(len(tag.key) + len(tag.value) for tag in tags)
        if self.characters > MAX_STORED_CHARACTERS or len(self.parsed.records) > MAX_ROWS:
            raise FormatError("The file holds more annotations or tags than one import takes. Split it into several.")
        for tag in tags:
            if tag.key in (self.parsed.label_column, UNSURE_KEY):
                labels.append((clean_label(tag.value), tag.key != UNSURE_KEY))
            elif tag.key == CHANNEL_KEY and tag.value.isdecimal() and len(tag.value) < 5:
                record.channel = max(int(tag.value) - 1, 0)
            elif make_column_key(tag.key) in _CALL_TYPES and not record.call_type:
                record.call_type = tag.value
            else:
                others.setdefault(tag.key, []).append(tag.value)
        record.extra = {key: "; ".join(values) for key, values in others.items()}
        record.note = "\n".join(note.message for note in tagged.notes or ())
        provenance = {ORIGINAL_AUTHOR: self.users.get(tagged.created_by or ""), ORIGINAL_TIME: tagged.created_on}
        record.extra |= {name: value for name, value in provenance.items() if value}
        return [replace(record, label=label or None, sure=sure) for label, sure in labels] or [record]


def _get_referenced(items: dict[_Key, _Value], key: _Key, kind: str) -> _Value:
    if key not in items:
        raise FormatError(f"The file refers to a {kind} that it does not hold: {quote_value(str(key))}.")
    return items[key]


def _compute_bounds(event: _SoundEvent) -> _Bounds:
    """Return the bounding box of the geometry of `event`."""
    kind = event.geometry.type if event.geometry else ""
    values = list(_flatten_coordinates(event.geometry.coordinates)) if event.geometry else []
    if (kind, len(values)) in (("TimeStamp", 1), ("TimeInterval", 2)):
        return _Bounds(values[0], values[-1], None, None)
    if kind == "BoundingBox" and len(values) == 4:
        return _Bounds(values[0], values[2], values[1], values[3])
    if kind.removeprefix("Multi") in ("Point", "LineString", "Polygon") and values and len(values) % 2 == 0:
        return _Bounds(min(values[::2]), max(values[::2]), min(values[1::2]), max(values[1::2]))
    raise FormatError(f"Sound event {quote_value(event.uuid)} has no geometry that Callbox can read.")


def _flatten_coordinates(coordinates: object) -> Iterator[float]:
    if isinstance(coordinates, list):
        for part in coordinates:
            yield from _flatten_coordinates(part)
    elif isinstance(coordinates, int | float) and abs(coordinates) < 1e15:
        yield float(coordinates)
    else:
        raise FormatError(f"{quote_value(str(coordinates))} is not a coordinate.")
