"""Find the windows and clips that the queue may offer."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import compress, product

import numpy as np
from jaxtyping import Bool, Int
from sqlalchemy import ColumnElement, Row, Select, case, func, select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.loader import build_label_index, compute_grid_states, load_label_data
from callbox.features.annotations.resolution.window_states import UNKNOWN, compute_window_states
from callbox.features.labels.service import Labels, lock_labels
from callbox.features.projects.tables import Project
from callbox.features.queue.label_snapshots import load_shown_label_ids
from callbox.features.queue.plans import apply_limits, get_focus_mask, is_eligible_recording, load_plan
from callbox.features.queue.tables import Assignment, Clip, Offer, StoredQueuePlan
from callbox.features.queue.time_limits import find_windows_in_time_limits, has_time_limits
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import can_access_speech, load_muted_spans
from callbox.intervals import Span
from callbox.learning.strategies.names import RANDOM_EVERY
from callbox.learning.windows import WindowGrid

# Of a full window. Encoders leave such a short remainder, without audible content, at the end of many files.
_MIN_WINDOW_FRACTION = 0.1
_INITIAL_PAGE_SIZE = 4
_MAX_PAGE_SIZE = 256


def has_short_last_window(grid: WindowGrid, duration_s: float) -> bool:
    last = grid.count_windows(duration_s) - 1
    return last > 0 and duration_s - last * grid.hop_s < _MIN_WINDOW_FRACTION * grid.length_s


def find_eligible_windows(
    plan: StoredQueuePlan, grid: WindowGrid, duration_s: float, local_start: datetime | None, muted: Sequence[Span]
) -> Bool[np.ndarray, "windows"]:
    """Return a mask of the windows that are long enough, outside `muted`, and within the time limits of `plan`."""
    if has_time_limits(plan):
        eligible = find_windows_in_time_limits(plan, local_start, grid.get_starts(duration_s))
    else:
        eligible = np.ones(grid.count_windows(duration_s), bool)
    if has_short_last_window(grid, duration_s):
        eligible[-1] = False
    if muted:
        eligible &= ~grid.find_overlapping(muted, duration_s)
    return eligible


def find_unresolved_windows(states: Int[np.ndarray, "windows labels"]) -> Bool[np.ndarray, "windows"]:
    """Return a mask of the windows with an unknown label state. Without labels, that is every window."""
    unresolved: np.ndarray = (states == UNKNOWN).any(axis=1) | (states.shape[1] == 0)
    return unresolved


def is_clip_unresolved(session: Session, project: Project, clip: Clip) -> bool:
    """Return whether a focus label is unknown in `clip`, whose span may have been reviewed since its selection."""
    label_data = load_label_data(
        session, project.id, recording_ids=[clip.recording_id], span=(clip.start_s, clip.end_s)
    )
    if not label_data:
        return True
    columns = build_label_index(lock_labels(session, project))
    starts, ends = np.array([[clip.start_s], [clip.end_s]])
    recording_data = label_data[clip.recording_id]
    states = compute_window_states(
        recording_data,
        starts,
        ends,
        columns,
        channel=resolve_analysis_channel(project.channel, recording_data.channels),
    )
    return bool(find_unresolved_windows(states[:, get_focus_mask(load_plan(session, project.id), columns)])[0])


def build_blocking_condition(session: Session, plan: StoredQueuePlan, labels: Labels) -> ColumnElement[bool]:
    """Match the clips whose window must not be chosen again: the open ones, and those answered for the whole focus."""
    columns = build_label_index(labels)
    focus_ids = set(compress(columns.label_ids, get_focus_mask(plan, columns)))
    shown_ids = load_shown_label_ids(session, plan.project_id, labels)
    outdated_ids = [snapshot_id for snapshot_id, label_ids in shown_ids.items() if not focus_ids <= label_ids]
    covers_focus = func.coalesce(Offer.label_snapshot_id, 0).not_in(outdated_ids)
    answers = select(Offer.id).where(Offer.clip_id == Clip.id, Offer.state == "answered", covers_focus)
    return Clip.open | answers.limit(1).scalar_subquery().is_not(None)


def select_open_clips(session: Session, project: Project, *, user_id: int) -> Select[Clip]:
    """Select the open clips within the plan's limits: those assigned to `user_id`, then unassigned, then others.

    Random clips sort first on every `RANDOM_EVERY`-th offer to the user and last otherwise, independently of refills.
    """
    plan = load_plan(session, project.id)
    query = select(Clip).join(Recording, Recording.id == Clip.recording_id)
    query = query.where(
        Clip.project_id == project.id, Clip.open, Clip.space == project.space, is_eligible_recording(plan)
    )
    query = apply_limits(session, plan, query)
    offer_count = session.execute(select(func.count()).where(Offer.project_id == project.id, Offer.user_id == user_id))
    is_random = Clip.reason == "random"
    random_order = is_random if (offer_count.scalar_one() + 1) % RANDOM_EVERY else ~is_random
    assignment_rank = select(case((Assignment.user_id == user_id, 0), else_=2)).where(
        Assignment.recording_id == Recording.id
    )
    return query.order_by(func.coalesce(assignment_rank.scalar_subquery(), 1), random_order, Clip.id)


def add_unranked_clip(session: Session, project: Project, *conditions: ColumnElement[bool]) -> Clip | None:
    """Add any unresolved window to the queue, so that nobody waits while a model ranks the next ones."""
    plan = load_plan(session, project.id)
    ready = select(Recording.id, func.coalesce(Recording.duration_s, 0.0), Recording.local_start).where(
        is_eligible_recording(plan), *conditions
    )
    labels, grid = lock_labels(session, project), project.grid
    columns = build_label_index(labels)
    focus, is_blocking = get_focus_mask(plan, columns), build_blocking_condition(session, plan, labels)
    for recordings in _iter_recording_pages(session, project, ready):
        ids = [recording.id for recording in recordings]
        label_data = load_label_data(session, project.id, recording_ids=ids)
        muted = {} if can_access_speech(project) else load_muted_spans(session, project, ids)
        clips = select(Clip.recording_id, Clip.window, is_blocking)
        blocked: defaultdict[int, list[int]] = defaultdict(list)
        repeatable: defaultdict[int, list[int]] = defaultdict(list)
        for recording_id, window, blocks in session.execute(
            clips.where(Clip.recording_id.in_(ids), Clip.space == project.space)
        ):
            (blocked if blocks else repeatable)[recording_id].append(window)
        # New windows come first; otherwise adding a label would offer the clip that was just answered again.
        for allows_repeats, (recording_id, duration_s, local_start) in product((False, True), recordings):
            if allows_repeats and not repeatable[recording_id]:
                continue
            eligible = find_eligible_windows(plan, grid, duration_s, local_start, muted.get(recording_id, []))
            eligible[blocked[recording_id]] = False
            eligible[repeatable[recording_id]] &= allows_repeats
            if eligible.any() and recording_id in label_data:
                eligible &= find_unresolved_windows(
                    compute_grid_states(label_data[recording_id], grid, duration_s, columns)[:, focus]
                )
            if eligible.any():
                window = int(random.choice(np.flatnonzero(eligible)))
                start_s, end_s = grid.get_span(window, duration_s)
                location = {"recording_id": recording_id, "window": window, "start_s": start_s, "end_s": end_s}
                clip = Clip(project_id=project.id, space=project.space, reason="unranked", **location)
                session.add(clip)
                session.flush()
                return clip
    return None


def _iter_recording_pages(
    session: Session, project: Project, recordings: Select[int, float, datetime | None]
) -> Iterator[Sequence[Row[int, float, datetime | None]]]:
    """Yield growing pages of `recordings`, cyclically from a random id. Shuffling a large project is too slow."""
    ids = select(func.min(Recording.id), func.max(Recording.id)).where(Recording.project_id == project.id)
    lowest, highest = session.execute(ids).one()
    if lowest is None:
        return
    start, size = random.randint(lowest, highest), _INITIAL_PAGE_SIZE
    for first, last in ((start, highest), (lowest, start - 1)):
        while page := session.execute(
            recordings.where(Recording.id.between(first, last)).order_by(Recording.id).limit(size)
        ).all():
            yield page
            first, size = page[-1].id + 1, min(4 * size, _MAX_PAGE_SIZE)
