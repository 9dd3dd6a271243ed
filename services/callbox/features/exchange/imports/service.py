"""Import annotation tables atomically, as one batch that can be undone."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from itertools import islice
from typing import Any
from uuid import uuid4

from pydantic_core import to_json
from sqlalchemy import JSON, cast, func, insert, literal, select, text
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.errors import InvalidError
from callbox.features.accounts.tables import User
from callbox.features.annotations.history.service import get_batch_columns, start_batch
from callbox.features.annotations.label_sets import ensure_label_set
from callbox.features.annotations.tables import IS_BULK, Annotation, Batch, ImportConflict, ImportDependency, Review
from callbox.features.detections.imported.service import record_analysed
from callbox.features.detections.tables import Detection
from callbox.features.exchange.imports.plan import ImportPlan, plan_import
from callbox.features.exchange.imports.replacement import apply_replacement
from callbox.features.exchange.imports.schemas import ImportOptions, ImportReport, PastImport
from callbox.features.exchange.imports.tables import ImportedTable
from callbox.features.exchange.imports.uploads import Upload, is_large_upload, read_files
from callbox.features.labels.service import ensure_labels, lock_labels
from callbox.features.projects.access import get_project
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.formats.coordinates import redact_coordinates
from callbox.storage.backend import Backend
from callbox.storage.schema import Base

_ROWS_PER_INSERT = 5000
# An import is held in memory and is bound by the GIL, so running large ones serially costs no throughput.
_LARGE_IMPORT_LOCK = threading.Lock()


def import_tables(
    backend: Backend, *, actor: Actor, project_id: int, uploads: Sequence[Upload], options: ImportOptions
) -> ImportReport:
    """Import `uploads`, or only report if `options.dry_run`. An error in any file raises `InvalidError`."""
    with backend.read() as session:
        get_project(session, actor=actor, project_id=project_id, role="annotator")
    with _LARGE_IMPORT_LOCK if is_large_upload(uploads) else nullcontext():
        return _run_import(backend, actor, project_id, uploads, options)


def _run_import(
    backend: Backend, actor: Actor, project_id: int, uploads: Sequence[Upload], options: ImportOptions
) -> ImportReport:
    report = ImportReport(dry_run=options.dry_run)
    files = read_files(uploads, options, report)
    with backend.read() if options.dry_run else backend.write() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="annotator")
        if not options.dry_run:
            lock_project(session, project)
        plan = plan_import(session, actor, project, files, options, report)
        if options.dry_run:
            return report
        if report.errors:
            more = f" Further errors: {report.errors - 1:,}." if report.errors > 1 else ""
            details = report.model_dump(mode="json", include={"problems", "files", "corrections"})
            raise InvalidError(f"Nothing was imported. {report.problems[0]}{more}", code="import-has-errors", **details)
        if report.adds_anything:
            report.batch_id = _store_import(session, actor, project, plan, report).id
        plan.label_matcher.save_matches(lock_labels(session, project))
    return report


def list_imports(session: Session, *, actor: Actor, project_id: int, paging: Paging) -> list[PastImport]:
    """List the imports, the newest first."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    batches = select(Batch.id, Batch.summary, User.name.label("author"), Batch.created_at, Batch.undone).join(User)
    batches = batches.where(Batch.project_id == project_id, IS_BULK, Batch.kind == "import")
    if paging.after_id:
        batches = batches.where(Batch.id < paging.after_id)
    rows = session.execute(batches.order_by(Batch.id.desc()).limit(paging.limit + 1))
    return [PastImport.model_validate(row) for row in rows]


def _store_import(session: Session, actor: Actor, project: Project, plan: ImportPlan, report: ImportReport) -> Batch:
    record_count = report.annotations + report.reviews + plan.replacement.change_count
    batch = start_batch(
        session, actor=actor, project=project, kind="import", summary=_format_summary(report), count=record_count
    )
    labels = ensure_labels(session, project, report.new_labels, batch_id=batch.id)
    label_id = cache(lambda name: labels.get_unmerged_id(name) if name else None)
    shared = get_batch_columns(batch) | {"origin": "import", "deleted": False, "version": 1}
    annotations = (
        {
            **shared,
            "author_id": table.author_id,
            "recording_id": row.recording.id,
            "uuid": row.uuid,
            "channel": a.channel,
            "label_id": label_id(a.label),
            "start_s": a.start_s,
            "end_s": a.end_s,
            "low_hz": a.low_hz,
            "high_hz": a.high_hz,
            "extent": a.extent,
            "sure": a.sure,
            "disputed": False,
            "note": a.note,
            "call_type": a.call_type,
            "extra": a.extra or None,
        }
        for table in plan.tables
        for row in table.rows
        if row.duplicate_of is None and (a := row.record)
    )
    _insert_rows(session, Annotation, annotations)
    _insert_rows(session, ImportedTable, _list_imported_tables(batch, plan))
    apply_replacement(session, batch, plan.replacement)
    detections = (
        {
            "project_id": project.id,
            "batch_id": batch.id,
            "recording_id": recording.id,
            "channel": d.channel,
            "start_s": d.start_s,
            "end_s": d.end_s,
            "species": d.label,
            "common_name": d.common_name,
            "score": d.score,
        }
        for recording, d in plan.detections
    )
    _insert_rows(session, Detection, detections)
    record_analysed(session, batch, plan.analysed)
    _insert_rows(
        session, ImportDependency, ({"import_id": batch.id, "earlier_id": id_} for id_ in plan.dependency_batch_ids)
    )
    _insert_rows(
        session, ImportConflict, ({"import_id": batch.id, "earlier_id": id_} for id_ in plan.conflicting_batch_ids)
    )
    if plan.reviews:
        checked = ensure_label_set(session, project.id, labels.list_covered_ids(plan.reviewed_labels))
        # Whoever made the tables did not see this project's annotations, so the reviews endorse none.
        review = shared | {"label_set_id": checked, "blind": True}
        reviews = (
            review | span._asdict() | {"uuid": uuid4(), "author_id": plan.tables[file_index].author_id}
            for span, file_index in plan.reviews.items()
        )
        _insert_rows(session, Review, reviews)
    return batch


def _list_imported_tables(batch: Batch, plan: ImportPlan) -> Iterator[dict[str, Any]]:
    for file_index, table in enumerate(plan.tables):
        shared = {"project_id": batch.project_id, "batch_id": batch.id, "author_id": table.author_id}
        for recording_id, rows in table.group_by_recording().items():
            uuids = [row.uuid.hex for row in rows]
            yield {
                **shared,
                "file_index": file_index,
                "name": table.name,
                "recording_id": recording_id,
                "annotation_uuids": uuids,
            }


def _insert_rows(session: Session, table: type[Base], rows: Iterable[dict[str, Any]]) -> None:
    remaining, connection = iter(rows), session.connection()
    while chunk := list(islice(remaining, _ROWS_PER_INSERT)):
        if connection.dialect.name == "postgresql":
            # Postgres would start a statement for each row. Sent as one JSON text, they take a single one.
            shape = text(f"NULL::{table.__tablename__}")
            recordset = func.json_populate_recordset(shape, cast(literal(to_json(chunk).decode()), JSON)).table_valued(
                *chunk[0]
            )
            connection.execute(insert(table).from_select(list(chunk[0]), select(recordset)))
        else:
            connection.execute(insert(table), chunk)


def _format_summary(report: ImportReport) -> str:
    counts = {"annotation": report.annotations, "detection": report.detections, "review": report.reviews}
    added = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)
    others = f" and {len(report.files) - 1:,} more" if len(report.files) > 1 else ""
    source = f"{redact_coordinates(report.files[0].name)}{others}"
    if not report.replaced:
        return f"{added or '0 detections'} from {source}"
    removed = sum(correction.removed for correction in report.corrections)
    updated = sum(correction.updated for correction in report.corrections)
    return f"{added or '0 annotations'} from {source}, as a replacement ({removed:,} removed, {updated:,} updated)"
