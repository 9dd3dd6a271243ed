"""Filter out the proposal candidates that need no review."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.annotations.tables import Annotation
from callbox.features.labels.service import Labels
from callbox.features.maps.overlap import COMPARISON_BATCH_SIZE, find_duplicate_boxes, load_annotated_and_rejected_boxes
from callbox.features.maps.privacy import load_hidden_spans
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.features.maps.sampling import Minute
from callbox.features.maps.training_labels import load_minute_labels
from callbox.features.projects.tables import Project
from callbox.features.proposals.tables import Proposal
from callbox.intervals import overlaps_any
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import MINUTE_S
from callbox.storage.batching import iter_batches

# Limits the labels, besides the predicted ones, that are checked for absence.
_MAX_CHECKED_LABELS = 100


def filter_unreviewed_candidates(
    session: Session, project: Project, recording_levels: RecordingLevels, candidates: Sequence[Box], count: int
) -> dict[int, Box]:
    """Return, by rank, the first `count` of `candidates` that are not annotated, rejected, marked absent or muted."""
    labels = Labels(session, project.id)
    hidden = load_hidden_spans(session, project, recording_levels.recording)
    existing_boxes = load_annotated_and_rejected_boxes(session, labels, recording_levels)
    offered = select(Proposal).where(
        Proposal.recording_id == recording_levels.recording.id, Proposal.batch_id.is_not(None)
    )
    # An accepted proposal stays excluded even if its annotation was moved.
    has_annotation = select(Annotation.id).where(Annotation.batch_id == Proposal.batch_id, ~Annotation.deleted).exists()
    existing_boxes += [
        Box(proposal.start_s, proposal.end_s, proposal.low_hz, proposal.high_hz, proposal.label_id)
        for proposal in session.scalars(offered.where(has_annotation))
    ]
    predicted_ids = sorted({box.label for box in candidates if box.label})
    current_ids = [label.id for label in labels.current]
    minutes = [Minute(recording_levels.recording.id, index) for index in range(recording_levels.minute_count)]
    checked_ids = sorted({*predicted_ids, *current_ids[:_MAX_CHECKED_LABELS]})
    labels_by_minute = load_minute_labels(
        session,
        project,
        {recording_levels.recording.id: recording_levels.recording},
        minutes,
        recording_levels.scale,
        checked_label_ids=checked_ids,
    )

    def is_marked_absent(box: Box) -> bool:
        index = int((box.start_s + box.end_s) / 2 // MINUTE_S)
        relative_box, minute_labels = (
            box.shift_time(-index * MINUTE_S),
            labels_by_minute[Minute(recording_levels.recording.id, index)],
        )
        # An unlabelled box is absent only where every checked label is absent.
        label_ids = [box.label] if box.label else checked_ids
        return bool(label_ids) and all(
            minute_labels.is_absent_under(replace(relative_box, label=labels.get_root(label_id).id))
            for label_id in label_ids
        )

    chosen: dict[int, Box] = {}
    for ranks in iter_batches(range(len(candidates)), COMPARISON_BATCH_SIZE):
        boxes = [replace(box := candidates[rank], label=box.label and labels.get_root(box.label).id) for rank in ranks]
        for rank, box, is_duplicate in zip(ranks, boxes, find_duplicate_boxes(boxes, existing_boxes), strict=True):
            # A model trained before a label's removal still predicts that label.
            is_removed = box.label and box.label not in labels
            if not (
                is_duplicate or is_removed or is_marked_absent(box) or overlaps_any((box.start_s, box.end_s), hidden)
            ):
                chosen[rank] = box
                if len(chosen) == count:
                    return chosen
    return chosen
