"""Annotation counts and review effort."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, exists, func, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.features.accounts.tables import User
from callbox.features.annotations.resolution.annotation_states import list_counted_annotations
from callbox.features.annotations.resolution.completeness import load_fully_reviewed_spans
from callbox.features.annotations.resolution.loader import build_label_index, load_label_data
from callbox.features.annotations.tables import Annotation, Batch, Decision, Review
from callbox.features.labels.service import Labels
from callbox.features.labels.tables import Label
from callbox.features.projects.access import get_project
from callbox.features.projects.tables import Member, Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import load_muted_spans
from callbox.intervals import subtract_spans, sum_durations
from callbox.storage.batching import iter_batches

TIME_TOLERANCE_S = 1e-3


@dataclass(frozen=True)
class ReviewEffort:
    reviewed_s: float = 0.0
    muted_s: float = 0.0

    def get_reviewed_fraction(self, duration_s: float) -> float:
        """Return the reviewed fraction of the audible time: exactly 1 if less than `TIME_TOLERANCE_S` remains."""
        audible_s = duration_s - self.muted_s
        return 1.0 if self.reviewed_s + TIME_TOLERANCE_S >= audible_s else self.reviewed_s / audible_s


@dataclass(frozen=True)
class LabelCounts:
    annotations: int
    by_label: list[tuple[Label, int]]


class AnnotationCount(NamedTuple):
    recording_id: int
    author_id: int
    label_id: int | None
    total: int


def count_annotations(
    session: Session, project_id: int, labels: Labels, recording_ids: Collection[int]
) -> list[AnnotationCount]:
    """Count the rows of the annotation exports, which omit overruled annotations and include decided presences."""
    decided = select(Decision.recording_id).where(Decision.recording_id.in_(recording_ids), ~Decision.deleted)
    decided_ids = set(session.scalars(decided.distinct()))
    groups = (Annotation.recording_id, Annotation.author_id, Annotation.label_id)
    undecided = Annotation.recording_id.in_(set(recording_ids) - decided_ids) & ~Annotation.deleted
    rows = session.execute(select(*groups, func.count()).where(undecided).group_by(*groups))
    counts = [AnnotationCount._make(row) for row in rows]
    if decided_ids:
        label_index = build_label_index(labels)
        for recording_id, label_data in load_label_data(session, project_id, recording_ids=decided_ids).items():
            totals = Counter(
                (annotation.author_id, annotation.label_id)
                for annotation in list_counted_annotations(label_data, label_index)
            )
            counts += (AnnotationCount(recording_id, *key, total) for key, total in totals.items())
    return counts


def count_project_annotations(session: Session, *, actor: Actor, project_id: int) -> LabelCounts:
    """Count by label without the stored aggregate, for a job that reads one database snapshot."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    labels, totals = Labels(session, project_id), Counter[int]()
    for recording_ids in iter_batches(session.scalars(select(Recording.id).filter_by(project_id=project_id)).all()):
        for count in count_annotations(session, project_id, labels, recording_ids):
            totals[count.label_id or 0] += count.total
    return build_label_counts(labels, totals, unlabelled=totals[0])


def build_label_counts(labels: Labels, counts_by_label_id: Mapping[int, int], unlabelled: int) -> LabelCounts:
    """Add the counts of aliases to their root labels, and sort by descending count."""
    counts = Counter[Label]()
    for label in labels.all:
        counts[labels.get_root(label.id)] += counts_by_label_id.get(label.id, 0)
    by_label = sorted(((label, counts[label]) for label in labels.current), key=lambda pair: -pair[1])
    return LabelCounts(counts.total() + unlabelled, by_label)


def has_annotations_or_reviews(session: Session, project_id: int) -> bool:
    """Return whether the project has an annotation, or a review that counts as effort."""
    annotated = exists().where(Annotation.project_id == project_id, ~Annotation.deleted)
    return session.scalars(
        select(annotated | exists().where(Review.project_id == project_id, _counts_as_effort()))
    ).one()


def list_participants(session: Session, project_id: int) -> list[tuple[User, datetime | None]]:
    """List the members and the former members who have batches, each with the time of their last batch."""
    members = select(Member.user_id).where(Member.project_id == project_id)
    is_by_user = (Batch.project_id == project_id) & (Batch.author_id == User.id)
    last = select(func.max(Batch.created_at)).where(is_by_user).scalar_subquery()
    users = select(User, last).where(User.id.in_(members) | last.is_not(None)).order_by(User.key)
    return [(user, last_active) for user, last_active in session.execute(users)]


def load_review_efforts(
    session: Session, project: Project, labels: Labels, recording_ids: Collection[int]
) -> defaultdict[int, ReviewEffort]:
    """Return the fully reviewed and the muted time of `recording_ids`. Muted time never counts as reviewed."""
    reviewed = load_fully_reviewed_spans(session, project, labels, recording_ids)
    result = defaultdict(ReviewEffort, {id_: ReviewEffort(sum_durations(spans)) for id_, spans in reviewed.items()})
    for id_, muted in load_muted_spans(session, project, recording_ids).items():
        audible = (part for span in reviewed.get(id_, []) for part in subtract_spans(span, muted))
        result[id_] = ReviewEffort(sum_durations(audible), sum_durations(muted))
    return result


def select_reviewed_seconds(recording_ids: Collection[int]) -> Select[*tuple[Any, ...]]:
    """Select, for each recording and author, the time that at least one review of any labels and band covers."""
    groups = [Review.recording_id, Review.author_id]
    previous_end_s = func.max(Review.end_s).over(
        partition_by=groups, order_by=(Review.start_s, Review.id), rows=(None, -1)
    )
    spans = (
        select(*groups, Review.start_s, Review.end_s, func.coalesce(previous_end_s, 0).label("reached_s"))
        .where(Review.recording_id.in_(recording_ids), _counts_as_effort())
        .subquery()
    )
    keys = [spans.c[group.key] for group in groups]
    new_s = spans.c.end_s - case((spans.c.reached_s > spans.c.start_s, spans.c.reached_s), else_=spans.c.start_s)
    return select(*keys, func.sum(new_s).label("reviewed_s")).where(new_s > 0).group_by(*keys)


def _counts_as_effort() -> ColumnElement[bool]:
    """Exclude grid answers, which concern one label and do not survey the span."""
    return ~Review.deleted & (Review.origin != "grid")
