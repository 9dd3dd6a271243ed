"""Compute what an import would add. The preview and the import itself both use this plan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import NotFoundError
from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.tables import Review
from callbox.features.detections.imported.service import load_analysed_ids
from callbox.features.exchange.imports.corrections import TableRows
from callbox.features.exchange.imports.deduplication import (
    AlignedRecord,
    KnownAnnotations,
    KnownDetections,
    execute_for_recordings,
    list_skip_warnings,
)
from callbox.features.exchange.imports.label_matching import LabelMatcher
from callbox.features.exchange.imports.replacement import Replacement, plan_replacement
from callbox.features.exchange.imports.schemas import ImportOptions, ImportReport, MatchedRecording
from callbox.features.exchange.imports.uploads import ParsedUpload
from callbox.features.exchange.recording_records import build_name_index, load_recording_records
from callbox.features.labels.service import MAX_LABELS, Labels
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.formats.labels import make_label_key
from callbox.formats.recordings.alignment import Alignment, align_records
from callbox.formats.recordings.matching import make_name_filter
from callbox.formats.records import ClipSpan, ParsedFile, ParseProblem


class ReviewScope(NamedTuple):
    recording_id: int
    # None on a recording with only one.
    channel: int | None
    start_s: float
    end_s: float


@dataclass
class ImportPlan:
    label_matcher: LabelMatcher
    tables: list[TableRows] = field(default_factory=list)
    replacement: Replacement = field(default_factory=Replacement)
    detections: list[AlignedRecord] = field(default_factory=list)
    # The ids of the recordings that a model analysed, with or without detections.
    analysed: set[int] = field(default_factory=set)
    # Each span with the index of a table that covers it.
    reviews: dict[ReviewScope, int] = field(default_factory=dict)
    # None means every label of the project.
    reviewed_labels: list[str] | None = None
    # The batches that must not be undone before it.
    dependency_batch_ids: set[int] = field(default_factory=set)
    # The undone imports that must not be redone beside it.
    conflicting_batch_ids: set[int] = field(default_factory=set)


def plan_import(
    session: Session,
    actor: Actor,
    project: Project,
    files: Sequence[ParsedUpload],
    options: ImportOptions,
    report: ImportReport,
) -> ImportPlan:
    """Align every file's rows with recordings, identify duplicates, and fill in `report`."""
    labels = Labels(session, project.id)
    plan = ImportPlan(LabelMatcher(session, project.id, labels, options))
    plan.label_matcher.rename_records(files, report)
    alignments = _align_files(session, project, files, options)
    recordings = {recording.id: recording for alignment in alignments for recording in alignment.recordings.values()}
    kinds = {file.parsed.has_detections for file in files}
    annotations = KnownAnnotations(session, labels)
    annotations.load_recordings(recordings if False in kinds else {})
    detections = KnownDetections(session, project.id, recordings if True in kinds else {})
    names: dict[str, None] = {}
    spans: dict[ReviewScope, int] = {}
    for file, alignment in zip(files, alignments, strict=True):
        matched = dict.fromkeys(alignment.recordings.values())
        if file.parsed.has_detections:
            plan.detections += detections.select_new(alignment.records)
            plan.analysed.update(recording.id for recording in matched)
        else:
            if options.complete != "no":
                spans |= dict.fromkeys(_list_review_scopes(project, file.parsed, alignment), len(plan.tables))
            rows = annotations.match_rows(alignment.records)
            plan.tables.append(
                TableRows(file.report, [recording.id for recording in matched], rows, author_id=actor.id)
            )
            names |= dict.fromkeys(record.label for _, record in alignment.records if record.label)
        file.report.recordings = [MatchedRecording(id=recording.id, name=recording.name) for recording in matched]
        report.add_problems(file.report, file.parsed.problems + alignment.problems)
        report.left_out += alignment.left_out
        report.duplicates += len(alignment.records)
    plan.replacement = plan_replacement(session, actor, project, plan.tables, annotations, options, report)
    for table in plan.tables:
        report.add_problems(table.report, list_skip_warnings(table.rows, plan.replacement.updated))

    unknown = {make_label_key(name): name for name in reversed(names) if labels.find(name) is None}
    report.new_labels = sorted(unknown.values(), key=make_label_key)
    if len(labels.all) + len(unknown) > MAX_LABELS:
        report.new_labels = report.new_labels[:100]
        message = (
            f"The tables have {len(unknown):,} new labels, and a project takes {MAX_LABELS:,}. Check the label column."
        )
        report.add_problems(None, [ParseProblem(message)])
    if options.complete != "no":
        plan.reviewed_labels = list(names) if options.complete == "table_labels" else None
        has_labels = bool(names or (plan.reviewed_labels is None and labels.all))
        report.add_problems(None, _list_review_problems(files, has_labels=has_labels, has_spans=bool(spans)))
        if not unknown:
            missing = _select_unreviewed(
                session, labels, list(spans), plan.reviewed_labels, plan.replacement.review_ids
            )
            spans = {span: spans[span] for span in missing}
        plan.reviews = spans
    _add_dependencies(plan, annotations, detections)
    report.annotations = sum(row.duplicate_of is None for table in plan.tables for row in table.rows)
    report.detections = len(plan.detections)
    report.reviews = len(plan.reviews)
    report.duplicates -= report.annotations + report.detections
    report.recordings = len(recordings)
    report.analysed = len(plan.analysed - load_analysed_ids(session, project.id))
    return plan


def _add_dependencies(plan: ImportPlan, annotations: KnownAnnotations, detections: KnownDetections) -> None:
    """Record the batches whose undo or redo would leave this import with duplicate rows or a false absence."""
    plan.dependency_batch_ids = detections.duplicate_batch_ids | {table.batch_id for table in plan.replacement.tables}
    plan.conflicting_batch_ids = detections.undone_batch_ids | plan.replacement.undone_batch_ids
    reviewed_ids = {span.recording_id for span in plan.reviews}
    for row in (row for table in plan.tables for row in table.rows):
        if row.duplicate_of is None:
            plan.conflicting_batch_ids.update(annotations.undone_batch_ids.get(row.key, ()))
            plan.dependency_batch_ids.update(annotations.removing_batch_ids.get(row.key, ()))
        elif (stored := row.stored) and row.recording.id in reviewed_ids:
            plan.conflicting_batch_ids.update(stored.undone_removal_ids)
            if not stored.row.undone:
                plan.dependency_batch_ids.add(stored.row.batch_id)


def _align_files(
    session: Session, project: Project, files: Sequence[ParsedUpload], options: ImportOptions
) -> list[Alignment]:
    chosen = next(iter(load_recording_records(session, project.id, Recording.id == options.recording_id)), None)
    if options.recording_id is not None and chosen is None:
        raise NotFoundError(f"This project has no recording {options.recording_id}.", code="recording-not-found")
    paths = (named.path for file in files for named in file.parsed.files)
    index = build_name_index(session, project.id, make_name_filter(paths, (file.report.name for file in files)))
    # With several files, `recording_id` applies only to those that match no recording.
    several = chosen is not None and len(files) > 1
    alignments = [
        align_records(
            file.parsed,
            index,
            table_name=file.report.name,
            chosen=chosen,
            only_if_unmatched=several,
            skip_unmatched=options.skip_unmatched,
        )
        for file in files
    ]
    for alignment in alignments:
        for recording, record in alignment.records:
            if record.channel is None:
                record.channel = resolve_analysis_channel(project.channel, recording.channels)
    return alignments


def _list_review_scopes(project: Project, parsed: ParsedFile, alignment: Alignment) -> list[ReviewScope]:
    """Return what a complete table reviews: whole recordings or finished clips, on its annotated channels."""
    channels: dict[int, set[int | None]] = defaultdict(set)
    for recording, record in alignment.records:
        channels[recording.id].add(record.channel)
    clips = parsed.clips
    if clips is None:
        clips = [ClipSpan(file, 0.0, recording.duration_s) for file, recording in alignment.recordings.items()]
    spans = []
    for file, start_s, end_s in clips:
        if (matched := alignment.recordings.get(file)) and max(start_s, 0) < min(end_s, matched.duration_s):
            reviewed_channels = (
                {None}
                if matched.channels == 1
                else channels[matched.id] or {resolve_analysis_channel(project.channel, matched.channels)}
            )
            spans += [
                ReviewScope(matched.id, channel, max(start_s, 0.0), min(end_s, matched.duration_s))
                for channel in reviewed_channels
            ]
    return spans


def _list_review_problems(files: Sequence[ParsedUpload], *, has_labels: bool, has_spans: bool) -> list[ParseProblem]:
    if all(file.parsed.has_detections for file in files):
        return [ParseProblem("A model's results never count as reviews.", severity="warning")] if files else []
    if not has_labels:
        return [ParseProblem("The tables name no label to be complete for. Say that they are complete for all labels.")]
    return [] if has_spans else [ParseProblem("No recording or finished clip counts as reviewed.", severity="warning")]


def _select_unreviewed(
    session: Session, labels: Labels, spans: list[ReviewScope], names: list[str] | None, withdrawn_ids: set[int]
) -> list[ReviewScope]:
    required_ids = frozenset(labels.list_covered_ids(names))
    imported = select(Review.recording_id, Review.channel, Review.start_s, Review.end_s, Review.label_set_id)
    imported = imported.add_columns(Review.id).where(Review.origin == "import", ~Review.deleted)
    rows = list(execute_for_recordings(session, imported, Review.recording_id, {span.recording_id for span in spans}))
    sets = load_label_sets(session, {row.label_set_id for row in rows})
    done = {
        ReviewScope(*row[:4]) for row in rows if required_ids <= sets[row.label_set_id] and row.id not in withdrawn_ids
    }
    return [span for span in spans if span not in done]
