"""Remember label matches, and which table each imported annotation came from"""

import re
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "label_matches",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("label_id", sa.Integer(), nullable=True),
        sa.Column("overridden_label_id", sa.Integer(), nullable=True),
        sa.Column("species", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_label_matches_project_id")),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name=op.f("fk_label_matches_label_id")),
        sa.ForeignKeyConstraint(
            ["overridden_label_id"], ["labels.id"], name=op.f("fk_label_matches_overridden_label_id")
        ),
        sa.PrimaryKeyConstraint("project_id", "key", name=op.f("pk_label_matches")),
    )
    op.execute(
        "INSERT INTO label_matches (project_id, key, label_id) SELECT project_id, key, id FROM labels "
        "WHERE id IN (SELECT label_id FROM annotations WHERE origin = 'import')"
    )
    imported_tables = op.create_table(
        "imported_tables",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("file_index", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("annotation_uuids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("replaced_by_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_imported_tables_project_id")),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"], name=op.f("fk_imported_tables_recording_id")),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"], name=op.f("fk_imported_tables_batch_id")),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name=op.f("fk_imported_tables_author_id")),
        sa.ForeignKeyConstraint(["replaced_by_id"], ["batches.id"], name=op.f("fk_imported_tables_replaced_by_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imported_tables")),
        sa.UniqueConstraint(
            "batch_id", "file_index", "recording_id", name=op.f("uq_imported_tables_batch_id_file_index_recording_id")
        ),
    )
    op.create_index(op.f("ix_imported_tables_recording_id"), "imported_tables", ["recording_id"])
    _backfill_imported_tables(imported_tables)


def _backfill_imported_tables(imported_tables: sa.Table) -> None:
    """Record each earlier import as one table. Its name is known only where the import had a single file."""
    connection = op.get_bind()
    added = sa.text("SELECT project_id, recording_id, uuid FROM annotations WHERE batch_id = :id")
    reviewed = sa.text("SELECT project_id, recording_id FROM reviews WHERE batch_id = :id")
    # Which rows a complete import skipped as duplicates was not stored, only the batches that hold them.
    skipped = sa.text(
        "SELECT project_id, recording_id, uuid FROM annotations "
        "WHERE batch_id IN (SELECT earlier_id FROM reliances WHERE import_id = :id) "
        "AND recording_id IN (SELECT recording_id FROM reviews WHERE batch_id = :id)"
    )
    batches = sa.text("SELECT id, author_id, summary FROM batches WHERE kind = 'import' ORDER BY id")
    for batch_id, author_id, summary in connection.execute(batches).all():
        uuids: dict[tuple[int, int], list[str]] = defaultdict(list)
        for project_id, recording_id in connection.execute(reviewed, {"id": batch_id}):
            uuids[project_id, recording_id] = []
        for query in (added, skipped):
            for project_id, recording_id, uuid in connection.execute(query.columns(uuid=sa.Uuid), {"id": batch_id}):
                uuids[project_id, recording_id].append(uuid.hex)
        name = "" if re.search(r" and [\d,]+ more$", summary) else summary.partition(" from ")[2]
        shared = {"batch_id": batch_id, "file_index": 0, "name": name, "author_id": author_id}
        rows = [
            shared | {"project_id": project_id, "recording_id": recording_id, "annotation_uuids": listed}
            for (project_id, recording_id), listed in uuids.items()
        ]
        if rows:
            connection.execute(imported_tables.insert(), rows)
