"""Select clips for a second opinion, and reopen clips whose answers are undone."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Select, delete, insert, select
from sqlalchemy.orm import Session

from callbox.features.annotations.tables import IS_UNDONE, Batch, Review
from callbox.features.projects.tables import Project
from callbox.features.queue.tables import IS_REVERTED, Clip, Offer, SecondOpinion
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import select_analysis_channel
from callbox.storage.batching import iter_batches
from callbox.storage.schema import get_utc_now

_GOLDEN_RATIO = 0.6180339887498949


def select_second_opinion_clips(project: Project) -> Select[Clip]:
    """Select the clips that need a second answer, except those first answered on another channel."""
    first_reviews = select(Review.id).join(Offer, Offer.batch_id == Review.batch_id)
    first_reviews = first_reviews.where(Offer.clip_id == Clip.id, Offer.state == "answered")
    on_another_channel = (
        first_reviews.where(Review.channel != select_analysis_channel(project)).limit(1).scalar_subquery().is_not(None)
    )
    # With a join, SQLite scans the whole clips table.
    query = select(Clip).where(Clip.id.in_(select(SecondOpinion.clip_id)))
    query = query.join(Recording, Recording.id == Clip.recording_id)
    return query.where(Recording.project_id == project.id, ~Recording.missing, ~on_another_channel).order_by(Clip.id)


def update_clip_states(session: Session, project: Project, clips: Collection[Clip]) -> None:
    """Update the open flags and second opinions after `clips` have gained or lost an answer.

    Of a window's clips at most one is open, and at most one waits for a second opinion: the first that was answered.
    """
    is_answer = (Offer.clip_id == Clip.id) & (Offer.state == "answered")
    rows = select(Clip, Offer.user_id).outerjoin(Offer, is_answer).order_by(Clip.id)
    rows = rows.where(Clip.recording_id.in_({clip.recording_id for clip in clips}))
    rows = rows.where(Clip.space.in_({clip.space for clip in clips}), Clip.window.in_({clip.window for clip in clips}))
    rows_by_window: defaultdict[tuple[int, str, int], list[tuple[Clip, int | None]]] = defaultdict(list)
    for clip, user_id in session.execute(rows):
        rows_by_window[clip.recording_id, clip.space, clip.window].append((clip, user_id))

    clip_ids, drawn_ids = set[int](), set[int]()
    for clip in clips:
        window_rows = rows_by_window[clip.recording_id, clip.space, clip.window]
        answers = [(other.id, user_id) for other, user_id in window_rows if user_id is not None]
        clip.open = all(answered_id != clip.id for answered_id, _ in answers)
        for other, _ in window_rows:
            clip_ids.add(other.id)
            if clip.open and other is not clip:
                other.open = False
        # A low-discrepancy draw by clip id: independent of the answer, and the same after an undo.
        if len({user_id for _, user_id in answers}) == 1 and answers[0][0] * _GOLDEN_RATIO % 1 < project.second_share:
            drawn_ids.add(answers[0][0])
    session.execute(delete(SecondOpinion).where(SecondOpinion.clip_id.in_(clip_ids)))
    if drawn_ids:
        session.execute(insert(SecondOpinion), [{"clip_id": clip_id} for clip_id in drawn_ids])


def sync_offers_with_history(session: Session, project: Project) -> bool:
    """Reopen the offers whose batches were undone, and close redone ones. Return whether any changed."""
    offers = select(Offer, Batch).join(Batch, Batch.id == Offer.batch_id)
    stale = [
        *session.execute(offers.where(Batch.project_id == project.id, IS_UNDONE, Offer.state == "answered")),
        *session.execute(offers.where(Offer.project_id == project.id, IS_REVERTED, ~Batch.undone)),
    ]
    for offer, batch in stale:
        offer.state, offer.settled_at = ("held", None) if batch.undone else ("answered", batch.created_at)
        offer.held_until = get_utc_now()
    for chunk in iter_batches(stale):
        update_clip_states(session, project, {offer.clip for offer, _ in chunk})
    return bool(stale)
