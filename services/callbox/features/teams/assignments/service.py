"""Assign recordings and queue shares to members."""

import heapq
from collections.abc import Sequence

from sqlalchemy import Select, delete, insert, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError, NotFoundError
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.members.service import delete_assignments, select_member_ids
from callbox.features.projects.tables import Member
from callbox.features.queue.tables import Assignment, QueueShare
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.tables import Recording
from callbox.storage.schema import get_utc_now

MAX_CLIPS = 10_000_000


def assign_recordings(
    session: Session, *, actor: Actor, project_id: int, user_ids: Sequence[int], selection: Selection, reassign: bool
) -> int:
    """Assign `selection` to `user_ids` in about equal durations. Return the number of recordings assigned."""
    assignee_ids = _validate_assignees(session, actor, project_id, user_ids)
    condition = selection.build_validated_condition(session, project_id) & (Recording.status != "failed")
    assigned = select(Assignment).where(Assignment.recording_id == Recording.id)
    if not reassign:
        # Recordings assigned to a user who has since been disabled count as unassigned.
        condition &= ~assigned.where(Assignment.user_id.in_(select_member_ids("annotator", project_id))).exists()
    by_length = select(Recording.id, Recording.duration_s).where(condition)
    recordings = session.execute(by_length.order_by(Recording.duration_s.desc().nulls_last(), Recording.id)).all()
    if not recordings:
        raise InvalidError("No recording fits, or all that do are assigned already.", code="selection-empty")
    loads, rows = [(0.0, user_id) for user_id in assignee_ids], []
    for recording_id, duration_s in recordings:
        load_s, user_id = loads[0]
        heapq.heapreplace(loads, (load_s + (duration_s or 1.0), user_id))
        rows.append({"project_id": project_id, "recording_id": recording_id, "user_id": user_id})
    session.execute(delete(Assignment).where(Assignment.recording_id.in_(select(Recording.id).where(condition))))
    session.execute(insert(Assignment), rows)
    return len(rows)


def share_queue(session: Session, *, actor: Actor, project_id: int, user_ids: Sequence[int], clips: int) -> None:
    """Split `clips` evenly among `user_ids`. Each share counts from now and replaces that user's earlier one."""
    assignee_ids = _validate_assignees(session, actor, project_id, user_ids)
    if clips < len(assignee_ids):
        raise InvalidError(f"{clips} clips are too few for {len(assignee_ids)} people.", code="too-few-clips")
    base_count, remainder = divmod(clips, len(assignee_ids))
    for index, user_id in enumerate(assignee_ids):
        share = base_count + (index < remainder)
        session.merge(QueueShare(project_id=project_id, user_id=user_id, clips=share, created_at=get_utc_now()))


def release_assignments(session: Session, *, actor: Actor, project_id: int, user_id: int) -> None:
    """Delete the assignments and the queue share of `user_id`. Their records remain."""
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="owner"))
    if session.get(Member, (project_id, user_id)) is None:
        raise NotFoundError("That person is not a member of this project.", code="member-not-found")
    delete_assignments(session, project_id=project_id, user_id=user_id)


def select_assigned_recording_ids(user_id: int) -> Select[int]:
    return select(Assignment.recording_id).where(Assignment.user_id == user_id)


def _validate_assignees(session: Session, actor: Actor, project_id: int, user_ids: Sequence[int]) -> list[int]:
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="owner"))
    if not user_ids:
        raise InvalidError("Choose at least one person.", code="no-assignees")
    if not set(user_ids) <= set(session.scalars(select_member_ids("annotator", project_id))):
        raise NotFoundError(
            "Work can go only to this project's annotators, reviewers and owners.", code="invalid-assignee"
        )
    return sorted(set(user_ids))
