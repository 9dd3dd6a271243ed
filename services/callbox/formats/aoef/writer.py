"""Write an AOEF annotation project, for Whombat and soundevent."""

import hashlib
import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from itertools import zip_longest
from tempfile import TemporaryFile
from typing import Any
from uuid import UUID

import numpy as np

from callbox.audio.io.info import resolve_analysis_channel
from callbox.formats.aoef.reader import CHANNEL_KEY, UNSURE_KEY
from callbox.formats.provenance import PROVENANCE_COLUMNS, format_utc, get_provenance
from callbox.formats.records import AnnotatedRecording, AnnotationRecord, RecordingRecord
from callbox.intervals import Span, subtract_spans

Json = dict[str, Any]
_LISTS = ("sound_events", "sound_event_annotations", "recordings", "clips", "clip_annotations", "tasks")


def write_aoef(
    recordings: Iterable[AnnotatedRecording],
    *,
    name: str,
    labels: Sequence[str],
    channel: int,
    identity: str,
    now: datetime,
) -> Iterator[bytes]:
    """Stream the first list and spool the others. The same `identity` gives the same UUIDs at every export."""
    writer = _Writer(identity, labels, channel)
    head = {"uuid": writer.make_uuid("project"), "collection_type": "annotation_project", "name": name}
    yield (
        f'{{"version":"1.1.0","created_on":"{format_utc(now)}","data":{_dump_json(head)[:-1]},"{_LISTS[0]}":['
    ).encode()
    with ExitStack() as stack:
        spools = {key: stack.enter_context(TemporaryFile()) for key in _LISTS[1:]}
        started: set[str] = set()
        for annotated in recordings:
            for key, items in writer.build_lists(annotated).items():
                chunk = (("," if key in started else "") + _dump_json(items)[1:-1]).encode()
                started.add(key)
                if key in spools:
                    spools[key].write(chunk)
                else:
                    yield chunk
        for key, spool in spools.items():
            yield f'],"{key}":['.encode()
            spool.seek(0)
            while block := spool.read(1 << 20):
                yield block
    tail = {
        "tags": [{"id": index, "key": key, "value": value} for (key, value), index in writer.tags.items()],
        "project_tags": list(range(len(labels))),
        "users": [{"uuid": uuid, "username": user} for user, uuid in writer.users.items()],
    }
    yield f"],{_dump_json(tail)[1:]}}}".encode()


def _dump_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class _Writer:
    def __init__(self, identity: str, labels: Sequence[str], channel: int) -> None:
        self.identity, self.channel = identity, channel
        self.labels = set(labels)
        self.tags = {("label", label): index for index, label in enumerate(labels)}
        self.users: dict[str, str] = {}

    def make_uuid(self, *parts: object) -> str:
        digest = hashlib.blake2b(f"{self.identity}{parts}".encode(), digest_size=16).digest()
        return str(UUID(bytes=digest, version=4))

    def build_lists(self, annotated: AnnotatedRecording) -> dict[str, list[Json]]:
        """Return the items that `annotated` adds to each of the file's lists."""
        recording = annotated.recording
        lists: dict[str, list[Json]] = defaultdict(list)
        lists["recordings"].append(self._build_recording(recording))
        owner = lists["recordings"][0]["uuid"]
        events = [annotation for annotation in annotated.annotations if annotation.extent == "event"]
        for index, event in enumerate(events):
            key = (recording.id, -index if event.id is None else event.id)
            sound = {
                "uuid": self.make_uuid("sound", key),
                "recording": owner,
                "geometry": _build_geometry(event, recording),
            }
            lists["sound_events"].append(sound)
            lists["sound_event_annotations"].append(
                {
                    "uuid": self.make_uuid("event", key),
                    "sound_event": sound["uuid"],
                    **self._build_annotation_fields([event], key),
                }
            )
        # AOEF cannot limit a review to some labels, a band or a channel, so only a full one completes a task.
        reviewed = {
            (review.start_s, review.end_s)
            for review in annotated.reviews
            if review.low_hz is None and review.high_hz is None and self.labels <= set(review.labels)
            if review.channel in (None, resolve_analysis_channel(self.channel, recording.channels))
        }
        tagged: dict[Span, list[AnnotationRecord]] = defaultdict(list)
        for annotation in annotated.annotations:
            if annotation.extent == "clip":
                tagged[annotation.start_s, annotation.end_s].append(annotation)
        done = set(_cut_at_clips(reviewed, sorted(tagged)))
        for span, inside in _group_events_by_clip(events, list(done.union(tagged)), recording.duration_s).items():
            clip_key = (recording.id, span)
            clip = self.make_uuid("clip", clip_key)
            lists["clips"].append({"uuid": clip, "recording": owner, "start_time": span[0], "end_time": span[1]})
            event_uuids = [lists["sound_event_annotations"][index]["uuid"] for index in inside]
            fields = self._build_annotation_fields(tagged.get(span, []), clip_key)
            lists["clip_annotations"].append(
                {"uuid": self.make_uuid("tags", clip_key), "clip": clip, "sound_events": event_uuids} | fields
            )
            badges = [{"state": "completed"}] if span in done else []
            lists["tasks"].append({"uuid": self.make_uuid("task", clip_key), "clip": clip, "status_badges": badges})
        return lists

    def _build_recording(self, recording: RecordingRecord) -> Json:
        started_at = recording.started_at
        return {
            "uuid": self.make_uuid("recording", recording.id),
            "path": recording.name,
            "duration": recording.duration_s,
            "channels": recording.channels,
            "samplerate": recording.sample_rate,
            "date": started_at and started_at.date().isoformat(),
            "time": started_at and started_at.timetz().isoformat(),
            "latitude": recording.latitude,
            "longitude": recording.longitude,
            "tags": [self._get_tag_id("site", recording.site)] if recording.site else [],
        }

    def _build_annotation_fields(self, annotations: list[AnnotationRecord], key: object) -> Json:
        """Return the tags, notes and provenance of one event, or of all `annotations` of one clip."""
        pairs: list[tuple[str, str]] = []
        for annotation in annotations:
            if annotation.label or not annotation.sure:
                pairs.append(("label" if annotation.sure else UNSURE_KEY, annotation.label or ""))
            if annotation.call_type:
                pairs.append(("call_type", annotation.call_type))
            if annotation.channel:
                pairs.append((CHANNEL_KEY, str(annotation.channel + 1)))
            for name, value in annotation.extra.items():
                if name not in PROVENANCE_COLUMNS:
                    pairs.append((f"{name} (imported)" if name in ("label", UNSURE_KEY, CHANNEL_KEY) else name, value))
        fields: Json = {"tags": [self._get_tag_id(*pair) for pair in dict.fromkeys(pairs)]}
        if notes := [annotation.note for annotation in annotations if annotation.note]:
            fields["notes"] = [
                {"uuid": self.make_uuid("note", key, n), "message": note} for n, note in enumerate(notes)
            ]
        if annotations:
            _, author, time = get_provenance(annotations[0])
            if author:
                fields["created_by"] = self.users.get(author) or self.users.setdefault(
                    author, self.make_uuid("user", author)
                )
            if _is_time(time):
                fields["created_on"] = time
        return fields

    def _get_tag_id(self, key: str, value: str) -> int:
        return self.tags.setdefault((key, value), len(self.tags))


def _cut_at_clips(reviewed: Iterable[Span], clips: list[Span]) -> Iterator[Span]:
    """Split the `reviewed` spans at tagged `clips`: a completed clip implies that it has only its own tags."""
    for span in reviewed:
        starting_in = clips[bisect_left(clips, span[:1]) : bisect_left(clips, span[1:])]
        inner = [clip for clip in starting_in if clip[1] <= span[1] and clip != span]
        yield from subtract_spans(span, inner)
        reach = -np.inf
        for clip, following in zip_longest(inner, inner[1:]):
            if reach <= clip[0] and (following is None or clip[1] <= following[0]):
                yield clip
            reach = max(reach, clip[1])


def _group_events_by_clip(
    events: list[AnnotationRecord], clips: list[Span], duration_s: float
) -> dict[Span, list[int]]:
    """Map each clip to the indices of the `events` it overlaps. The rest go to a clip that spans the recording."""
    starts, ends = np.array([e.start_s for e in events]), np.array([e.end_s for e in events])
    inside = {
        span: np.flatnonzero((starts < span[1]) & ((ends > span[0]) | (starts == span[0]))).tolist()
        for span in sorted(clips)
    }
    if outside := set(range(len(events))).difference(*inside.values()):
        inside[0.0, duration_s] = sorted(outside.union(inside.get((0.0, duration_s), ())))
    return inside


def _build_geometry(event: AnnotationRecord, recording: RecordingRecord) -> Json:
    if event.low_hz is not None or event.high_hz is not None:
        high_hz = recording.nyquist_hz if event.high_hz is None else event.high_hz
        return {"type": "BoundingBox", "coordinates": [event.start_s, event.low_hz or 0.0, event.end_s, high_hz]}
    if event.start_s == event.end_s:
        return {"type": "TimeStamp", "coordinates": event.start_s}
    return {"type": "TimeInterval", "coordinates": [event.start_s, event.end_s]}


def _is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text) is not None
    except ValueError:
        return False
