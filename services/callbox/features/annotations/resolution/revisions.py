"""The earlier states of edited annotations, which determine what a review or a decision was based on."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session, aliased

from callbox.features.annotations.tables import IS_UNDONE, REVERSAL_KINDS, Annotation, Batch, Change
from callbox.intervals import Span

# The least `Batch.size` at which `find_unjudged_batch_ids` saves more than it costs.
_MIN_SKIPPED_BATCH_SIZE = 100


class AnnotationState(NamedTuple):
    start_s: float
    end_s: float
    low_hz: float | None
    high_hz: float | None
    label_id: int | None
    channel: int
    sure: bool
    deleted: bool


@dataclass(frozen=True, slots=True)
class Revision:
    batch_id: int
    author_id: int
    is_undone: bool
    is_reversal: bool
    # The batch that it undoes, if that is by the same author.
    undoes_own_id: int | None
    before: AnnotationState
    after: AnnotationState


@dataclass(slots=True)
class AnnotationHistory:
    id: int
    author_id: int
    batch_id: int
    is_creation_undone: bool
    is_clip: bool
    current: AnnotationState
    # Newest first.
    revisions: list[Revision] = field(default_factory=list)

    def compute_extent(self) -> Span:
        """Return the span that contains all states."""
        states = [self.current, *(revision.before for revision in self.revisions)]
        return min(state.start_s for state in states), max(state.end_s for state in states)

    def get_state(self, batch_id: int) -> AnnotationState | None:
        """Return the state just after `batch_id`, or None if the annotation did not exist or was deleted then."""
        state = self.current
        for revision in self.revisions:
            if revision.batch_id > batch_id:
                state = revision.before
        return None if state.deleted or batch_id < self.batch_id else state


def find_unjudged_batch_ids(session: Session, project_id: int, judgement_batch_ids: Collection[int]) -> list[int]:
    """Return the large undone batches during whose lifetime none of `judgement_batch_ids` was made."""
    undo, judged_at = aliased(Batch), sorted(judgement_batch_ids)
    undo_id = select(undo.id).where(undo.undoes_id == Batch.id).scalar_subquery()
    query = select(Batch.id, func.coalesce(undo_id, Batch.reverted_by_id))
    query = query.where(Batch.project_id == project_id, IS_UNDONE, Batch.size >= _MIN_SKIPPED_BATCH_SIZE)
    return [
        batch_id
        for batch_id, reversal_id in session.execute(query)
        if reversal_id and bisect_left(judged_at, batch_id) == bisect_left(judged_at, reversal_id)
    ]


def load_histories(
    session: Session,
    recording_ids: Collection[int],
    *,
    after_batch_id: int,
    span: Span | None = None,
    unjudged_batch_ids: Collection[int] = (),
) -> defaultdict[int, list[AnnotationHistory]]:
    """Return, by recording, the annotations that changed after `after_batch_id`, with their revisions since.

    It may leave out those that were never in `span`, and those of `unjudged_batch_ids` that were only deleted.
    """
    creation, undone = aliased(Batch), aliased(Batch)
    query = (
        select(Annotation.recording_id, Annotation.id, Annotation.author_id, Annotation.batch_id, creation.undone)
        .add_columns(Annotation.extent == "clip", Change.before, Batch.id, Batch.author_id, Batch.undone, Batch.kind)
        .add_columns(undone.id, *(getattr(Annotation, name) for name in AnnotationState._fields))
        .select_from(Annotation)
        .join(Change, (Change.fact_table == Annotation.__tablename__) & (Change.fact_id == Annotation.id))
        .join(creation, creation.id == Annotation.batch_id)
        .join(Batch, Batch.id == Change.batch_id)
        .outerjoin(undone, (undone.id == Batch.undoes_id) & (undone.author_id == Batch.author_id))
        # The addition keeps the planner off the index of all projects' changes by batch.
        .where(Annotation.recording_id.in_(recording_ids), Annotation.version > 1, Change.batch_id + 0 > after_batch_id)
        .order_by(Change.id.desc())
    )
    has_several_changes = Annotation.version > 2
    if span:
        was_moved = or_(*(Change.before[name].as_float().is_not(None) for name in ("start_s", "end_s")))
        is_in_span = (Annotation.end_s >= span[0]) & (Annotation.start_s <= span[1])
        query = query.where(is_in_span | has_several_changes | was_moved)
    if unjudged_batch_ids:
        query = query.where(Annotation.batch_id.not_in(unjudged_batch_ids) | has_several_changes | ~Annotation.deleted)
    by_recording: defaultdict[int, list[AnnotationHistory]] = defaultdict(list)
    by_id: dict[int, AnnotationHistory] = {}
    for row in session.execute(query):
        if (history := by_id.get(row[1])) is None:
            history = by_id[row[1]] = AnnotationHistory(*row[1:6], AnnotationState._make(row[12:]))  # type: ignore[call-arg]
            by_recording[row[0]].append(history)
        values, batch_id, author_id, is_undone, kind, undoes_own_id = row[6:12]
        after = history.revisions[-1].before if history.revisions else history.current
        before = after._replace(**{name: values[name] for name in AnnotationState._fields if name in values})
        is_reversal = kind in REVERSAL_KINDS
        history.revisions.append(Revision(batch_id, author_id, is_undone, is_reversal, undoes_own_id, before, after))
    return by_recording
