"""How later edits of an annotation affect the reviews and decisions that were made with it on screen.

Every rule here ignores a batch that has been undone, so that an action followed by its undo changes no result.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from callbox.features.annotations.resolution.revisions import AnnotationHistory, AnnotationState
from callbox.features.annotations.resolution.window_states import (
    MIN_OVERLAP_S,
    AnnotationSpan,
    DecisionSpan,
    LabelData,
    ReviewSpan,
    apply_decisions,
)
from callbox.intervals import Span, SpanIndex, contains_span, intersects, subtract_spans


def apply_histories(label_data: LabelData, histories: Sequence[AnnotationHistory]) -> None:
    """Set `label_data.endorsements`, and give each edited annotation the batch in which its state took effect."""
    review_index, decision_index = SpanIndex(label_data.reviews), SpanIndex(label_data.decisions)
    index_by_id = {annotation.id: index for index, annotation in enumerate(label_data.annotations)}
    endorsements: set[AnnotationSpan] = set()
    for history in histories:
        extent = history.compute_extent()
        reviews, decisions = review_index.find_near(*extent), decision_index.find_near(*extent)
        if (index := index_by_id.get(history.id)) is not None:
            label_data.annotations[index] = _assign_effective_batch(
                label_data.annotations[index], history, reviews, decisions
            )
        candidates = _find_removed_endorsements(history, reviews)
        endorsements.update(_filter_open_endorsements(candidates, history, reviews, decisions))
        if not history.is_clip:
            label_data.removed_event_spans.update(annotation[:2] for annotation in candidates)
            label_data.removed_event_spans.update(_find_removed_decided_spans(history, decisions))
    label_data.endorsements = sorted(
        endorsements, key=lambda annotation: (annotation.id, annotation.author_id, annotation.start_s, annotation.end_s)
    )


def _assign_effective_batch(
    annotation: AnnotationSpan,
    history: AnnotationHistory,
    reviews: Sequence[ReviewSpan],
    decisions: Sequence[DecisionSpan],
) -> AnnotationSpan:
    """Advance `batch_id` past the reviews and decisions that saw `annotation` with another span or label."""
    span = annotation.start_s, annotation.end_s
    batch_ids = [
        review.batch_id
        for review in reviews
        if annotation.label_id in review.label_ids and intersects(review[:2], span)
    ]
    batch_ids += (
        decision.batch_id
        for decision in decisions
        if decision.label_id == annotation.label_id and intersects(decision[:2], span)
    )
    unevaluated_ids = [
        batch_id
        for batch_id in batch_ids
        if batch_id >= annotation.batch_id and not _is_same_sound(history.get_state(batch_id), annotation)
    ]
    annotation = annotation._replace(decision_batch_ids=_find_decision_batch_ids(history, annotation, decisions))
    if not unevaluated_ids:
        return annotation
    revision = next(
        revision
        for revision in reversed(history.revisions)
        if revision.batch_id > max(unevaluated_ids) and _is_same_sound(revision.after, annotation)
    )
    return annotation._replace(
        batch_id=revision.batch_id, editor_id=None if revision.is_reversal else revision.author_id
    )


def _find_decision_batch_ids(
    history: AnnotationHistory, annotation: AnnotationSpan, decisions: Sequence[DecisionSpan]
) -> frozenset[int]:
    return frozenset(
        decision.batch_id
        for decision in decisions
        if intersects(decision[:2], (annotation.start_s, annotation.end_s))
        and (state := history.get_state(decision.batch_id))
        and _is_same_sound(state, annotation)
        and decision.start_s <= state.start_s
        and state.end_s <= decision.end_s
    )


def _find_removed_decided_spans(history: AnnotationHistory, decisions: Sequence[DecisionSpan]) -> Iterator[Span]:
    """Return the spans of the `decisions` that were made on exactly this annotation, if none of it is left there."""
    for decision in decisions:
        state = history.get_state(decision.batch_id)
        if state and state[:2] == decision[:2] and _is_removed(state, history.current):
            yield decision[:2]


def _find_removed_endorsements(history: AnnotationHistory, reviews: Sequence[ReviewSpan]) -> dict[AnnotationSpan, int]:
    """Map each removed span that a reviewer had seen to the batch id of their last review of it."""
    candidates: defaultdict[AnnotationSpan, int] = defaultdict(int)
    for review in reviews:
        state = _get_known_state(history, review)
        if state is None or not _includes_state(review, state):
            continue
        for start_s, end_s in _find_removed_spans(state, history.current):
            if intersects(review[:2], (start_s, end_s)):
                opinion = (state.label_id, review.author_id, history.batch_id, state.sure, history.is_clip)
                annotation = AnnotationSpan(start_s, end_s, *opinion, channel=state.channel, id=history.id)
                candidates[annotation] = max(candidates[annotation], review.batch_id)
    return candidates


def _filter_open_endorsements(
    candidates: Mapping[AnnotationSpan, int],
    history: AnnotationHistory,
    reviews: Sequence[ReviewSpan],
    decisions: Sequence[DecisionSpan],
) -> Iterator[AnnotationSpan]:
    """Return the `candidates` that no decision has overruled and no review has superseded."""
    rejections = [decision for decision in decisions if not decision.present]
    for annotation, batch_id in candidates.items():
        judged = annotation._replace(decision_batch_ids=_find_decision_batch_ids(history, annotation, rejections))
        if apply_decisions(judged, rejections) is not None and not _is_superseded(
            annotation, batch_id, history, reviews
        ):
            yield annotation


def _get_known_state(history: AnnotationHistory, review: ReviewSpan) -> AnnotationState | None:
    """Return the annotation as the author of `review` last saw or left it."""
    is_same_author = history.author_id == review.author_id
    if is_same_author and history.is_creation_undone and history.batch_id > review.batch_id:
        return None
    batch_ids = [review.batch_id] if review.endorses or is_same_author else []
    if is_same_author and not history.is_creation_undone:
        batch_ids.append(max(history.batch_id, review.batch_id))
    batch_ids += (
        revision.batch_id
        for revision in history.revisions
        if revision.author_id == review.author_id and revision.batch_id > review.batch_id and not revision.is_undone
        # Undoing one's own work from before the review is a correction. Any other reversal states no opinion.
        if not revision.is_reversal or (revision.undoes_own_id or review.batch_id) < review.batch_id
    )
    return history.get_state(max(batch_ids)) if batch_ids else None


def _includes_state(review: ReviewSpan, state: AnnotationState) -> bool:
    has_band = (review.low_hz or 0.0) <= (np.inf if state.high_hz is None else state.high_hz)
    has_band &= (np.inf if review.high_hz is None else review.high_hz) >= (state.low_hz or 0.0)
    return has_band and (state.label_id is None or state.label_id in review.label_ids)


def _is_removed(before: AnnotationState, current: AnnotationState) -> bool:
    return current.deleted or before.label_id not in (None, current.label_id) or not intersects(before[:2], current[:2])


def _find_removed_spans(before: AnnotationState, current: AnnotationState) -> list[Span]:
    """Return the time that `before` stated and `current` does not. A small correction of an edge removes none."""
    span, current_span = (before.start_s, before.end_s), (current.start_s, current.end_s)
    if _is_removed(before, current):
        return [span]
    return [
        (start_s, end_s) for start_s, end_s in subtract_spans(span, [current_span]) if end_s - start_s >= MIN_OVERLAP_S
    ]


def _is_superseded(
    annotation: AnnotationSpan, batch_id: int, history: AnnotationHistory, reviews: Sequence[ReviewSpan]
) -> bool:
    """Return whether the endorser has reviewed the span again, or a colleague has and the endorser is the author."""
    span = annotation.start_s, annotation.end_s

    def is_superseding(review: ReviewSpan) -> bool:
        if not review.includes_channel_and_band(annotation.channel) or not (
            annotation.label_id is None or annotation.label_id in review.label_ids
        ):
            return False
        if review.author_id != annotation.author_id:
            return history.author_id == annotation.author_id
        state = history.get_state(review.batch_id)
        return review.batch_id > batch_id and not (
            state and _is_same_sound(state, annotation) and contains_span(state[:2], span)
        )

    spans = [review[:2] for review in reviews if is_superseding(review)]
    return any(intersects(span, review_span) for review_span in spans) and not subtract_spans(span, spans)


def _is_same_sound(state: AnnotationState | None, annotation: AnnotationSpan) -> bool:
    if state is None or state.deleted or state.label_id != annotation.label_id:
        return False
    return intersects(state[:2], (annotation.start_s, annotation.end_s))
