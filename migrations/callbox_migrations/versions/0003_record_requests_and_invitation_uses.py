"""Record applied requests, invitation uses and role revocations"""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "applied_requests",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_applied_requests")),
    )
    op.create_table(
        "invitation_uses",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("invitation_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_invitation_uses_user_id")),
        sa.ForeignKeyConstraint(["invitation_id"], ["invitations.id"], name=op.f("fk_invitation_uses_invitation_id")),
        sa.PrimaryKeyConstraint("user_id", "invitation_id", name=op.f("pk_invitation_uses")),
    )
    op.create_table(
        "role_revocations",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_role_revocations_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_role_revocations_user_id")),
        sa.PrimaryKeyConstraint("project_id", "user_id", name=op.f("pk_role_revocations")),
    )
    # Removals were not recorded: whoever has worked in a project and is no member of it counts as removed now.
    op.execute(
        sa.text(
            "INSERT INTO role_revocations (project_id, user_id, revoked_at) "
            "SELECT project_id, author_id, :now FROM batches WHERE author_id IS NOT NULL AND NOT EXISTS "
            "(SELECT 1 FROM members WHERE members.project_id = batches.project_id AND user_id = batches.author_id) "
            "GROUP BY project_id, author_id"
        ).bindparams(sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime()))
    )
    # The assignments of a recording in the bin belong to the project that it was deleted from.
    for table in ("assignments", "queue_shares"):
        op.execute(
            f"DELETE FROM {table} WHERE NOT EXISTS (SELECT 1 FROM projects "
            "JOIN members ON members.project_id = COALESCE(projects.bin_of_id, projects.id) "
            f"WHERE projects.id = {table}.project_id AND members.user_id = {table}.user_id AND role <> 'viewer')"
        )
