"""Rename, recolour, merge and separate labels. Labelling records keep their label id, so a merge is reversible."""

from typing import Any

from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, InvalidError, NotFoundError
from callbox.features.labels.service import SHORTCUTS, Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_row
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project
from callbox.formats.labels import clean_label, make_label_key
from callbox.storage.schema import get_utc_now


def edit_label(session: Session, *, actor: Actor, label_id: int, values: dict[str, Any]) -> Label:
    """Set a label's `name`, `colour` or `shortcut`. A label that had that shortcut gets this one's old shortcut."""
    label, project = _lock_label(session, actor, label_id)
    labels = Labels(session, project.id)
    _reject_alias(label, labels)
    if "name" in values and (name := clean_label(values["name"])) != label.name:
        if not name:
            raise InvalidError("A label needs a name.", code="name-empty")
        key = make_label_key(name)
        if conflicting := next((other for other in labels.all if other.key == key and other is not label), None):
            _reject_alias(conflicting, labels)
            raise ConflictError(
                f"There is a label “{conflicting.name}” already. If they are the same, merge them.",
                code="label-name-taken",
            )
        for removed in labels.removed.values():
            if removed.key == key:
                # An undo may restore it, so it needs a unique name.
                removed.name = f"{removed.name[:180]} (old {removed.id})"
                removed.key = make_label_key(removed.name)
                session.flush()
        former_names = dict.fromkeys([label.name, *(label.former_names or ())])
        label.former_names = [former_name for former_name in former_names if make_label_key(former_name) != key] or None
        label.name, label.key = name, key
        increment_revision(session, project, "labels")
    if "colour" in values:
        label.colour = values["colour"].lower()
    if "shortcut" in values:
        shortcut = (values["shortcut"] or "").lower() or None
        if shortcut not in (None, *SHORTCUTS):
            raise InvalidError(
                f"A label's key is one of {' '.join(SHORTCUTS)}, not “{shortcut}”. The pages use the others.",
                code="shortcut-invalid",
            )
        for other in labels.all:
            if shortcut and other.shortcut == shortcut:
                other.shortcut = None if other.merged_into_id else label.shortcut
        label.shortcut = shortcut
    return label


def merge_label(session: Session, *, actor: Actor, label_id: int, into: str) -> Label:
    """Make `label_id` an alias of the label named `into`, and return that label."""
    label, project = _lock_label(session, actor, label_id)
    labels = Labels(session, project.id)
    _reject_alias(label, labels)
    target = labels.require_by_name(into)
    if target is label:
        raise InvalidError(f"The label “{label.name}” cannot be merged into itself.", code="label-merged-into-itself")
    label.merged_into_id, label.merged_at = target.id, get_utc_now()
    increment_revision(session, project, "labels")
    return target


def separate_label(session: Session, *, actor: Actor, label_id: int) -> Label:
    """Invert the merge of `label_id`. The labels that were merged into it stay merged into it."""
    label, project = _lock_label(session, actor, label_id)
    if label.merged_into_id is not None:
        label.merged_into_id = label.merged_at = None
        increment_revision(session, project, "labels")
    return label


def _lock_label(session: Session, actor: Actor, label_id: int) -> tuple[Label, Project]:
    label, project = get_row(session, Label, label_id, actor=actor, role="reviewer")
    lock_project(session, project)
    if label.removed_at:
        raise NotFoundError(f"“{label.name}” has been removed. Add it again first.", code="label-removed")
    return label, project


def _reject_alias(label: Label, labels: Labels) -> None:
    if label.merged_into_id is not None:
        raise ConflictError(
            f"“{label.name}” has been merged into “{labels.get_name(label.id)}”. Separate them first.",
            code="label-merged",
        )
