"""The label sets that reviews reference."""

import hashlib
from collections.abc import Collection, Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.annotations.tables import LabelSet
from callbox.features.labels.service import lock_labels
from callbox.features.projects.tables import Project


def ensure_label_set(session: Session, project_id: int, label_ids: Iterable[int]) -> int:
    """Return the id of the set of `label_ids`, storing it if it is new. The caller must hold the project lock."""
    ids = sorted(label_ids)
    groups = lock_labels(session, session.get_one(Project, project_id)).list_merged_groups()
    groups = [group_ids for group_ids in groups if not set(group_ids).isdisjoint(ids)]
    digest = hashlib.sha256(repr([*ids, *groups]).encode()).hexdigest()
    stored = session.scalar(select(LabelSet.id).where(LabelSet.project_id == project_id, LabelSet.digest == digest))
    if stored is not None:
        return stored
    label_set = LabelSet(project_id=project_id, digest=digest, label_ids=ids, merged_groups=groups or None)
    session.add(label_set)
    session.flush()
    return label_set.id


def load_label_sets(session: Session, set_ids: Collection[int]) -> dict[int, frozenset[int]]:
    if not set_ids:
        return {}
    stored = session.execute(select(LabelSet.id, LabelSet.label_ids).where(LabelSet.id.in_(set_ids)))
    return {set_id: frozenset(label_ids) for set_id, label_ids in stored}
