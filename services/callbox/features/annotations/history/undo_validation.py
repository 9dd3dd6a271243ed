"""Reject an undo or a redo that would leave a false absence or duplicate rows."""

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.errors import ConflictError
from callbox.features.accounts.tables import User
from callbox.features.annotations.tables import Annotation, Batch, Change, ImportConflict, ImportDependency


def validate_undo(session: Session, batch: Batch, first: Batch) -> None:
    """Raise `ConflictError` if `batch`, the last of the undo chain that starts at `first`, cannot be undone."""
    if first.kind == "separate":
        raise ConflictError(
            "Separating a label cannot be undone from the history. Merge the labels again instead.", code="not-undoable"
        )
    if first.kind != "revert":
        (_validate_restore if first.undone else check_no_dependent_imports)(session, Batch.id == first.id)
    elif not first.undone:
        _validate_restore(session, Batch.reverted_by_id == first.id)
    else:
        # A repeated revert also deletes the annotations of batches that were since undone and redone individually.
        restored = select(Annotation.batch_id).join(Change, Change.fact_id == Annotation.id)
        restored = restored.where(Change.batch_id == batch.id, Change.fact_table == Annotation.__tablename__)
        restored = restored.where(Change.before["deleted"].as_boolean())
        check_no_dependent_imports(session, (Batch.reverted_by_id == first.id) | Batch.id.in_(restored))


def check_no_dependent_imports(session: Session, condition: ColumnElement[bool]) -> None:
    ids = select(Batch.id).where(condition).correlate(None)
    dependent_ids = select(ImportDependency.import_id).where(
        ImportDependency.earlier_id.in_(ids), ImportDependency.import_id.not_in(ids)
    )
    active_query = select(Batch).where(Batch.id.in_(dependent_ids), ~Batch.undone)
    if later := session.scalar(active_query.order_by(Batch.id.desc()).limit(1)):
        raise ConflictError(
            "A later import skipped rows that this had added, and without them it would say that nothing is there. "
            f"First undo {_describe_batch(session, later)}.",
            code="dependent-import",
            batch_id=later.id,
        )


def _validate_restore(session: Session, condition: ColumnElement[bool]) -> None:
    ids = select(Batch.id).where(condition).correlate(None)
    same_rows = select(ImportConflict.import_id).where(ImportConflict.earlier_id.in_(ids))
    is_conflicting = Batch.id.in_(
        same_rows.union(select(ImportConflict.earlier_id).where(ImportConflict.import_id.in_(ids)))
    )
    if conflicting := session.scalar(
        select(Batch).where(is_conflicting, ~Batch.undone).order_by(Batch.id.desc()).limit(1)
    ):
        raise ConflictError(
            "This would bring back rows that another import has added too, so they would be there twice. "
            f"First undo {_describe_batch(session, conflicting)}, "
            "or import the tables again to add only what is missing.",
            code="duplicate-import",
            batch_id=conflicting.id,
        )
    needed = select(ImportDependency.earlier_id).where(
        ImportDependency.import_id.in_(ids), ImportDependency.earlier_id.not_in(ids)
    )
    if earlier := session.scalar(select(Batch).where(Batch.id.in_(needed), Batch.undone).order_by(Batch.id).limit(1)):
        raise ConflictError(
            "This would bring back an import without the rows that it skipped, so it would say that nothing is there. "
            f"First bring back {_describe_batch(session, earlier)}, or import the tables again.",
            code="import-dependency-undone",
            batch_id=earlier.id,
        )


def _describe_batch(session: Session, batch: Batch) -> str:
    description = f"import of {batch.summary}" if batch.kind == "import" else "work"
    return f"{session.get_one(User, batch.author_id).name}’s {description} ({batch.created_at:%Y-%m-%d %H:%M} UTC)"
