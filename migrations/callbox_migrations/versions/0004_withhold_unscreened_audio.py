"""Withhold audio that only BirdNET has screened for speech"""

import re

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Coordinates in degrees and minutes, which earlier revisions left in recordings' names.
_ANGLE = r"\d{1,3}(?:[°º] ?\d{1,2}(?:\.\d+)?(?:['′’ _]{1,2}\d{1,2}(?:\.\d+)?)?|[ _]\d{1,2}\.\d{2,})['\"′″’”]{0,2}"
_COORDINATES = re.compile(
    rf"(?<!\d){_ANGLE} ?[NS][ ,_]{{0,2}}{_ANGLE} ?[EW]|(?<![a-z])[NS] ?{_ANGLE}[ ,_]{{0,2}}[EW] ?{_ANGLE}",
    re.ASCII | re.IGNORECASE,
)


def upgrade() -> None:
    op.alter_column("screenings", "unreadable_at", new_column_name="failed_at")
    op.add_column(
        "screenings", sa.Column("has_birdnet_scores", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("speech", sa.Column("channel", sa.Integer(), nullable=True))
    # Until this revision, only BirdNET's screening created rows.
    op.execute("UPDATE screenings SET has_birdnet_scores = TRUE")
    op.execute("UPDATE screenings SET state = 'waiting' WHERE state = 'birdnet'")
    _hide_coordinates()


def _hide_coordinates() -> None:
    connection = op.get_bind()
    rename = sa.text("UPDATE recordings SET exact_name = COALESCE(exact_name, name), name = :name WHERE id = :id")
    for recording_id, name in connection.execute(sa.text("SELECT id, name FROM recordings")).all():
        if _COORDINATES.search(name):
            connection.execute(rename, {"id": recording_id, "name": _COORDINATES.sub("[position]", name)})
