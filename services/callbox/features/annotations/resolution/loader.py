"""Load the active labelling records, and compute their states on a project's window grid."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from jaxtyping import Int
from sqlalchemy import ColumnElement, ScalarSelect, select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.annotations.resolution.edits import apply_histories
from callbox.features.annotations.resolution.review_gaps import SeparatedLabels, apply_review_gaps
from callbox.features.annotations.resolution.revisions import find_unjudged_batch_ids, load_histories
from callbox.features.annotations.resolution.window_states import (
    AnnotationSpan,
    DecisionSpan,
    LabelData,
    LabelIndex,
    ReviewSpan,
    compute_window_states,
)
from callbox.features.annotations.tables import ANSWER_ORIGINS, Annotation, Decision, LabellingRecord, LabelSet, Review
from callbox.features.labels.service import Labels
from callbox.features.recordings.tables import Recording
from callbox.intervals import Span
from callbox.learning.windows import WindowGrid
from callbox.storage.batching import iter_batches

_RECORDING_BATCH_SIZE = 500
_HISTORIES_BATCH_SIZE = 2000


@dataclass
class RecordingLabelData(LabelData):
    # Known once there is an annotation or a review. Decisions hold on every channel.
    channels: int | None = None


def build_label_index(labels: Labels, label_ids: Iterable[int | None] | None = None) -> LabelIndex:
    """Return a column for each of `labels.current` in that order, or only for those that include `label_ids`."""
    roots = labels.current
    if label_ids is not None:
        roots = sorted({labels.get_root(id_) for id_ in label_ids if id_ and id_ in labels}, key=attrgetter("id"))
    return LabelIndex(
        {id_: None if id_ == root.id else root.id for root in roots for id_ in labels.list_group_ids(root)}
    )


def load_label_data(
    session: Session,
    project_id: int,
    *,
    recording_ids: Collection[int] | None = None,
    span: Span | None = None,
    label_ids: Collection[int] | None = None,
) -> defaultdict[int, RecordingLabelData]:
    """Load the records by recording, for the project or for `recording_ids` (a few thousand at most) and `span`.

    `label_ids` excludes the annotations and decisions of all other labels.
    """

    def is_live(table: type[LabellingRecord]) -> ColumnElement[bool]:
        condition = table.project_id == project_id if recording_ids is None else table.recording_id.in_(recording_ids)
        # A decision outside the span may be one of several that overrule an annotation together.
        if span and table is not Decision:
            condition &= (table.end_s >= span[0]) & (table.start_s <= span[1])
        return condition & ~table.deleted

    def select_channel_count(table: type[LabellingRecord]) -> ScalarSelect[int | None]:
        return select(Recording.channels).where(Recording.id == table.recording_id).scalar_subquery()

    label_data: defaultdict[int, RecordingLabelData] = defaultdict(RecordingLabelData)
    a, r, d = Annotation, Review, Decision
    reviews = select(r.recording_id, r.start_s, r.end_s, r.label_set_id, r.author_id, r.batch_id, r.blind, r.channel)
    reviews = reviews.add_columns(r.low_hz, r.high_hz, r.origin.in_(ANSWER_ORIGINS), r.id, select_channel_count(r))
    rows: Sequence[Any] = session.execute(reviews.where(is_live(r))).all()
    sets, separated_by_set = _load_label_sets(session, project_id, {row.label_set_id for row in rows})
    separated_by_review: defaultdict[int, dict[int, SeparatedLabels]] = defaultdict(dict)
    for recording_id, start_s, end_s, set_id, *rest, channels in rows:
        label_data[recording_id].reviews.append(review := ReviewSpan(start_s, end_s, sets[set_id], *rest))
        label_data[recording_id].channels = channels
        if set_id in separated_by_set:
            separated_by_review[recording_id][review.id] = separated_by_set[set_id]

    decisions = select(d.recording_id, d.start_s, d.end_s, d.label_id, d.present, d.batch_id, d.author_id)
    for row in session.execute(decisions.where(is_live(d)).order_by(d.batch_id)):
        label_data[row.recording_id].decisions.append(DecisionSpan._make(row[1:]))
    reviewed_ids = list(label_data)
    batch_ids = [row.batch_id for row in rows] + [
        decision.batch_id for recording_data in label_data.values() for decision in recording_data.decisions
    ]

    annotations = select(a.recording_id, a.start_s, a.end_s, a.label_id, a.author_id, a.batch_id, a.sure)
    annotations = annotations.add_columns(a.extent == "clip", a.disputed, a.channel, a.id, select_channel_count(a))
    if label_ids is not None:
        # An annotation of a label that was once merged with one of `label_ids` leaves a gap in reviews.
        loaded_ids = set(label_ids).union(*separated_by_set.values())
        annotations = annotations.where(a.label_id.in_(loaded_ids) | a.label_id.is_(None))
    annotation_rows: Iterable[Any] = session.execute(annotations.where(is_live(a)))
    for recording_id, *fields, channels in annotation_rows:
        label_data[recording_id].annotations.append(AnnotationSpan(*fields))
        label_data[recording_id].channels = channels

    unjudged_ids = find_unjudged_batch_ids(session, project_id, batch_ids) if batch_ids and not span else []
    for group in iter_batches(reviewed_ids, _HISTORIES_BATCH_SIZE):
        edited = load_histories(
            session, group, after_batch_id=min(batch_ids), span=span, unjudged_batch_ids=unjudged_ids
        )
        for recording_id, histories in edited.items():
            apply_histories(label_data[recording_id], histories)
    for recording_id in reviewed_ids:
        if label_data[recording_id].endorsements or recording_id in separated_by_review:
            apply_review_gaps(label_data[recording_id], separated_by_review[recording_id])
    if label_ids is not None:
        selected_ids = set(label_ids)
        for recording_data in label_data.values():
            filter_labels(recording_data, selected_ids)
    return label_data


def filter_labels(label_data: LabelData, label_ids: Container[int]) -> None:
    """Drop the annotations, endorsements and decisions that name a label outside `label_ids`."""
    label_data.annotations, label_data.endorsements = (
        [annotation for annotation in annotations if annotation.label_id is None or annotation.label_id in label_ids]
        for annotations in (label_data.annotations, label_data.endorsements)
    )
    label_data.decisions = [decision for decision in label_data.decisions if decision.label_id in label_ids]


def _load_label_sets(
    session: Session, project_id: int, set_ids: Collection[int]
) -> tuple[dict[int, frozenset[int]], dict[int, SeparatedLabels]]:
    """Return each set's labels and, for the sets whose merged groups have been separated since, those labels."""
    query = select(LabelSet.id, LabelSet.label_ids, LabelSet.merged_groups).where(LabelSet.id.in_(set_ids))
    rows = session.execute(query).all() if set_ids else []
    separated_by_set: defaultdict[int, dict[int, frozenset[int]]] = defaultdict(dict)
    if grouped_rows := [row for row in rows if row.merged_groups]:
        labels = Labels(session, project_id)
        for row in grouped_rows:
            for group in row.merged_groups:
                roots = {label_id: labels.get_root(label_id).id for label_id in group}
                for label_id in group:
                    if separated := frozenset(other for other in group if roots[other] != roots[label_id]):
                        # Groups that the upgrade from schema 0001 recorded may overlap.
                        separated_by_set[row.id][label_id] = separated.union(separated_by_set[row.id].get(label_id, ()))
    return {row.id: frozenset(row.label_ids) for row in rows}, dict(separated_by_set)


def iter_label_data(
    session: Session, project_id: int, recording_ids: Sequence[int]
) -> Iterator[tuple[int, RecordingLabelData]]:
    """Yield the records of each of `recording_ids`, loading `_RECORDING_BATCH_SIZE` recordings at a time."""
    for chunk in iter_batches(recording_ids, _RECORDING_BATCH_SIZE):
        label_data = load_label_data(session, project_id, recording_ids=chunk)
        yield from ((recording_id, label_data[recording_id]) for recording_id in chunk)


def compute_grid_states(
    label_data: RecordingLabelData, grid: WindowGrid, duration_s: float, label_index: LabelIndex
) -> Int[np.ndarray, "windows labels"]:
    """Return the label states of every window of one recording."""
    channel = resolve_analysis_channel(grid.channel, label_data.channels)
    return compute_window_states(
        label_data, grid.get_starts(duration_s), grid.get_ends(duration_s), label_index, channel=channel
    )
