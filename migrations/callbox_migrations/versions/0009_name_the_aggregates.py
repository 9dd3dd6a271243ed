"""Store each aggregate's own name in place of its Python class"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_NAMES = {
    "callbox.features.teams.agreement:Compared": "agreement",
    "callbox.features.teams.cases:Contested": "cases",
    "callbox.features.queue.evidence:WindowsSaid": "training_windows",
    "callbox.features.annotations.work_done:WorkDone": "progress",
    "callbox.features.maps.dots:MarkedDots": "annotated_map_points",
    "callbox.features.detections.heard:Confirmed": "confirmed_events",
    "callbox.features.detections.heard:Listened": "review_effort",
    "callbox.features.detections.heard:Unrefuted": "unrejected_detections",
}
_JOBS = sa.table("jobs", sa.column("id"), sa.column("name"), sa.column("args", sa.JSON))


def upgrade() -> None:
    # They follow the resolution rules of schema 0001, and are computed again when they are next read.
    op.execute("DELETE FROM summaries")
    connection = op.get_bind()
    for job in connection.execute(sa.select(_JOBS).where(_JOBS.c.name == "annotations.summarise")).all():
        args = job.args | {"name": _NAMES[job.args["name"]]}
        connection.execute(_JOBS.update().where(_JOBS.c.id == job.id).values(args=args))
