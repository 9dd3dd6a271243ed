"""Add directory grants, skipped files and assigned start times"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "directory_grants",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("granted_by_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_directory_grants_project_id")),
        sa.ForeignKeyConstraint(["granted_by_id"], ["users.id"], name=op.f("fk_directory_grants_granted_by_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_directory_grants")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_directory_grants_project_id"), "directory_grants", ["project_id"])
    op.execute(
        "INSERT INTO directory_grants (project_id, path, source) "
        "SELECT project_id, path, CASE WHEN granted THEN 'command_line' ELSE 'upgrade' END FROM folders ORDER BY id"
    )
    # Not in batch mode: recreating the table on SQLite would set every `recordings.folder_id` to NULL.
    op.drop_column("folders", "granted")

    op.create_table(
        "skipped_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("folder_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["folder_id"], ["folders.id"], name=op.f("fk_skipped_files_folder_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_skipped_files")),
    )
    op.create_index(op.f("ix_skipped_files_folder_id"), "skipped_files", ["folder_id"])

    op.add_column("clock_corrections", sa.Column("assigned_start", sa.DateTime(), nullable=True))
