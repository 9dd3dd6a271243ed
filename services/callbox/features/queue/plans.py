"""The queue plan: strategy, focus labels, and limits by site, date and time of day."""

from datetime import time

import numpy as np
from jaxtyping import Bool
from sqlalchemy import ColumnElement, Connection, Select, delete, event, func, select, update
from sqlalchemy.orm import Mapper, Session

from callbox.actor import Actor
from callbox.errors import InvalidError, NotFoundError
from callbox.features.annotations.resolution.window_states import LabelIndex
from callbox.features.labels.service import Labels
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import TRAIN, lock_project
from callbox.features.queue.schemas import QueuePlan
from callbox.features.queue.tables import Clip, Offer, StoredQueuePlan
from callbox.features.queue.time_limits import (
    find_recordings_in_time_limits,
    find_windows_in_time_limits,
    has_time_limits,
)
from callbox.features.recordings.tables import Recording, Site
from callbox.jobs.queue import schedule_job


def load_plan(session: Session, project_id: int) -> StoredQueuePlan:
    return session.get(StoredQueuePlan, project_id) or StoredQueuePlan(
        project_id=project_id, strategy="default", focus_label_ids=[], site_ids=[]
    )


def get_plan(session: Session, *, actor: Actor, project_id: int) -> QueuePlan:
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    plan, labels = load_plan(session, project_id), Labels(session, project_id)
    focus = dict.fromkeys(labels.get_root(label_id).name for label_id in plan.focus_label_ids if label_id in labels)
    return QueuePlan(
        focus=list(focus), **{name: getattr(plan, name) for name in QueuePlan.model_fields if name != "focus"}
    )


def set_plan(session: Session, *, actor: Actor, project_id: int, requested: QueuePlan) -> None:
    """Replace the plan, withdraw the clips selected under the previous one, and schedule a refill."""
    lock_project(session, get_project(session, actor=actor, project_id=project_id, role="owner"))
    if requested.since and requested.until and requested.since > requested.until:
        raise InvalidError(
            f"The first day ({requested.since}) is after the last day ({requested.until}).", code="dates-reversed"
        )
    if (requested.from_time or time.min) == requested.to_time != time.min:
        raise InvalidError(
            f"The hours start and end at the same time ({requested.to_time:%H:%M}). Clear both for the whole day.",
            code="time-range-empty",
        )
    sites = {0, *session.scalars(select(Site.id).where(Site.project_id == project_id))}
    if unknown := [site_id for site_id in requested.site_ids if site_id not in sites]:
        raise NotFoundError(f"This project has no site {unknown[0]}.", code="site-not-found")
    labels = Labels(session, project_id)
    focus = list(dict.fromkeys(labels.require_by_name(name).id for name in requested.focus))
    previous = load_plan(session, project_id)
    if (previous.strategy, set(previous.focus_label_ids)) != (requested.strategy, set(focus)):
        # The limits need no such step: they are checked whenever a lease is renewed.
        is_held = select(Offer.id).where(Offer.clip_id == Clip.id, Offer.state == "held").exists()
        session.execute(update(Clip).where(Clip.project_id == project_id, Clip.open, is_held).values(open=False))
    session.merge(
        StoredQueuePlan(project_id=project_id, focus_label_ids=focus, **requested.model_dump(exclude={"focus"}))
    )
    drop_waiting_clips(session, project_id)
    schedule_job(session, TRAIN, project_id=project_id)


@event.listens_for(Site, "after_delete")
def _remove_deleted_site(_: Mapper[Site], connection: Connection, site: Site) -> None:
    """Remove `site` from the plan's limits immediately: SQLite may reuse its id."""
    in_project = StoredQueuePlan.project_id == site.project_id
    if site.id in (site_ids := connection.scalar(select(StoredQueuePlan.site_ids).where(in_project)) or []):
        connection.execute(
            update(StoredQueuePlan).where(in_project).values(site_ids=[id_ for id_ in site_ids if id_ != site.id])
        )


def has_offer() -> ColumnElement[bool]:
    return select(Offer.id).where(Offer.clip_id == Clip.id).exists()


def drop_waiting_clips(session: Session, project_id: int) -> None:
    session.execute(delete(Clip).where(Clip.project_id == project_id, ~has_offer()))


def get_focus_mask(plan: StoredQueuePlan, columns: LabelIndex) -> Bool[np.ndarray, "labels"]:
    focus_indices = [
        columns.column_by_label[label_id] for label_id in plan.focus_label_ids if label_id in columns.column_by_label
    ]
    focus = np.full(len(columns.label_ids), not focus_indices)
    focus[focus_indices] = True
    return focus


def has_limits(plan: StoredQueuePlan) -> bool:
    return bool(plan.site_ids) or has_time_limits(plan)


def is_eligible_recording(plan: StoredQueuePlan) -> ColumnElement[bool]:
    """Match the playable recordings that may have windows within the limits of `plan`."""
    is_ready = (Recording.status == "ready") & ~Recording.missing
    return is_ready & _matches_limits(plan)


def apply_limits(session: Session, plan: StoredQueuePlan, clips: Select[Clip]) -> Select[Clip]:
    """Restrict `clips`, a query that joins their recordings, to the plan's sites, dates and hours."""
    clips = clips.where(_matches_limits(plan))
    if not has_time_limits(plan):
        return clips
    rows = session.execute(clips.with_only_columns(Clip.id, Recording.local_start, Clip.start_s))
    outside_ids = [
        id_ for id_, start, start_s in rows if not find_windows_in_time_limits(plan, start, np.array([start_s]))[0]
    ]
    return clips.where(Clip.id.not_in(outside_ids))


def is_within_limits(plan: StoredQueuePlan, recording: Recording, start_s: float) -> bool:
    is_at_site = not plan.site_ids or (recording.site_id or 0) in plan.site_ids
    return is_at_site and bool(find_windows_in_time_limits(plan, recording.local_start, np.array([start_s]))[0])


def describe_limits(session: Session, *, actor: Actor, project_id: int) -> dict[str, str]:
    """Return the text of each setting that restricts what the queue offers, by the setting's title."""
    plan = get_plan(session, actor=actor, project_id=project_id)
    site_names = list(session.scalars(select(Site.name).where(Site.id.in_(plan.site_ids)).order_by(Site.name)))
    if 0 in plan.site_ids:
        site_names.append("recordings without a site")
    limits = {
        "Sites": ", ".join(site_names),
        "First day": plan.since and plan.since.isoformat(),
        "Last day": plan.until and plan.until.isoformat(),
        "Hours": (plan.from_time or plan.to_time)
        and f"{plan.from_time or time.min:%H:%M} to {plan.to_time or time.min:%H:%M}",
        "Labels in focus": ", ".join(plan.focus),
    }
    return {title: text for title, text in limits.items() if text}


def _matches_limits(plan: StoredQueuePlan) -> ColumnElement[bool]:
    condition = Recording.project_id == plan.project_id
    if plan.site_ids:
        condition &= func.coalesce(Recording.site_id, 0).in_(plan.site_ids)
    # A recording without a start time is outside any time limit.
    return condition & Recording.local_start.is_not(None) if has_time_limits(plan) else condition


def count_eligible_recordings(session: Session, *, actor: Actor, project_id: int) -> tuple[int, int]:
    """Count the recordings with windows within the limits, and the ready recordings whose time is unknown."""
    project = get_project(session, actor=actor, project_id=project_id, role="viewer")
    plan, ready = load_plan(session, project_id), (Recording.project_id == project_id) & (Recording.status == "ready")
    counts = select(
        func.count().filter(is_eligible_recording(plan)), func.count().filter(Recording.local_start.is_(None))
    )
    eligible_count, untimed_count = session.execute(counts.where(ready)).one()
    if eligible_count and has_time_limits(plan):
        group_columns = Recording.local_start, Recording.duration_s
        rows = session.execute(
            select(*group_columns, func.count()).where(is_eligible_recording(plan)).group_by(*group_columns)
        )
        starts, durations_s, recording_counts = zip(*rows, strict=True)
        eligible_count = int(
            np.sum(recording_counts, where=find_recordings_in_time_limits(plan, starts, durations_s, project.grid))
        )
    return eligible_count, untimed_count
