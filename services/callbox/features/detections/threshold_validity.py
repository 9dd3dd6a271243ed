"""Threshold invalidation: check that the answers that support saved thresholds still apply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Bool
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.aggregates.recording_index import get_recording_index
from callbox.features.annotations.history.changes import find_changed_recordings, get_last_batch_id
from callbox.features.annotations.resolution.clip_states import load_clip_states
from callbox.features.annotations.resolution.window_states import PRESENT, UNKNOWN
from callbox.features.detections.tables import Threshold
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.learning.detection.merging import DETECTION_DTYPE, Detections
from callbox.storage.memory_cache import CacheEntry


@dataclass(frozen=True)
class _ClipValidity:
    batch_id: int
    is_valid: Bool[np.ndarray, "clips"]

    @property
    def nbytes(self) -> int:
        return self.is_valid.nbytes


def check_threshold_support(
    session: Session, project: Project, labels: Labels, saved: Sequence[tuple[int, Threshold]], *, channel: int
) -> list[bool]:
    """Return for each (label id, threshold) in `saved` whether all its clips are answered and each yes is intact.

    A clip's result is cached until a batch changes its recording, which may be in the trash.
    """
    if not saved:
        return []
    clips = np.frombuffer(b"".join(threshold.clips for _, threshold in saved), DETECTION_DTYPE)
    saved_states = np.frombuffer(b"".join(threshold.verdicts for _, threshold in saved), np.int8)
    counts = [len(threshold.verdicts) for _, threshold in saved]
    index_groups = np.split(np.arange(len(clips)), np.cumsum(counts)[:-1])
    entries = [CacheEntry(session, project, "threshold", threshold.id) for _, threshold in saved]
    batch_id = get_last_batch_id(session, project.id)
    get_changed_ids = cache(lambda since: list(find_changed_recordings(session, project.id, since_batch_id=since)))

    is_valid, is_stale = np.zeros(len(clips), bool), np.ones(len(clips), bool)
    for entry, indices in zip(entries, index_groups, strict=True):
        # A request with a newer snapshot may have written the entry.
        if (cached := entry.get(None)) is not None and cached.batch_id <= batch_id:
            is_valid[indices] = cached.is_valid
            is_stale[indices] = cached.batch_id < batch_id and np.isin(
                clips["recording_id"][indices], get_changed_ids(cached.batch_id)
            )
    label_ids = np.repeat([label_id for label_id, _ in saved], counts)
    current_states = load_clip_states(session, project, labels, label_ids[is_stale], clips[is_stale], channel=channel)
    is_valid[is_stale] = np.where(
        saved_states[is_stale] == PRESENT, current_states == PRESENT, current_states != UNKNOWN
    )
    for entry, indices in zip(entries, index_groups, strict=True):
        entry.put(None, _ClipValidity(batch_id, is_valid[indices]))
    is_valid &= ~_find_purged_clips(session, project, clips)
    return [bool(is_valid[indices].all()) for indices in index_groups]


def _find_purged_clips(session: Session, project: Project, clips: Detections) -> Bool[np.ndarray, "clips"]:
    """Return a mask of the `clips` whose recordings were purged from the trash, which creates no batch."""
    ids = clips["recording_id"]
    if missing_ids := set(ids[get_recording_index(session, project).get_row_indices(ids) < 0].tolist()):
        missing_ids -= set(session.scalars(select(Recording.id).where(Recording.id.in_(missing_ids))))
    return np.isin(ids, list(missing_ids))
