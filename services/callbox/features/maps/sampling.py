"""Sample the minutes for training and for the project map, so that the cost of both is bounded."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from callbox.features.annotations.tables import Annotation, Rejection, Review
from callbox.features.recordings.tables import Recording
from callbox.learning.maps.levels import MINUTE_S, FrequencyScale, count_minutes
from callbox.storage.batching import iter_batches

# Opening a file costs about as much as reading this duration, so each minute is charged at least this.
_MIN_COST_S = 5


class Minute(NamedTuple):
    recording_id: int
    offset_min: int


def _is_playable(project_id: int) -> ColumnElement[bool]:
    return (Recording.project_id == project_id) & Recording.duration_s.is_not(None)


def load_durations(session: Session, project_id: int) -> dict[int, float]:
    rows = session.execute(select(Recording.id, Recording.duration_s).where(_is_playable(project_id)))
    return {recording_id: duration_s for recording_id, duration_s in rows if duration_s}


def compute_recordings_key(session: Session, project_id: int) -> str:
    """Return a key that changes when a playable recording is added or removed."""
    count, last = session.execute(select(func.count(), func.max(Recording.id)).where(_is_playable(project_id))).one()
    return f"{count}-{last}"


def get_default_scale(session: Session, project_id: int) -> FrequencyScale | None:
    """Return the scale from 0 Hz to the Nyquist frequency of the sample rate with the most audio."""
    rates = select(Recording.sample_rate).where(_is_playable(project_id)).group_by(Recording.sample_rate)
    rate = session.scalar(rates.order_by(func.sum(Recording.duration_s).desc(), Recording.sample_rate).limit(1))
    return FrequencyScale(0.0, rate / 2) if rate else None


def load_recordings(session: Session, ids: Iterable[int]) -> dict[int, Recording]:
    return {
        recording.id: recording
        for id_chunk in iter_batches(sorted(set(ids)))
        for recording in session.scalars(select(Recording).where(Recording.id.in_(id_chunk)))
    }


def sample_minutes_uniformly(durations_s: dict[int, float], *, budget_s: int) -> list[Minute]:
    """Sample minutes uniformly by a fixed hash, so that a growing project retains most of its sample."""
    counts = np.array([count_minutes(duration_s) for duration_s in durations_s.values()], int)
    ids = np.repeat(list(durations_s), counts)
    indices = np.arange(len(ids)) - np.repeat(counts.cumsum() - counts, counts)
    order = np.argsort(_hash_minutes(ids, indices))
    return _limit_to_budget(map(Minute, ids[order].tolist(), indices[order].tolist()), durations_s, budget_s)


def sample_labelled_minutes(
    session: Session, project_id: int, durations_s: dict[int, float], *, budget_s: int
) -> list[Minute]:
    """Sample labelled minutes, newest first and round-robin by label, so that rare labels are included."""
    minutes_by_label: defaultdict[object, dict[Minute, None]] = defaultdict(dict)
    for table in (Annotation, Rejection, Review):
        label = table.label_set_id if table is Review else table.label_id  # type: ignore[union-attr]
        query = select(label, table.recording_id, table.start_s, table.end_s)
        query = query.where(table.project_id == project_id, ~table.deleted).order_by(table.id.desc())
        for label_id, recording_id, start_s, end_s in session.execute(query):
            if recording_id in durations_s:
                first = min(int(start_s // MINUTE_S), count_minutes(durations_s[recording_id]) - 1)
                for index in range(first, max(first + 1, math.ceil(end_s / MINUTE_S))):
                    minutes_by_label[label_id if table is Annotation else table][Minute(recording_id, index)] = None
    interleaved = (minute for group in zip_longest(*minutes_by_label.values()) for minute in group if minute)
    return _limit_to_budget(dict.fromkeys(interleaved), durations_s, budget_s)


def _limit_to_budget(minutes: Iterable[Minute], durations_s: dict[int, float], budget_s: int) -> list[Minute]:
    selected = []
    for minute in minutes:
        seconds = min(MINUTE_S, math.ceil(durations_s[minute.recording_id] - minute.offset_min * MINUTE_S))
        budget_s -= max(seconds, _MIN_COST_S)
        if budget_s < 0:
            break
        selected.append(minute)
    return sorted(selected)


def _hash_minutes(ids: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Hash each minute with the mixing steps of SplitMix64."""
    hashes: np.ndarray = (ids.astype(np.uint64) << np.uint64(24)) + indices.astype(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes *= np.uint64(factor)
        hashes ^= hashes >> np.uint64(30)
    return hashes
