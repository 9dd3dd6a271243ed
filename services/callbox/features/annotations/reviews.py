"""Store reviews of spans, and answers on clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.api.pagination import Paging
from callbox.errors import ConflictError, InvalidError
from callbox.features.annotations.history.service import get_batch_columns, start_batch, update_record
from callbox.features.annotations.label_sets import ensure_label_set, load_label_sets
from callbox.features.annotations.service import AnnotationDraft, add_annotations
from callbox.features.annotations.tables import ANSWER_ORIGINS, Annotation, Batch, Origin, Review
from callbox.features.labels.service import Labels, lock_labels
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.bounds import clamp_band, clamp_span, validate_channel
from callbox.features.recordings.service import get_audio_info, get_recording
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import load_audible_channels, load_spans_muted_for_user
from callbox.intervals import Span, overlaps_any, subtract_spans


@dataclass(frozen=True)
class ReviewDraft:
    start_s: float
    end_s: float
    # None means every label that the project has now, every channel, or no bound on that side.
    labels: Sequence[str] | None = None
    channel: int | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    blind: bool = False
    origin: Origin = "drawn"
    uuid: UUID | None = None
    # Labels by id, besides `labels`. One that has been merged since the client loaded it covers only its own subtree.
    label_ids: Sequence[int] | None = None

    def list_checked_ids(self, labels: Labels) -> list[int]:
        if self.label_ids is None:
            return labels.list_covered_ids(self.labels)
        live_ids = [label_id for label_id in self.label_ids if labels.require_by_id(label_id).id in labels]
        subtree_ids = {alias_id for label_id in live_ids for alias_id in labels.list_subtree_ids(label_id)}
        return sorted(subtree_ids.union(labels.list_covered_ids(self.labels or [])))


def list_reviews(session: Session, *, actor: Actor, recording_id: int, paging: Paging) -> Sequence[Review]:
    get_recording(session, actor=actor, recording_id=recording_id, role="viewer")
    query = select(Review).where(Review.recording_id == recording_id, ~Review.deleted, Review.id > paging.after_id)
    return session.scalars(query.order_by(Review.id).limit(paging.limit + 1)).all()


def create_review(session: Session, *, actor: Actor, recording_id: int, draft: ReviewDraft) -> Review:
    """Store a review, or return the stored one with `draft.uuid`. Undoing its batch withdraws it."""
    recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
    lock_project(session, project)
    existing_query = select(Review).where(Review.project_id == project.id, Review.uuid == draft.uuid)
    if draft.uuid and (stored := session.scalar(existing_query)):
        return stored
    batch = start_batch(session, actor=actor, project=project, kind="review")
    return add_review(session, batch, recording, draft, lock_labels(session, project))


def add_review(session: Session, batch: Batch, recording: Recording, draft: ReviewDraft, labels: Labels) -> Review:
    """Store a review in `batch`. The caller must check permission.

    Time that is muted for the author is not reviewed, so it splits the review into several. Return the first.
    """
    info = get_audio_info(recording)
    span = clamp_span(info, draft.start_s, draft.end_s)
    if span[0] == span[1]:
        raise InvalidError(
            f"A review's end_s ({span[1]:g}) must be greater than its start_s ({span[0]:g}).", code="span-empty"
        )
    low_hz, high_hz = clamp_band(info, draft.low_hz, draft.high_hz)
    channel = None if draft.channel is None or info.channels == 1 else validate_channel(info, draft.channel)
    parts = [(span, channel)] if draft.origin == "import" else _split_by_audibility(session, recording, span, channel)
    set_id = ensure_label_set(session, batch.project_id, draft.list_checked_ids(labels))
    reviews = [
        Review(
            **get_batch_columns(batch),
            recording_id=recording.id,
            uuid=uuid4(),
            start_s=start_s,
            end_s=end_s,
            channel=channel,
            low_hz=low_hz or None,
            high_hz=None if high_hz == info.sample_rate / 2 else high_hz,
            label_set_id=set_id,
            blind=draft.blind,
            origin=draft.origin,
        )
        for (start_s, end_s), channel in parts
    ]
    reviews[0].uuid = draft.uuid or reviews[0].uuid
    session.add_all(reviews)
    session.flush()
    return reviews[0]


def _split_by_audibility(
    session: Session, recording: Recording, span: Span, channel: int | None
) -> list[tuple[Span, int | None]]:
    project = session.get_one(Project, recording.project_id)
    audible = load_audible_channels(session, project, recording)
    channels = [channel]
    if audible is not None and len(audible) < (recording.channels or 1):
        channels = [audible_channel for audible_channel in sorted(audible) if channel in (None, audible_channel)]
    audible_spans = subtract_spans(span, load_spans_muted_for_user(session, project, recording.id))
    if not (parts := list(product(audible_spans, channels))):
        raise InvalidError(
            "All of this is muted for you, so you cannot say what is in it. A reviewer can.", code="span-muted"
        )
    return parts


def add_answer(
    session: Session,
    batch: Batch,
    project: Project,
    recording: Recording,
    review: ReviewDraft,
    *,
    present: Sequence[str],
    unsure: Sequence[str] = (),
) -> None:
    """Store `review` and a clip annotation per label in `present` and `unsure`, replacing the earlier answer."""
    labels = lock_labels(session, project)
    sure_by_label = {labels.get_unmerged(labels.get_unmerged_id(name)): True for name in present}
    for label in (labels.get_unmerged(labels.get_unmerged_id(name)) for name in unsure):
        if sure_by_label.setdefault(label, False):
            raise InvalidError(f"“{label.name}” cannot be both present and unsure.", code="present-and-unsure")
    if overlaps_any((review.start_s, review.end_s), load_spans_muted_for_user(session, project, recording.id)):
        raise ConflictError("This clip has been muted, because it may hold speech. Skip it.", code="clip-muted")
    stored = add_review(session, batch, recording, review, labels)
    _withdraw_earlier_answer(session, batch, stored, frozenset(review.list_checked_ids(labels)))
    drafts = [
        AnnotationDraft(
            stored.start_s,
            stored.end_s,
            label=label.name,
            channel=stored.channel,
            sure=sure,
            extent="clip",
            origin=review.origin,
        )
        for label, sure in sure_by_label.items()
    ]
    if drafts:
        add_annotations(session, batch, project, recording, drafts)


def _withdraw_earlier_answer(session: Session, batch: Batch, answer: Review, checked: frozenset[int]) -> None:
    def is_earlier_answer(table: type[Annotation] | type[Review]) -> ColumnElement[bool]:
        same_clip = (table.recording_id == answer.recording_id) & (table.start_s == answer.start_s)
        same_person = (table.author_id == answer.author_id) & (table.batch_id != batch.id) & ~table.deleted
        return same_clip & (table.end_s == answer.end_s) & same_person & table.origin.in_(ANSWER_ORIGINS)

    for annotation in session.scalars(
        select(Annotation).where(is_earlier_answer(Annotation), Annotation.extent == "clip")
    ).all():
        if annotation.label_id in checked and answer.channel in (None, annotation.channel):
            update_record(session, batch, annotation, deleted=True)
    reviews = session.scalars(select(Review).where(is_earlier_answer(Review))).all()
    sets = load_label_sets(session, {review.label_set_id for review in reviews})
    for review in reviews:
        if sets[review.label_set_id] <= checked and answer.channel in (None, review.channel):
            update_record(session, batch, review, deleted=True)
