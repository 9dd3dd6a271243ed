"""Bulk clock corrections. The original clock readings are preserved, so each correction can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, InvalidError
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.start_times import (
    check_start,
    compute_shift_to_start,
    compute_time_columns,
    update_start_times,
)
from callbox.features.recordings.tables import ClockCorrection, Recording, Site
from callbox.storage.batching import iter_batches
from callbox.storage.schema import get_utc_now

MAX_SHIFT_S = 130 * 366 * 86400
# A longer forward shift is meant for a clock that was never set: it takes 1970 past the year 2000.
_MAX_DATED_SHIFT_S = 30 * 366 * 86400


@dataclass(frozen=True)
class CorrectionPlan:
    """Which of the selected recordings a correction changes, and how."""

    condition: ColumnElement[bool]
    shift_s: float = 0
    # Set instead of `shift_s` for a recording without a time.
    assigned_start: datetime | None = None
    # Why the other selected recordings are not changed.
    exclusion_reason: str = ""

    def compute_time_columns(self, recording: Recording, zone: str | None) -> dict[str, Any]:
        """Return the time columns that `recording` has after the correction, at a site in `zone`."""
        if self.assigned_start:
            return compute_time_columns(*_split_offset(self.assigned_start), 0, zone)
        correction_s = recording.clock_correction_s + self.shift_s
        return compute_time_columns(recording.clock, recording.clock_offset_s, correction_s, zone)


def plan_correction(
    session: Session, selected: ColumnElement[bool], *, shift_s: float | None, first_start: datetime | None
) -> CorrectionPlan:
    """Plan a correction of the `selected` recordings. It never moves both unset clocks and dated ones."""
    if (shift_s is None) == (first_start is None):
        raise InvalidError(
            "Give either a shift (shift_s) or the true start of the first recording (first_start).",
            code="correction-ambiguous",
        )
    is_unset = Recording.time_doubt == "never-set"
    is_dated = Recording.local_start.is_not(None)
    counts = select(func.count(), func.count().filter(is_unset), func.count().filter(is_dated)).where(selected)
    selected_count, unset_count, dated_count = session.execute(counts).one()
    if not selected_count:
        raise InvalidError("No recording matches the selection.", code="selection-empty")
    if not unset_count and not dated_count:
        if first_start is None or selected_count > 1:
            raise InvalidError(
                "None of these recordings has a time to shift. Select one of them, and give the time when it began.",
                code="start-time-unknown",
            )
        check_start(first_start)
        return CorrectionPlan(selected, assigned_start=first_start)

    if unset_count and (not dated_count or shift_s is None or shift_s > _MAX_DATED_SHIFT_S):
        condition, exclusion_reason = selected & is_unset, "Only clocks that were never set are moved."
        if first_start is not None:
            _check_single_device(session, condition)
    else:
        condition, exclusion_reason = selected & is_dated, "Recordings without a date are not moved."
    if first_start is not None:
        query = select(Recording, Site.zone).outerjoin(Site).where(condition)
        first = session.execute(query.order_by(Recording.local_start, Recording.clock).limit(1)).one()
        shift_s = compute_shift_to_start(*first, first_start)
    if not shift_s or abs(shift_s) > MAX_SHIFT_S:
        raise InvalidError(
            f"A correction must move the time, and by no more than 130 years, but shift_s is {shift_s or 0:g}.",
            code="shift-out-of-range",
        )
    return CorrectionPlan(condition, shift_s, exclusion_reason=exclusion_reason)


def correct_clocks(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    selection: Selection,
    shift_s: float | None = None,
    first_start: datetime | None = None,
) -> ClockCorrection:
    """Shift the selected recordings' times: by `shift_s`, or so that the earliest begins at `first_start`."""
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="reviewer"))
    plan = plan_correction(
        session, selection.build_validated_condition(session, project_id), shift_s=shift_s, first_start=first_start
    )
    ids = list(session.scalars(select(Recording.id).where(plan.condition).order_by(Recording.id)))
    correction = ClockCorrection(project_id=project_id, author_id=actor.id, shift_s=plan.shift_s, recording_ids=ids)
    if plan.assigned_start:
        correction.assigned_start, offset_s = _split_offset(plan.assigned_start)
        values = {"clock": correction.assigned_start, "clock_offset_s": offset_s, "time_source": "manual"}
        session.execute(update(Recording).where(Recording.id.in_(ids)).values(values))
    session.add(correction)
    _shift_clocks(session, ids, plan.shift_s)
    return correction


def undo_clock_correction(session: Session, *, actor: Actor, correction_id: int) -> ClockCorrection:
    correction, project = get_row(session, ClockCorrection, correction_id, actor=actor, role="reviewer")
    lock_project(session, project)
    if correction.undone_at:
        raise ConflictError("That correction has been undone already.", code="already-undone")
    correction.undone_at = get_utc_now()
    if correction.assigned_start:
        _clear_assigned_start(session, correction)
    else:
        _shift_clocks(session, correction.recording_ids, -correction.shift_s)
    return correction


def list_clock_corrections(session: Session, *, actor: Actor, project_id: int) -> Sequence[ClockCorrection]:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    query = select(ClockCorrection).where(ClockCorrection.project_id == project_id)
    return session.scalars(query.order_by(ClockCorrection.id)).all()


def _shift_clocks(session: Session, ids: list[int], shift_s: float) -> None:
    for condition in map(Recording.id.in_, iter_batches(ids)):
        session.execute(
            update(Recording).where(condition).values(clock_correction_s=Recording.clock_correction_s + shift_s)
        )
        update_start_times(session, condition)


def _check_single_device(session: Session, condition: ColumnElement[bool]) -> None:
    devices = session.scalars(select(Recording.device).where(condition, Recording.device.is_not(None)).distinct()).all()
    if len(devices) > 1:
        raise InvalidError(
            f"These unset clocks belong to {len(devices):,} recorders, each of which counted from its own start. "
            "Select one recorder.",
            code="multiple-devices",
        )


def _split_offset(start: datetime) -> tuple[datetime, int | None]:
    """Return `start` without its zone, and its UTC offset in seconds if it has one."""
    offset = start.utcoffset()
    return start.replace(tzinfo=None), None if offset is None else int(offset.total_seconds())


def _clear_assigned_start(session: Session, correction: ClockCorrection) -> None:
    (recording_id,) = correction.recording_ids
    later_ids = select(ClockCorrection.recording_ids).where(
        ClockCorrection.project_id == correction.project_id,
        ClockCorrection.id > correction.id,
        ClockCorrection.undone_at.is_(None),
    )
    if any(recording_id in ids for ids in session.scalars(later_ids).all()):
        raise ConflictError(
            "A later correction shifted this start time. Undo that one first.", code="later-correction-exists"
        )
    values = {"clock": None, "clock_offset_s": None, "time_source": None, "clock_correction_s": 0}
    session.execute(
        update(Recording).where(Recording.id == recording_id).values(values | compute_time_columns(None, None, 0, None))
    )
