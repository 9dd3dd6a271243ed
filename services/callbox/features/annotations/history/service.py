"""Start batches of labelling records, track changes to records, and undo or revert batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, func, insert, select, true, update
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ForbiddenError
from callbox.features.annotations.history.undo_validation import check_no_dependent_imports, validate_undo
from callbox.features.annotations.label_usage.service import sync_labels_after_undo
from callbox.features.annotations.tables import LABELLING_TABLES, REVERSAL_KINDS, Batch, Change, LabellingRecord
from callbox.features.projects.access import get_row
from callbox.features.projects.change_events import increment_revision, lock_project
from callbox.features.projects.tables import Project


@dataclass(frozen=True)
class UndoResult:
    # Undoing this batch is a redo.
    batch: Batch
    changed: int
    # The number of records that were skipped because they have changed since.
    kept: int


@dataclass(frozen=True)
class _RecordEdit:
    record_id: int
    version: int
    before: dict[str, Any]
    after: dict[str, Any]


def start_batch(
    session: Session, *, actor: Actor, project: Project, kind: str, summary: str = "", count: int = 1
) -> Batch:
    """Start a batch that adds or changes `count` records. This locks the project and counts towards training."""
    increment_revision(session, project, "facts", count=count)
    batch = Batch(project_id=project.id, author_id=actor.id, kind=kind, summary=summary, size=count)
    session.add(batch)
    session.flush()
    return batch


def get_batch_columns(batch: Batch) -> dict[str, Any]:
    """Return the column values that a new record inherits from `batch`."""
    return {
        "project_id": batch.project_id,
        "batch_id": batch.id,
        "author_id": batch.author_id,
        "created_at": batch.created_at,
    }


def update_record(session: Session, batch: Batch, record: LabellingRecord, **values: Any) -> None:
    """Set `values` on `record`, and log the previous values as a `Change`."""
    after = {name: value for name, value in values.items() if getattr(record, name) != value}
    if not after:
        return
    before = {name: getattr(record, name) for name in after}
    session.add(
        Change(batch_id=batch.id, fact_table=record.__tablename__, fact_id=record.id, before=before, after=after)
    )
    for name, value in after.items():
        setattr(record, name, value)
    record.version += 1


def undo_batch(session: Session, *, actor: Actor, batch_id: int) -> UndoResult:
    """Reverse `batch_id` with a new batch, whose undo is a redo. Repeating the call changes nothing."""
    batch, project = get_row(session, Batch, batch_id, actor=actor, role="annotator")
    if batch.author_id != actor.id and not project.has_role("owner"):
        raise ForbiddenError("Only the person who did this, or an owner, can undo it.", code="not-author")
    lock_project(session, project)
    if earlier := session.scalar(select(Batch).where(Batch.undoes_id == batch.id)):
        return UndoResult(earlier, changed=0, kept=0)
    chain = list(_iter_undo_chain(session, batch))
    if (first := chain[-1]).reverted_by_id and first.undone:
        return UndoResult(session.get_one(Batch, first.reverted_by_id), changed=0, kept=0)

    validate_undo(session, batch, first)
    reverted_author_id = session.scalar(select(Batch.author_id).where(Batch.reverted_by_id == first.id).limit(1))
    author_id = reverted_author_id or first.author_id
    result = _reverse_batches(session, actor, project, Batch.id == batch.id, author_id=author_id, kind="undo")
    result.batch.undoes_id = batch.id
    first.reverted_by_id = None
    for chain_batch in chain:
        chain_batch.undone = not chain_batch.undone
    session.execute(update(Batch).where(Batch.reverted_by_id == first.id).values(undone=not first.undone))
    sync_labels_after_undo(session, project)
    return result


def find_latest_redo_id(session: Session, *, actor: Actor, batch_id: int) -> int:
    """Return the id of the last batch that redid `batch_id`, or `batch_id` if it was never redone."""
    get_row(session, Batch, batch_id, actor=actor, role="annotator")
    undo_id = select(Batch.id).correlate(None)
    while redo_id := session.scalar(undo_id.where(Batch.undoes_id.in_(undo_id.where(Batch.undoes_id == batch_id)))):
        batch_id = redo_id
    return batch_id


def build_revertible_condition(
    project_id: int, *, author_id: int, since: datetime | None, until: datetime | None
) -> ColumnElement[bool]:
    """Match the active batches of `author_id` from `since` to `until`, except for reversals."""
    is_by_author = (Batch.project_id == project_id) & (Batch.author_id == author_id)
    period = (Batch.created_at >= since if since else true()) & (Batch.created_at < until if until else true())
    return is_by_author & period & ~Batch.undone & Batch.kind.not_in(REVERSAL_KINDS)


def revert_batches(
    session: Session, *, actor: Actor, project: Project, author_id: int, condition: ColumnElement[bool]
) -> UndoResult:
    """Reverse the batches that match `condition` with one new batch. The caller must check permission."""
    check_no_dependent_imports(session, condition)
    result = _reverse_batches(session, actor, project, condition, author_id=author_id, kind="revert")
    session.execute(update(Batch).where(condition).values(undone=True, reverted_by_id=result.batch.id))
    sync_labels_after_undo(session, project)
    return result


def _reverse_batches(
    session: Session, actor: Actor, project: Project, condition: ColumnElement[bool], *, author_id: int, kind: str
) -> UndoResult:
    batch_ids = select(Batch.id).where(condition).correlate(None)
    plans = {}
    for table in LABELLING_TABLES.values():
        protected = set(session.scalars(_select_edited_by_others(table, project, batch_ids, author_id)))
        plans[table] = _plan_reversal(session, table, batch_ids, protected)
    changed_count = sum(len(edits) for edits, _ in plans.values())
    batch = start_batch(session, actor=actor, project=project, kind=kind, count=max(changed_count, 1))
    for table, (edits, _) in plans.items():
        _apply_edits(session, batch, table, edits)
    return UndoResult(batch, changed_count, kept=sum(skipped_count for _, skipped_count in plans.values()))


def _plan_reversal(
    session: Session, table: type[LabellingRecord], batch_ids: Select[int], protected: set[int]
) -> tuple[list[_RecordEdit], int]:
    """Return the edits that reverse `batch_ids` in `table`, and how many records are skipped for later edits."""
    is_batch_change = (
        Change.batch_id.in_(batch_ids) & (Change.fact_table == table.__tablename__) & (Change.fact_id == table.id)
    )
    edits: dict[int, _RecordEdit] = {}
    skipped_ids: set[int] = set()
    changes = select(Change.before, Change.after, table.__table__).where(is_batch_change).order_by(Change.id.desc())
    for row in session.execute(changes).mappings():
        later = edits.get(row["id"], _RecordEdit(row["id"], row["version"], {}, {}))
        if all(later.after.get(name, row[name]) == value for name, value in row["after"].items()):
            before = {name: row[name] for name in row["after"]} | later.before
            edits[row["id"]] = _RecordEdit(row["id"], row["version"], before, later.after | row["before"])
        else:
            skipped_ids.add(row["id"])

    created_query = select(table.id, table.version, table.deleted).where(table.batch_id.in_(batch_ids))
    for record_id, version, deleted in session.execute(created_query):
        edits.pop(record_id, None)
        if not deleted:
            edits[record_id] = _RecordEdit(record_id, version, {"deleted": False}, {"deleted": True})
    # Another user's edit protects a record from deletion, whichever columns it changed.
    spared_ids = protected & {record_id for record_id, edit in edits.items() if edit.after.get("deleted")}
    planned = [edit for edit in edits.values() if edit.record_id not in spared_ids and edit.before != edit.after]
    return planned, len(skipped_ids | spared_ids)


def _select_edited_by_others(
    table: type[LabellingRecord], project: Project, batch_ids: Select[int], author_id: int
) -> Select[int]:
    first_id = batch_ids.with_only_columns(func.min(Batch.id)).scalar_subquery()
    return (
        select(Change.fact_id)
        .join(Batch)
        .where(Batch.project_id == project.id, Batch.id > first_id, Change.fact_table == table.__tablename__)
        .where(Batch.author_id != author_id, Batch.kind.not_in(REVERSAL_KINDS), ~Batch.undone)
    )


def _apply_edits(session: Session, batch: Batch, table: type[LabellingRecord], edits: Sequence[_RecordEdit]) -> None:
    if not edits:
        return
    change_columns = {"batch_id": batch.id, "fact_table": table.__tablename__}
    session.execute(
        insert(Change),
        [change_columns | {"fact_id": edit.record_id, "before": edit.before, "after": edit.after} for edit in edits],
    )
    session.execute(update(table), [edit.after | {"id": edit.record_id, "version": edit.version + 1} for edit in edits])


def _iter_undo_chain(session: Session, batch: Batch) -> Iterable[Batch]:
    yield batch
    while batch.undoes_id is not None:
        batch = session.get_one(Batch, batch.undoes_id)
        yield batch
