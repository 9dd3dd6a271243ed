"""Record which labels were merged when a review was made"""

import hashlib
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_LABELS = sa.table(
    "labels", sa.column("id"), sa.column("project_id"), sa.column("merged_into_id"), sa.column("merged_at", sa.DateTime)
)
_LABEL_SETS = sa.table(
    "label_sets",
    *map(sa.column, ("id", "project_id", "digest")),
    sa.column("label_ids", sa.JSON),
    sa.column("merged_groups", sa.JSON),
)
_REVIEWS = sa.table("reviews", sa.column("project_id"), sa.column("label_set_id"), sa.column("created_at", sa.DateTime))


def upgrade() -> None:
    op.add_column("label_sets", sa.Column("merged_groups", sa.JSON(none_as_null=True), nullable=True))
    _record_merged_groups(op.get_bind())
    op.execute("UPDATE labels SET merged_at = NULL WHERE merged_into_id IS NULL")


def _record_merged_groups(connection: sa.Connection) -> None:
    """Give each review that was made after a merge which still stands a label set with the merged groups."""
    is_merged = _LABELS.c.merged_into_id.is_not(None) & _LABELS.c.merged_at.is_not(None)
    merges = connection.execute(sa.select(_LABELS).where(is_merged).order_by(_LABELS.c.merged_at)).all()
    groups_by_project: defaultdict[int, dict[int, list[int]]] = defaultdict(dict)
    for index, merge in enumerate(merges):
        project_groups = groups_by_project[merge.project_id]
        project_groups.setdefault(merge.merged_into_id, [merge.merged_into_id]).append(merge.id)
        # Schema 0001 flattened merge trees, so a part may have come through any label that joined its root later.
        possible_groups = list(project_groups.values()) + [
            [*project_groups[later.merged_into_id][1:], later.id]
            for later in merges[index + 1 :]
            if later.merged_into_id in project_groups
        ]
        is_later = (_REVIEWS.c.project_id == merge.project_id) & (_REVIEWS.c.created_at >= merge.merged_at)
        used_ids = sa.select(_REVIEWS.c.label_set_id).where(is_later)
        for label_set in connection.execute(sa.select(_LABEL_SETS).where(_LABEL_SETS.c.id.in_(used_ids))).all():
            groups = sorted(sorted(ids) for ids in possible_groups if set(ids) & set(label_set.label_ids))
            if not groups:
                continue
            digest = hashlib.sha256(repr([*label_set.label_ids, *groups]).encode()).hexdigest()
            key = {"project_id": merge.project_id, "digest": digest}
            stored_id = sa.select(_LABEL_SETS.c.id).filter_by(**key)
            if connection.scalar(stored_id) is None:
                connection.execute(
                    _LABEL_SETS.insert().values(**key, label_ids=label_set.label_ids, merged_groups=groups)
                )
            reviews = _REVIEWS.update().where(is_later, _REVIEWS.c.label_set_id == label_set.id)
            connection.execute(reviews.values(label_set_id=connection.scalar(stored_id)))
