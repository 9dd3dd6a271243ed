"""Remove unused labels, and synchronize the labels that a batch added with its undo and redo."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError
from callbox.features.annotations.tables import Annotation, Batch, Decision, LabelSet, Review
from callbox.features.labels.service import Labels, remove_labels, restore_labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project


def remove_label(session: Session, *, actor: Actor, label_id: int) -> None:
    """Remove `label_id` and the labels merged into it, unless a record uses one of them."""
    label, project = get_row(session, Label, label_id, actor=actor, role="owner")
    lock_project(session, project)
    labels = Labels(session, project.id)
    aliases = [labels.get_unmerged(alias_id) for alias_id in labels.list_subtree_ids(label.id) if alias_id in labels]
    if _find_used_label_ids(session, project, Label.id.in_([alias.id for alias in aliases])):
        raise ConflictError(
            f"“{label.name}” is in use: it has annotations, decisions or reviews of its own, here or in the bin. "
            "Delete those first, or merge it into another label.",
            code="label-in-use",
        )
    remove_labels(session, project, aliases)


def sync_labels_after_undo(session: Session, project: Project) -> None:
    """Restore the removed labels that records use again, and remove the unused ones that undone batches added."""
    removed = Label.removed_at.is_not(None)
    of_undone_batch = ~removed & exists().where(Batch.id == Label.batch_id, Batch.undone)
    affected_labels = session.scalars(
        select(Label).where(Label.project_id == project.id, removed | of_undone_batch)
    ).all()
    if not affected_labels:
        return
    used = _find_used_label_ids(session, project, removed | of_undone_batch)
    labels = Labels(session, project.id)
    # A label that takes part in a merge is retained.
    retained_ids = used.union(*((label.id, label.merged_into_id) for label in labels.all if label.merged_into_id))
    remove_labels(
        session, project, [label for label in affected_labels if not label.removed_at and label.id not in retained_ids]
    )
    restore_labels(session, project, labels, used)


def _find_used_label_ids(session: Session, project: Project, condition: ColumnElement[bool]) -> set[int]:
    """Return the ids of the labels that match `condition` and are in use. Only single-label reviews count as use."""
    candidates = select(Label.id).where(Label.project_id == project.id, condition)
    annotated = exists().where(Annotation.label_id == Label.id, ~Annotation.deleted)
    decided = Label.id.in_(select(Decision.label_id).where(~Decision.deleted))
    reviewed = Label.id.in_(_find_solely_reviewed_label_ids(session, project))
    return set(session.scalars(candidates.where(annotated | decided | reviewed)))


def _find_solely_reviewed_label_ids(session: Session, project: Project) -> Collection[int]:
    active_set_ids = select(Review.label_set_id).where(~Review.deleted)
    sets = select(LabelSet.label_ids).where(LabelSet.project_id == project.id, LabelSet.id.in_(active_set_ids))
    labels = Labels(session, project.id)
    return {
        label_id
        for label_ids in session.scalars(sets)
        if all(labels.get_root(other) is labels.get_root(label_ids[0]) for other in label_ids)
        for label_id in label_ids
    }
