"""Describe what a bulk change would do to the selected recordings, without changing them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError
from callbox.features.projects.access import check_in_project, get_project
from callbox.features.recordings.selection import Selection, compute_selection_digest
from callbox.features.recordings.sites.clock_corrections import plan_correction
from callbox.features.recordings.start_times import compute_time_columns
from callbox.features.recordings.tables import Recording, Site

_EXAMPLES_PER_END = 4


@dataclass(frozen=True)
class PreviewExample:
    recording_id: int
    name: str
    site_name: str | None
    local_start: datetime | None
    new_local_start: datetime | None


@dataclass(frozen=True)
class BulkChangePreview:
    # For `Selection.expected_digest`.
    digest: str
    recording_count: int
    device_count: int
    site_count: int
    # The earliest and the latest of the recordings that change.
    examples: list[PreviewExample]
    shift_s: float = 0
    # The selected recordings that do not change.
    excluded_count: int = 0
    exclusion_reason: str = ""


def preview_correction(
    session: Session,
    *,
    actor: Actor,
    project_id: int,
    selection: Selection,
    shift_s: float | None = None,
    first_start: datetime | None = None,
) -> BulkChangePreview:
    get_project(session, actor=actor, project_id=project_id, role="reviewer")
    selected = selection.build_validated_condition(session, project_id)
    plan = plan_correction(session, selected, shift_s=shift_s, first_start=first_start)
    preview = _build_preview(
        session, selected, plan.condition, lambda *row: plan.compute_time_columns(*row)["local_start"]
    )
    excluded_count = session.scalars(select(func.count()).where(selected)).one() - preview.recording_count
    exclusion_reason = plan.exclusion_reason if excluded_count else ""
    return replace(preview, shift_s=plan.shift_s, excluded_count=excluded_count, exclusion_reason=exclusion_reason)


def preview_site_change(
    session: Session, *, actor: Actor, project_id: int, selection: Selection, site_id: int | None
) -> tuple[BulkChangePreview, Site | None]:
    """Return the preview and the new site. Local start times follow that site's zone."""
    get_project(session, actor=actor, project_id=project_id, role="reviewer")
    site = None
    if site_id is not None:
        check_in_project(session, Site, site_id, project_id=project_id)
        site = session.get_one(Site, site_id)
    zone = site.zone if site else None

    def compute_start(recording: Recording, _: str | None) -> datetime | None:
        columns = compute_time_columns(recording.clock, recording.clock_offset_s, recording.clock_correction_s, zone)
        local_start: datetime | None = columns["local_start"]
        return local_start

    selected = selection.build_validated_condition(session, project_id)
    return _build_preview(session, selected, selected, compute_start), site


def preview_deletion(session: Session, *, actor: Actor, project_id: int, selection: Selection) -> BulkChangePreview:
    get_project(session, actor=actor, project_id=project_id, role="owner")
    selected = selection.build_validated_condition(session, project_id)
    return _build_preview(session, selected, selected, lambda recording, _: recording.local_start)


def _build_preview(
    session: Session,
    selected: ColumnElement[bool],
    changed: ColumnElement[bool],
    compute_start: Callable[[Recording, str | None], datetime | None],
) -> BulkChangePreview:
    """`compute_start` takes a recording and its site's zone, and returns its local start after the change."""
    counts = select(func.count(), func.count(Recording.device.distinct()), func.count(Recording.site_id.distinct()))
    recording_count, device_count, site_count = session.execute(counts.where(changed)).one()
    if not recording_count:
        raise InvalidError("No recording matches the selection.", code="selection-empty")
    order = (Recording.local_start.nulls_last(), Recording.clock.nulls_last(), Recording.id)
    query = select(Recording, Site.name, Site.zone).outerjoin(Site).where(changed).order_by(*order)
    tail_offset = max(_EXAMPLES_PER_END, recording_count - _EXAMPLES_PER_END)
    rows = [*session.execute(query.limit(_EXAMPLES_PER_END)), *session.execute(query.offset(tail_offset))]
    examples = [
        PreviewExample(recording.id, recording.name, site_name, recording.local_start, compute_start(recording, zone))
        for recording, site_name, zone in rows
    ]
    return BulkChangePreview(
        compute_selection_digest(session, selected), recording_count, device_count, site_count, examples
    )
