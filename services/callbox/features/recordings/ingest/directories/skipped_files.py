"""The entries of registered directories that scans did not read."""

from collections.abc import Sequence, Set

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.audio.io.discovery import SkipReason
from callbox.features.projects.access import get_row
from callbox.features.recordings.tables import Folder, SkippedFile
from callbox.jobs.leases import JobContext
from callbox.storage.batching import iter_batches

_BATCH_SIZE = 5000


def store_skipped_files(context: JobContext, folder_id: int, entries: Set[tuple[str, SkipReason]]) -> None:
    """Replace the directory's rows with the (name, reason) pairs in `entries`. Only differences are written."""
    query = select(SkippedFile.id, SkippedFile.name, SkippedFile.reason).where(SkippedFile.folder_id == folder_id)
    with context.backend.read() as session:
        stored_ids = {(row.name, row.reason): row.id for row in session.execute(query)}
    for ids in iter_batches([stored_ids[entry] for entry in stored_ids.keys() - entries], _BATCH_SIZE):
        with context.write() as session:
            session.execute(delete(SkippedFile).where(SkippedFile.id.in_(ids)))
    for batch in iter_batches(sorted(entries - stored_ids.keys()), _BATCH_SIZE):
        rows = [{"folder_id": folder_id, "name": name, "reason": reason} for name, reason in batch]
        with context.write() as session:
            session.execute(insert(SkippedFile), rows)


def list_skipped_files(session: Session, *, actor: Actor, folder_id: int, paging: Paging) -> Sequence[SkippedFile]:
    get_row(session, Folder, folder_id, actor=actor, role="viewer")
    query = select(SkippedFile).where(SkippedFile.folder_id == folder_id, SkippedFile.id > paging.after_id)
    return session.scalars(query.order_by(SkippedFile.id).limit(paging.limit + 1)).all()
