"""Record the labels that each clip was shown with, and let a window be queued again"""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    snapshots = op.create_table(
        "label_snapshots",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("label_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("shown_as_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_label_snapshots_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_label_snapshots")),
        sa.UniqueConstraint("project_id", "digest", name=op.f("uq_label_snapshots_project_id_digest")),
    )
    _drop_unique_clip_window()
    with op.batch_alter_table("offers") as batch_op:
        batch_op.add_column(sa.Column("label_snapshot_id", sa.Integer(), nullable=True))
        batch_op.create_foreign_key(
            op.f("fk_offers_label_snapshot_id"), "label_snapshots", ["label_snapshot_id"], ["id"]
        )
    _backfill_label_snapshots(snapshots)


def _drop_unique_clip_window() -> None:
    # SQLite drops a constraint by dropping and recreating the table, which would cascade to or fail on these rows.
    referring_tables = ["offers", "second_opinions"] if op.get_bind().dialect.name == "sqlite" else []
    for table in referring_tables:
        op.execute(f"CREATE TEMPORARY TABLE saved_{table} AS SELECT * FROM {table}")
        op.execute(f"DELETE FROM {table}")
    with op.batch_alter_table("clips") as batch_op:
        batch_op.drop_constraint(op.f("uq_clips_recording_id_space_window"), type_="unique")
        batch_op.create_index(op.f("ix_clips_recording_id_space_window"), ["recording_id", "space", "window"])
    for table in referring_tables:
        op.execute(f"INSERT INTO {table} SELECT * FROM saved_{table}")
        op.execute(f"DROP TABLE saved_{table}")


def _backfill_label_snapshots(snapshots: sa.Table) -> None:
    """Give each answered offer the labels that its review checked, with each alias under its merge target."""
    connection = op.get_bind()
    offers = sa.table("offers", sa.column("batch_id"), sa.column("label_snapshot_id"))
    reviews = sa.table("reviews", sa.column("batch_id"), sa.column("label_set_id"))
    json_columns = (sa.column(name, sa.JSON()) for name in ("label_ids", "merged_groups"))
    label_sets = sa.table("label_sets", sa.column("id"), sa.column("project_id"), *json_columns)
    merges = sa.text("SELECT id, merged_into_id FROM labels WHERE merged_into_id IS NOT NULL")
    target_ids = {merge.id: merge.merged_into_id for merge in connection.execute(merges)}
    used_set_ids = sa.select(reviews.c.label_set_id).where(reviews.c.batch_id.in_(sa.select(offers.c.batch_id)))
    used_sets = connection.execute(sa.select(label_sets).where(label_sets.c.id.in_(used_set_ids))).all()
    for set_id, project_id, label_ids, merged_groups in used_sets:
        alias_ids = target_ids.keys() & set().union(*(merged_groups or ()))
        shown_as_ids = [target_ids[label_id] if label_id in alias_ids else label_id for label_id in label_ids]
        digest = hashlib.sha256(repr(list(zip(label_ids, shown_as_ids, strict=True))).encode()).hexdigest()
        key = {"project_id": project_id, "digest": digest}
        stored_id = sa.select(snapshots.c.id).filter_by(**key)
        if connection.scalar(stored_id) is None:
            connection.execute(snapshots.insert().values(**key, label_ids=label_ids, shown_as_ids=shown_as_ids))
        batch_ids = sa.select(reviews.c.batch_id).where(reviews.c.label_set_id == set_id)
        answered_offers = offers.update().where(offers.c.batch_id.in_(batch_ids))
        connection.execute(answered_offers.values(label_snapshot_id=connection.scalar(stored_id)))
