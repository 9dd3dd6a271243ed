"""Keep the former names of a renamed label"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("labels", sa.Column("former_names", sa.JSON(none_as_null=True), nullable=True))
