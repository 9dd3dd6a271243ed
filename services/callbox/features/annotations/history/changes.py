"""Where facts have changed, for what is worked out once per recording and then kept.

A project's batches commit in the order of their ids. Note the last one before reading facts: a batch that lands in
between is then seen twice, and never missed.
"""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from callbox.features.annotations.tables import LABELLING_TABLES, Batch, Change


def get_last_batch_id(session: Session, project_id: int) -> int:
    return session.scalar(select(func.max(Batch.id)).where(Batch.project_id == project_id)) or 0


def find_changed_recordings(session: Session, project_id: int, *, since_batch_id: int) -> set[int]:
    """Find the recordings whose facts later batches added or changed, even while they were in the bin."""
    later_batch_ids = select(Batch.id).where(Batch.project_id == project_id, Batch.id > since_batch_id)
    changed: set[int] = set()
    for name, table in LABELLING_TABLES.items():
        edits = select(Change.fact_id).where(
            Change.batch_id > since_batch_id, Change.batch_id.in_(later_batch_ids), Change.fact_table == name
        )
        for condition in ((table.batch_id > since_batch_id) & table.batch_id.in_(later_batch_ids), table.id.in_(edits)):
            changed.update(session.scalars(select(table.recording_id).where(condition).distinct()))
    return changed
