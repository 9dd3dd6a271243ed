"""Find the answers that a grid page has not shown, so that a stale page cannot replace them."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.resolution.clip_states import Answer
from callbox.features.annotations.tables import Annotation, Review


@dataclass(frozen=True)
class StoredAnswer:
    answer: Answer
    batch_id: int


@dataclass(frozen=True)
class ClipQuery:
    author_id: int
    recording_id: int
    start_s: float
    end_s: float
    channel: int
    # The label and its aliases.
    label_ids: list[int]
    seen_batch_id: int


def find_newer_answer(session: Session, query: ClipQuery) -> StoredAnswer | None:
    """Return the author's active answer on this clip and label, if it was given after `query.seen_batch_id`."""
    same_clip = {"recording_id": query.recording_id, "start_s": query.start_s, "end_s": query.end_s, "deleted": False}
    reviews = session.scalars(
        select(Review)
        .filter_by(**same_clip, author_id=query.author_id)
        .where(Review.batch_id > query.seen_batch_id, Review.origin.in_(["queue", "grid"]))
        .where(Review.channel.is_(None) | (Review.channel == query.channel))
    ).all()
    sets = load_label_sets(session, {review.label_set_id for review in reviews})
    batch_ids = [review.batch_id for review in reviews if not sets[review.label_set_id].isdisjoint(query.label_ids)]
    if not batch_ids:
        return None
    annotations = select(Annotation.sure).filter_by(**same_clip, batch_id=max(batch_ids))
    sure_flags = session.scalars(annotations.where(Annotation.label_id.in_(query.label_ids))).all()
    return StoredAnswer("yes" if any(sure_flags) else "unsure" if sure_flags else "no", max(batch_ids))


def has_newer_annotation(session: Session, query: ClipQuery) -> bool:
    """Return whether a colleague has annotated the label in this clip after `query.seen_batch_id`."""
    annotations = (
        select(Annotation.id)
        .filter_by(recording_id=query.recording_id, channel=query.channel, deleted=False)
        .where(Annotation.start_s < query.end_s, Annotation.end_s > query.start_s)
        .where(Annotation.label_id.in_(query.label_ids), Annotation.author_id != query.author_id)
        .where(Annotation.batch_id > query.seen_batch_id)
    )
    return session.scalar(annotations.limit(1)) is not None
