"""Create, list, edit and delete annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import ConflictError, InvalidError, NotFoundError
from callbox.features.annotations.history.service import get_batch_columns, start_batch, update_record
from callbox.features.annotations.serialization import serialize_annotations
from callbox.features.annotations.tables import Annotation, Batch, Change, Extent, Origin
from callbox.features.labels.service import Labels, ensure_labels, restore_labels
from callbox.features.projects.access import get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.bounds import clamp_band, clamp_span, validate_channel
from callbox.features.recordings.service import get_audio_info, get_recording
from callbox.features.recordings.tables import Recording


@dataclass(frozen=True)
class AnnotationDraft:
    """An annotation that is not stored yet. A label that the project lacks is added to it."""

    start_s: float
    end_s: float
    low_hz: float | None = None
    high_hz: float | None = None
    label: str | None = None
    # None means the project's analysis channel.
    channel: int | None = None
    sure: bool = True
    extent: Extent = "event"
    origin: Origin = "drawn"
    call_type: str = ""
    note: str = ""
    uuid: UUID | None = None
    # In place of `label`, for a client whose label may have been renamed since it loaded it.
    label_id: int | None = None


@dataclass(frozen=True)
class AnnotationEdit:
    annotation_id: int
    version: int
    values: dict[str, Any]


def list_annotations(
    session: Session, *, actor: Actor, recording_id: int, paging: Paging, start_s: float = 0, end_s: float | None = None
) -> Sequence[Annotation]:
    """List the annotations that overlap or adjoin `start_s` to `end_s`, by default the whole recording."""
    get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
    query = select(Annotation).where(Annotation.recording_id == recording_id, ~Annotation.deleted)
    if start_s:
        query = query.where(Annotation.end_s >= start_s)
    if end_s is not None:
        query = query.where(Annotation.start_s <= end_s)
    return session.scalars(
        query.where(Annotation.id > paging.after_id).order_by(Annotation.id).limit(paging.limit + 1)
    ).all()


def create_annotation(session: Session, *, actor: Actor, recording_id: int, draft: AnnotationDraft) -> Annotation:
    """Store `draft`, or return the stored annotation with `draft.uuid` unchanged."""
    recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
    lock_project(session, project)
    existing_query = select(Annotation).where(Annotation.project_id == project.id, Annotation.uuid == draft.uuid)
    if draft.uuid and (stored := session.scalar(existing_query)):
        return stored
    batch = start_batch(session, actor=actor, project=project, kind="draw")
    return add_annotations(session, batch, project, recording, [draft])[0]


def add_annotations(
    session: Session, batch: Batch, project: Project, recording: Recording, drafts: Sequence[AnnotationDraft]
) -> list[Annotation]:
    """Store `drafts` in `batch`. The caller must check permission."""
    info = get_audio_info(recording)
    labels = ensure_labels(session, project, [draft.label for draft in drafts if draft.label], batch_id=batch.id)
    annotations = []
    for draft in drafts:
        start_s, end_s = clamp_span(info, draft.start_s, draft.end_s)
        low_hz, high_hz = clamp_band(info, draft.low_hz, draft.high_hz)
        channel = resolve_analysis_channel(project.channel, info.channels) if draft.channel is None else draft.channel
        annotations.append(
            Annotation(
                **get_batch_columns(batch),
                recording_id=recording.id,
                uuid=draft.uuid or uuid4(),
                start_s=start_s,
                end_s=end_s,
                low_hz=low_hz,
                high_hz=high_hz,
                channel=validate_channel(info, channel),
                label_id=_resolve_label_id(labels, draft.label, draft.label_id),
                sure=draft.sure,
                extent=draft.extent,
                origin=draft.origin,
                call_type=draft.call_type,
                note=draft.note,
            )
        )
    restore_labels(session, project, labels, [annotation.label_id for annotation in annotations])
    session.add_all(annotations)
    session.flush()
    return annotations


def edit_annotation(
    session: Session, *, actor: Actor, annotation_id: int, version: int, values: dict[str, Any]
) -> tuple[Annotation, Batch]:
    """Set the fields in `values`: those of `AnnotationDraft`, `deleted` and `disputed`."""
    annotation, project = get_row(session, Annotation, annotation_id, actor=actor, role="annotator")
    lock_project(session, project)
    if annotation.version != version:
        current = serialize_annotations(session, [annotation])[0].model_dump(mode="json")
        raise ConflictError(
            "This annotation has been changed since you loaded it. Yours was not saved.",
            code="version-conflict",
            current=current,
        )
    recording = session.get_one(Recording, annotation.recording_id)
    return annotation, _apply_edits(session, actor, project, recording, [(annotation, values)])


def edit_annotations(
    session: Session, *, actor: Actor, recording_id: int, edits: Sequence[AnnotationEdit]
) -> list[tuple[Annotation, bool]]:
    """Apply `edits` in one batch, skipping stale ones. Return each annotation and whether its edit was saved."""
    recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
    lock_project(session, project)
    ids = [edit.annotation_id for edit in edits]
    query = select(Annotation).where(Annotation.recording_id == recording_id, Annotation.id.in_(ids))
    by_id = {annotation.id: annotation for annotation in session.scalars(query)}
    if missing := set(ids) - by_id.keys():
        raise NotFoundError(
            f"This recording has no annotation with the id {min(missing)}.", code="annotation-not-found"
        )
    if len(by_id) < len(ids):
        raise InvalidError("Two edits name the same annotation. Send them one after the other.", code="duplicate-edit")
    outcomes = [(by_id[edit.annotation_id], by_id[edit.annotation_id].version == edit.version) for edit in edits]
    current_edits = [
        (annotation, edit.values) for (annotation, saved), edit in zip(outcomes, edits, strict=True) if saved
    ]
    if current_edits:
        _apply_edits(session, actor, project, recording, current_edits)
    return outcomes


def _apply_edits(
    session: Session,
    actor: Actor,
    project: Project,
    recording: Recording,
    edits: Sequence[tuple[Annotation, dict[str, Any]]],
) -> Batch:
    info = get_audio_info(recording)
    kind = "delete" if all(values.get("deleted") for _, values in edits) else "edit"
    batch = start_batch(session, actor=actor, project=project, kind=kind, count=len(edits))
    labels = ensure_labels(session, project, [values.get("label") or "" for _, values in edits], batch_id=batch.id)
    for annotation, requested_values in edits:
        values = dict(requested_values)
        if "label" in values or "label_id" in values:
            label_id = _resolve_label_id(labels, values.pop("label", None), values.get("label_id"))
            values["label_id"] = label_id and _find_previous_alias(session, labels, annotation, label_id)
        start_s, end_s, low_hz, high_hz, channel = (
            values.get(name, getattr(annotation, name)) for name in ("start_s", "end_s", "low_hz", "high_hz", "channel")
        )
        values["start_s"], values["end_s"] = clamp_span(info, start_s, end_s)
        values["low_hz"], values["high_hz"] = clamp_band(info, low_hz, high_hz)
        validate_channel(info, channel)
        update_record(session, batch, annotation, **values)
    restore_labels(session, project, labels, [annotation.label_id for annotation, _ in edits if not annotation.deleted])
    return batch


def _resolve_label_id(labels: Labels, name: str | None, label_id: int | None) -> int | None:
    if label_id is None:
        return labels.get_unmerged_id(name) if name and labels.find(name) else None
    if name:
        raise InvalidError(
            f"Send either `label` (“{name}”) or `label_id` ({label_id}), not both.", code="label-given-twice"
        )
    labels.require_by_id(label_id)
    return label_id


def _find_previous_alias(session: Session, labels: Labels, annotation: Annotation, label_id: int) -> int:
    """Return the label in the merged group of `label_id` that `annotation` had last, or else `label_id`.

    Clients see only the root label, so an edit that restores it must not change the annotation's alias.
    """
    group_ids = labels.list_group_ids(labels.get_unmerged(label_id))
    if len(group_ids) < 2:
        return label_id
    changes = select(Change.before).filter_by(fact_table=Annotation.__tablename__, fact_id=annotation.id)
    earlier_ids = (before.get("label_id") for before in session.scalars(changes.order_by(Change.id.desc())))
    return (
        next((alias_id for alias_id in (annotation.label_id, *earlier_ids) if alias_id in group_ids), None) or label_id
    )
