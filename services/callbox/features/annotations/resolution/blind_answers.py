"""The blind answers on each clip, in the state in which they were submitted."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session

from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.resolution.loader import load_label_data
from callbox.features.annotations.resolution.revisions import AnnotationHistory, load_histories
from callbox.features.annotations.resolution.window_states import AnnotationSpan
from callbox.features.annotations.tables import ANSWER_ORIGINS, Batch, Review
from callbox.features.labels.service import Labels
from callbox.intervals import SpanIndex, intersects


@dataclass
class BlindAnswer:
    """All label ids are root ids."""

    author_id: int
    checked: frozenset[int] = frozenset()
    sure: set[int] = field(default_factory=set)
    unsure: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class ComparedClip:
    recording_id: int
    answers: list[BlindAnswer]
    # The last decision on each label that a reviewer has decided in the clip.
    decisions: dict[int, bool]


def load_compared_clips(
    session: Session, project_id: int, labels: Labels, recording_ids: Collection[int]
) -> Iterator[ComparedClip]:
    """Return each clip and channel that two or more people answered blind.

    No later annotation or edit changes an answer. Answering again does, but only until the clip has a decision.
    """
    # A replaced answer is deleted without its batch being undone.
    is_given = ~Review.deleted | (Review.origin.in_(ANSWER_ORIGINS) & ~Batch.undone)
    query = select(Review.__table__).join(Batch).where(Review.blind, is_given)
    clip = (Review.recording_id, Review.start_s, Review.end_s)
    repeated = query.with_only_columns(*clip).where(Review.recording_id.in_(recording_ids)).group_by(*clip)
    clips = session.execute(repeated.having(func.count(Review.author_id.distinct()) > 1))
    reviews: dict[tuple[int, float, float], list[Row[Any]]] = {(row[0], row[1], row[2]): [] for row in clips}
    if not (compared_ids := {key[0] for key in reviews}):
        return
    rows = session.execute(query.where(Review.recording_id.in_(compared_ids)).order_by(Review.batch_id)).all()
    for row in rows:
        reviews.get((row.recording_id, row.start_s, row.end_s), []).append(row)
    sets = load_label_sets(session, {row.label_set_id for row in rows})
    label_data = load_label_data(session, project_id, recording_ids=compared_ids)
    histories = load_histories(session, compared_ids, after_batch_id=rows[0].batch_id)
    get_checked_ids = cache(lambda label_ids: frozenset(label.id for label in labels.list_reviewed_labels(label_ids)))

    annotations = {id_: _AnnotationIndex(label_data[id_].annotations, histories[id_]) for id_ in compared_ids}
    decision_indexes = {id_: SpanIndex(label_data[id_].decisions) for id_ in compared_ids}

    for (recording_id, start_s, end_s), clip_reviews in reviews.items():
        nearby = decision_indexes[recording_id].find_near(start_s, end_s)
        nearby = [decision for decision in nearby if intersects(decision[:2], (start_s, end_s))]
        decisions_by_alias = {
            decision.label_id: decision.present
            for decision in nearby
            if decision.start_s <= start_s and end_s <= decision.end_s
        }
        # A merged label is present if any alias is, and absent if all are.
        decisions = dict.fromkeys(get_checked_ids(frozenset(decisions_by_alias)), False)
        decisions |= {labels.get_root(alias_id).id: True for alias_id, present in decisions_by_alias.items() if present}
        # A review of every channel is an answer on each.
        for channel in {review.channel for review in clip_reviews} - {None} or {None}:
            answers: dict[int, BlindAnswer] = {}
            answered_ids: defaultdict[int, frozenset[int]] = defaultdict(frozenset)
            for review in clip_reviews:
                if review.channel not in (None, channel) or review.low_hz or review.high_hz is not None:
                    continue
                label_ids = sets[review.label_set_id]
                if nearby and review.batch_id > nearby[0].batch_id:
                    label_ids -= answered_ids[review.author_id]
                answered_ids[review.author_id] |= label_ids
                answer = answers.setdefault(review.author_id, BlindAnswer(review.author_id))
                answer.checked = get_checked_ids(answered_ids[review.author_id])
                sure, unsure = set[int](), set[int]()
                for annotation in annotations[recording_id].list_by_reviewer(review):
                    if annotation.label_id in label_ids and channel in (None, annotation.channel):
                        (sure if annotation.sure else unsure).add(labels.get_root(annotation.label_id or 0).id)
                replaced_ids = get_checked_ids(label_ids)
                answer.sure = answer.sure - replaced_ids | sure
                answer.unsure = (answer.unsure - replaced_ids | unsure) - answer.sure
            if len(answers) > 1:
                yield ComparedClip(recording_id, list(answers.values()), decisions)


class _AnnotationIndex:
    """The annotations of one recording, in their current and earlier states."""

    def __init__(self, annotations: list[AnnotationSpan], histories: list[AnnotationHistory]) -> None:
        edited_ids = {history.id for history in histories}
        self._unedited = SpanIndex([annotation for annotation in annotations if annotation.id not in edited_ids])
        self._edited = SpanIndex([(*history.compute_extent(), history) for history in histories])

    def list_by_reviewer(self, review: Row[Any]) -> list[AnnotationSpan]:
        """Return the annotations that the author of `review` had in its span when it was made."""
        span = review.start_s, review.end_s
        annotations = [
            annotation for annotation in self._unedited.find_near(*span) if annotation.batch_id <= review.batch_id
        ]
        annotations += (
            AnnotationSpan(
                *state[:2], state.label_id, history.author_id, history.batch_id, state.sure, channel=state.channel
            )
            for _, _, history in self._edited.find_near(*span)
            if (state := history.get_state(review.batch_id))
        )
        return [
            annotation
            for annotation in annotations
            if annotation.author_id == review.author_id and intersects(annotation[:2], span)
        ]
