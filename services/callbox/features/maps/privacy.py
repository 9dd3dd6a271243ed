"""Exclude muted speech from the maps: a point or a box would reveal when and how someone spoke."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import ConflictError
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech import access_policy
from callbox.intervals import Span
from callbox.storage.batching import iter_batches


def load_hidden_spans(session: Session, project: Project, recording: Recording) -> list[Span]:
    """Return the spans that are muted for the current user. Raise `ConflictError` if the channel is withheld."""
    channels = access_policy.load_audible_channels(session, project, recording)
    if channels is not None and resolve_analysis_channel(project.channel, recording.channels) not in channels:
        raise ConflictError(
            f"The channel of {recording.name} that the map uses has not been screened for speech.",
            code="channel-not-screened",
        )
    return access_policy.load_spans_muted_for_user(session, project, recording.id)


def drop_hidden_points(rows: np.ndarray, hidden: dict[int, Sequence[Span]]) -> np.ndarray:
    """Drop the `rows` in or next to `hidden` spans, since a point's features include both adjacent seconds."""
    keys = (rows["recording_id"].astype(np.int64) << 32) + rows["second"]
    is_visible = np.ones(len(rows), bool)
    for recording_id, spans in hidden.items():
        for start_s, end_s in spans:
            edges = (recording_id << 32) + np.array([max(0, int(start_s) - 1), int(np.ceil(end_s)) + 1])
            is_visible[slice(*keys.searchsorted(edges))] = False
    visible_rows: np.ndarray = rows[is_visible]
    return visible_rows


def filter_visible_points(session: Session, project: Project, rows: np.ndarray) -> np.ndarray:
    """Return the `rows` of the project's current recordings that the current user may hear."""
    ids = np.unique(rows["recording_id"]).tolist()
    shared = select(Recording.id).where(Recording.project_id == project.id, access_policy.is_shared(project))
    shared_ids = [
        id_ for id_chunk in iter_batches(ids) for id_ in session.scalars(shared.where(Recording.id.in_(id_chunk)))
    ]
    rows = rows[np.isin(rows["recording_id"], shared_ids)]
    if access_policy.can_access_speech(project):
        return rows
    muted = access_policy.load_muted_spans(session, project)
    return drop_hidden_points(rows, {id_: muted[id_] for id_ in shared_ids if id_ in muted})
