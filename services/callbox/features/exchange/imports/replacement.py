"""Replace the earlier import of a corrected table, in the batch that imports the correction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.accounts.tables import User
from callbox.features.annotations.history.service import update_record
from callbox.features.annotations.tables import Annotation, Batch, Review
from callbox.features.exchange.imports.corrections import (
    Comparison,
    EarlierPart,
    TableRows,
    find_earlier_versions,
    is_same_name,
    load_parts,
    select_active_tables,
)
from callbox.features.exchange.imports.deduplication import (
    KnownAnnotations,
    StoredAnnotation,
    execute_for_recordings,
    get_details,
    has_new_details,
)
from callbox.features.exchange.imports.schemas import ImportOptions, ImportReport, TableCorrection
from callbox.features.exchange.imports.tables import ImportedTable
from callbox.features.exchange.recording_records import load_recording_records
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.formats.records import AnnotationRecord, ParseProblem
from callbox.storage.batching import iter_batches


@dataclass
class Replacement:
    tables: list[ImportedTable] = field(default_factory=list)
    removed: set[StoredAnnotation] = field(default_factory=set)
    updated: dict[StoredAnnotation, AnnotationRecord] = field(default_factory=dict)
    review_ids: set[int] = field(default_factory=set)

    @property
    def change_count(self) -> int:
        return len(self.removed) + len(self.updated) + len(self.review_ids)

    @property
    def undone_batch_ids(self) -> set[int]:
        """The undone imports that had replaced these tables before."""
        return {table.replaced_by_id for table in self.tables if table.replaced_by_id}


def plan_replacement(
    session: Session,
    actor: Actor,
    project: Project,
    tables: Sequence[TableRows],
    known: KnownAnnotations,
    options: ImportOptions,
    report: ImportReport,
) -> Replacement:
    """List in `report` the earlier imports that `tables` correct. The result is empty unless `options.replace`."""
    planner = _ReplacementPlanner(session, actor, project, tables, known)
    corrections = [comparison for comparison in planner.comparisons if planner.has_differences(comparison)]
    if options.replace is not False:
        for comparison in planner.comparisons:
            if comparison.is_same_table or options.replace:
                for row, annotation in comparison.superseded.items():
                    row.duplicate_of = annotation
    report.corrections = planner.plan_corrections(corrections)
    if options.replace and corrections:
        report.replaced = True
        # A blind review by one person would contradict the other's boxes, so all of a table keeps one author.
        for comparison in corrections:
            comparison.table.author_id = comparison.earlier.author_id
        return planner.replacement
    if options.replace is None:
        for comparison, correction in zip(corrections, report.corrections, strict=True):
            adds_rows = any(row.duplicate_of is None for row in comparison.table.rows)
            if comparison.is_same_table and correction.removed and adds_rows:
                report.unanswered_corrections += 1
                message = (
                    f"This looks like a corrected version of a table imported on "
                    f"{correction.earlier_created_at:%Y-%m-%d}. Choose whether to replace that import "
                    "(the option “replace”) or to keep both."
                )
                report.add_problems(comparison.table.report, [ParseProblem(message)])
    return Replacement()


class _ReplacementPlanner:
    def __init__(
        self, session: Session, actor: Actor, project: Project, tables: Sequence[TableRows], known: KnownAnnotations
    ) -> None:
        self._session, self._project, self._known = session, project, known
        self._recording_ids = {recording_id for table in tables for recording_id in table.recording_ids}
        self._parts = load_parts(session, known, self._recording_ids)
        # Like an undo, a replacement is for the table's author and for owners.
        self._replaceable = {
            recording_id: [part for part in parts if project.has_role("owner") or part.table.author_id == actor.id]
            for recording_id, parts in self._parts.items()
        }
        self.comparisons = [
            comparison for table in tables for comparison in find_earlier_versions(table, self._replaceable, actor.id)
        ]
        self._listed = {row.stored for table in tables for row in table.rows} if self.comparisons else set()
        self._listed.update(stored for comparison in self.comparisons for stored in comparison.superseded.values())
        self.replacement = Replacement()

    def has_differences(self, comparison: Comparison) -> bool:
        """Return whether the earlier table has rows or details that this import lacks or has otherwise."""
        comparison.parts += self._load_omitted_parts(comparison)
        return any(map(self._find_missing, comparison.parts)) or bool(self._find_updates(comparison))

    def plan_corrections(self, corrections: Sequence[Comparison]) -> list[TableCorrection]:
        """Fill `replacement`, and describe its effect on each of `corrections`."""
        replaced = {comparison: self._include_duplicates(comparison) for comparison in corrections}
        all_parts = {part for parts in replaced.values() for part in parts}
        self.replacement.tables = [part.table for part in all_parts]
        recording_ids = {part.table.recording_id for part in all_parts}
        # Another active table lists these annotations, and its reviews would turn their removal into an absence.
        others = (part for id_ in recording_ids for part in self._parts[id_] if part not in all_parts)
        protected = {annotation for part in others for annotation in part.annotations}
        review_ids = self._load_review_ids(recording_ids)

        described = []
        for comparison, parts in replaced.items():
            missing = (
                {stored for part in parts for stored in self._find_missing(part)} - protected - self.replacement.removed
            )
            removed = {annotation for annotation in missing if not annotation.edited_columns}
            updated = self._find_updates(comparison)
            reviews = {id_ for part in parts for id_ in review_ids[part.table.batch_id, part.table.recording_id]}
            described.append(
                TableCorrection(
                    file=comparison.table.report.name,
                    earlier_batch_id=comparison.earlier.batch_id,
                    earlier_file=comparison.earlier.name,
                    earlier_author=self._session.get_one(User, comparison.earlier.author_id).name,
                    earlier_created_at=self._session.get_one(Batch, comparison.earlier.batch_id).created_at,
                    removed=len(removed),
                    updated=len(updated.keys() - self.replacement.updated.keys()),
                    kept=len(missing - removed),
                    withdrawn_reviews=len(reviews - self.replacement.review_ids),
                )
            )
            self.replacement.removed |= removed
            self.replacement.updated |= updated
            self.replacement.review_ids |= reviews
        return described

    def _find_missing(self, part: EarlierPart) -> set[StoredAnnotation]:
        """Return the imported annotations of `part` that no table of this import has."""
        return {
            stored
            for stored in part.annotations - self._listed
            if stored.row.origin == "import" and not stored.row.deleted
        }

    def _find_updates(self, comparison: Comparison) -> dict[StoredAnnotation, AnnotationRecord]:
        earlier = {annotation for part in comparison.parts for annotation in part.annotations}
        return {
            stored: row.record
            for row in comparison.table.rows
            if (stored := row.stored) in earlier and stored.row.origin == "import" and not stored.edited_columns
            if get_details(row.record) != get_details(stored.row)
            # A copy under another name may be in a format that has no columns for the details.
            if comparison.has_same_name or has_new_details(row.record, stored.row)
        }

    def _include_duplicates(self, comparison: Comparison) -> list[EarlierPart]:
        """Return the parts of `comparison`, with the same author's other imports of nothing but their rows."""
        duplicates = [
            other
            for part in comparison.parts
            for other in self._replaceable.get(part.table.recording_id, ())
            if other.table.author_id == part.table.author_id and other.annotations <= part.annotations
            if is_same_name(other.table.name, part.table.name) or self._find_missing(other)
        ]
        return [*comparison.parts, *duplicates]

    def _load_omitted_parts(self, comparison: Comparison) -> list[EarlierPart]:
        """Return the earlier table's parts on recordings that this import no longer names.

        If those hold most of its rows, the new table is an extract, and they are not replaced.
        """
        if not (comparison.has_same_name and comparison.is_same_table):
            return []
        omitted = self._tables_elsewhere.get(comparison.parts[0].table_key, [])
        if not omitted or sum(len(table.annotation_uuids) for table in omitted) > comparison.earlier_count:
            return []
        for ids in iter_batches([table.recording_id for table in omitted if table.recording_id not in self._parts]):
            self._known.load_recordings(
                {
                    recording.id: recording
                    for recording in load_recording_records(self._session, self._project.id, Recording.id.in_(ids))
                }
            )
            self._parts |= load_parts(self._session, self._known, ids)
        return [part for table in omitted for part in self._parts[table.recording_id] if part.table is table]

    @cached_property
    def _tables_elsewhere(self) -> dict[tuple[int, int], list[ImportedTable]]:
        """The parts of the compared imports on recordings that this import does not name, by `table_key`."""
        query = select_active_tables().where(ImportedTable.project_id == self._project.id)
        batch_ids = {comparison.earlier.batch_id for comparison in self.comparisons}
        tables: dict[tuple[int, int], list[ImportedTable]] = defaultdict(list)
        for ids in iter_batches(sorted(batch_ids)):
            for table in self._session.scalars(query.where(ImportedTable.batch_id.in_(ids))):
                if table.recording_id not in self._recording_ids:
                    tables[table.batch_id, table.file_index].append(table)
        return tables

    def _load_review_ids(self, recording_ids: set[int]) -> dict[tuple[int, int], list[int]]:
        query = select(Review.batch_id, Review.recording_id, Review.id).where(
            Review.origin == "import", ~Review.deleted
        )
        review_ids: dict[tuple[int, int], list[int]] = defaultdict(list)
        for batch_id, recording_id, review_id in execute_for_recordings(
            self._session, query, Review.recording_id, recording_ids
        ):
            review_ids[batch_id, recording_id].append(review_id)
        return review_ids


def apply_replacement(session: Session, batch: Batch, replacement: Replacement) -> None:
    """Record the changes of `replacement` in `batch`, so that undoing it restores the earlier imports."""
    for table in replacement.tables:
        table.replaced_by_id = batch.id
    values: dict[int, dict[str, object]] = {stored.row.id: {"deleted": True} for stored in replacement.removed}
    for stored, r in replacement.updated.items():
        values[stored.row.id] = {"sure": r.sure, "note": r.note, "call_type": r.call_type, "extra": r.extra or None}
    for ids in iter_batches(sorted(values)):
        for annotation in session.scalars(select(Annotation).where(Annotation.id.in_(ids))).all():
            update_record(session, batch, annotation, **values[annotation.id])
    for ids in iter_batches(sorted(replacement.review_ids)):
        for review in session.scalars(select(Review).where(Review.id.in_(ids))).all():
            update_record(session, batch, review, deleted=True)
