"""Offer each clip to one user, or to two for a second opinion, and record their answers."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, func, or_, select, true
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.io.info import resolve_analysis_channel
from callbox.errors import ConflictError, NotFoundError
from callbox.features.annotations.history import service as history_service
from callbox.features.annotations.reviews import ReviewDraft, add_answer
from callbox.features.labels.service import Labels, lock_labels
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import TRAIN, lock_project
from callbox.features.projects.tables import Project
from callbox.features.queue.candidates import add_unranked_clip, is_clip_unresolved, select_open_clips
from callbox.features.queue.label_snapshots import list_shown_labels, load_shown_as, resolve_entry_ids, store_snapshot
from callbox.features.queue.leases import compute_lease_end, describe_takeover, is_audible, renew_lease
from callbox.features.queue.plans import apply_limits, load_plan
from callbox.features.queue.second_opinions import (
    select_second_opinion_clips,
    sync_offers_with_history,
    update_clip_states,
)
from callbox.features.queue.stored_answers import (
    StoredAnswer,
    find_replaced_batch_id,
    get_clip_channel,
    load_stored_answer,
)
from callbox.features.queue.tables import Assignment, Clip, Offer
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import is_shared
from callbox.jobs.queue import schedule_job
from callbox.storage.schema import get_utc_now


class ClipTakeoverError(ConflictError):
    """A colleague holds or has answered the clip."""


def offer_next_clip(session: Session, *, actor: Actor, project_id: int, lease_s: float) -> Offer | None:
    """Offer the best available clip to `actor`. It returns to the queue after `lease_s` without an answer."""
    project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    lock_project(session, project)
    is_available = _is_available(project, actor)
    second_opinions = apply_limits(session, load_plan(session, project.id), select_second_opinion_clips(project))
    clip = session.scalar(second_opinions.where(is_available).limit(1))
    clip = clip or _find_ranked_clip(session, project, actor, is_available)
    if clip is None and sync_offers_with_history(session, project):
        clip = _find_ranked_clip(session, project, actor, is_available)
    if clip is None:
        conditions = _list_assignment_conditions(session, project, actor)
        unranked = (add_unranked_clip(session, project, is_shared(project), condition) for condition in conditions)
        if (clip := next(filter(None, unranked), None)) is None:
            return None
        schedule_job(session, TRAIN, project_id=project.id)
    expired_offer = session.scalar(select(Offer).where(Offer.clip_id == clip.id, Offer.user_id == actor.id))
    labels = lock_labels(session, project)
    snapshot_id = store_snapshot(session, project.id, labels, labels.current)
    offer = expired_offer or Offer(project_id=project.id, clip=clip, user_id=actor.id)
    offer.held_until, offer.label_snapshot_id = compute_lease_end(lease_s), snapshot_id
    session.add(offer)
    session.flush()
    return offer


def acquire_offers(
    session: Session, *, actor: Actor, project_id: int, lease_s: float, count: int, excluded_ids: Collection[int] = ()
) -> list[Offer]:
    """Return up to `count` offers, first those that `actor` already holds, so that a reload leases no new clip."""
    project = get_project(session, actor=actor, project_id=project_id, role="annotator")
    lock_project(session, project)
    held = select(Offer).where(Offer.project_id == project_id, Offer.user_id == actor.id, Offer.state == "held")
    held = held.where(Offer.held_until > get_utc_now(), Offer.id.not_in(excluded_ids)).order_by(Offer.id)
    offers: list[Offer] = []
    for offer in session.scalars(held).all():
        if len(offers) < count and renew_lease(session, project, offer, lease_s) is None:
            offers.append(offer)
    while len(offers) < count and (
        new_offer := offer_next_clip(session, actor=actor, project_id=project_id, lease_s=lease_s)
    ):
        offers.append(new_offer)
    return offers


def renew_offer(session: Session, *, actor: Actor, offer_id: int, lease_s: float) -> tuple[Offer, str | None]:
    """Extend the lease on a clip. Return the offer, and the reason if the person has lost the clip."""
    offer, project = get_own_offer(session, actor, offer_id)
    return offer, renew_lease(session, project, offer, lease_s)


def answer_offer(
    session: Session,
    *,
    actor: Actor,
    offer_id: int,
    present: Sequence[str],
    unsure: Sequence[str] = (),
    checked: Sequence[str] | None = None,
    shown_ids: Collection[int] | None = None,
    blind: bool = True,
    version: int | None = None,
) -> tuple[Offer, str | None]:
    """Record which labels are in the clip. Return the offer, and a notice if a colleague has taken the clip over.

    The other labels that the person saw are absent: those in `shown_ids`, in `checked`, or else in the offer's
    snapshot. `version` is that of the stored answer that the caller knew; with None, any stored answer is replaced.
    """
    offer, project = get_own_offer(session, actor, offer_id)
    clip = offer.clip
    if clip.project_id != project.id:
        raise ConflictError("This clip's recording has been deleted. Skip it.", code="recording-deleted")
    recording = session.get_one(Recording, clip.recording_id)
    channel = get_clip_channel(clip, recording)
    if channel != resolve_analysis_channel(project.channel, recording.channels):
        raise ConflictError(
            "The project listens to another channel since this clip was chosen. Skip it.", code="channel-changed"
        )

    labels = lock_labels(session, project)
    shown_as = load_shown_as(session, offer.label_snapshot_id, labels)
    entry_ids = resolve_entry_ids(labels, shown_as, [*(checked or ()), *present, *unsure])
    if checked is None:
        entry_ids.update(shown_as.values() if shown_ids is None else shown_ids)
    shown_labels = list_shown_labels(labels, shown_as, entry_ids)
    selections = {
        labels.require_by_name(name).id: sure for names, sure in ((unsure, False), (present, True)) for name in names
    }
    checked_ids = {label.id for label in shown_labels}.union(selections)
    stored = load_stored_answer(session, offer, labels)
    if version not in (None, stored.version):
        if stored.is_contradicted_by(selections, checked_ids):
            raise _build_conflict(stored, labels)
        if offer.state == "answered" and checked_ids <= stored.checked_ids:
            return offer, None

    takeover = None if offer.state == "answered" else describe_takeover(session, offer)
    if shown_ids is not None or offer.label_snapshot_id is None:
        offer.label_snapshot_id = store_snapshot(session, project.id, labels, shown_labels)
    batch = history_service.start_batch(session, actor=actor, project=project, kind="answer")
    # A selected label that has been merged since implies nothing about its merge target.
    label_ids = [*(label.id for label in shown_labels), *map(labels.get_unmerged_id, [*present, *unsure])]
    review = ReviewDraft(clip.start_s, clip.end_s, label_ids=label_ids, channel=channel, blind=blind, origin="queue")
    present, unsure = stored.restore_aliases(labels, present, unsure, entry_ids)
    add_answer(session, batch, project, recording, review, present=present, unsure=unsure)
    offer.state, offer.settled_at, offer.batch_id = "answered", get_utc_now(), batch.id
    update_clip_states(session, project, [clip])
    return offer, takeover and f"Your answer is saved, although your lease on that clip had ended. {takeover}"


def skip_offer(session: Session, *, actor: Actor, offer_id: int) -> Offer:
    """Skip a clip: it may be offered to others, but not to `actor` again."""
    offer, _ = get_own_offer(session, actor, offer_id)
    if offer.state == "answered":
        raise ConflictError("You have answered this clip. Undo the answer first.", code="clip-already-answered")
    offer.state, offer.settled_at = "skipped", get_utc_now()
    return offer


def undo_offer(session: Session, *, actor: Actor, offer_id: int, lease_s: float) -> Offer:
    """Undo an answer or a skip, and hold the clip again. An answer that the undone one replaced is restored instead."""
    offer, project = get_own_offer(session, actor, offer_id)
    if offer.state != "answered" and (takeover := describe_takeover(session, offer)):
        raise ClipTakeoverError(takeover, code="clip-taken-over")
    if offer.batch_id is not None:
        latest_id = history_service.find_latest_redo_id(session, actor=actor, batch_id=offer.batch_id)
        history_service.undo_batch(session, actor=actor, batch_id=latest_id)
        offer.batch_id = find_replaced_batch_id(session, offer, offer.batch_id)
    if offer.batch_id is None:
        offer.state, offer.settled_at, offer.held_until = "held", None, compute_lease_end(lease_s)
    else:
        offer.state, offer.settled_at = "answered", offer.settled_at or get_utc_now()
    update_clip_states(session, project, [offer.clip])
    return offer


def find_offer_to_undo(session: Session, *, actor: Actor, project_id: int, offer_id: int | None = None) -> Offer | None:
    """Return the person's offer to undo next: `offer_id` while it is answered or skipped, else the latest that is."""
    get_project(session, actor=actor, project_id=project_id, role="annotator")
    undoable = select(Offer).where(Offer.project_id == project_id, Offer.user_id == actor.id, Offer.state != "held")
    undoable = undoable.where(Offer.settled_at.is_not(None)).order_by(Offer.settled_at.desc()).limit(1)
    if offer_id is None:
        return session.scalar(undoable)
    if get_own_offer(session, actor, offer_id)[1].id != project_id:
        raise NotFoundError(f"This project has no offer {offer_id}.", code="offer-not-found")
    return session.scalar(undoable.where(Offer.id == offer_id)) or session.scalar(undoable)


def count_answers(session: Session, *, actor: Actor, project_id: int) -> int:
    condition = (Offer.project_id == project_id) & (Offer.user_id == actor.id) & (Offer.state == "answered")
    return session.execute(select(func.count()).where(condition)).scalar_one()


def get_own_offer(session: Session, actor: Actor, offer_id: int) -> tuple[Offer, Project]:
    offer, project = get_row(session, Offer, offer_id, actor=actor, role="annotator")
    if offer.user_id != actor.id:
        raise NotFoundError("That clip was offered to someone else.", code="offer-not-found")
    lock_project(session, project)
    return offer, project


def _build_conflict(stored: StoredAnswer, labels: Labels) -> ConflictError:
    present, unsure = stored.list_names(labels, sure=True), stored.list_names(labels, sure=False)
    summary = ", ".join([*present, *(f"{name} (unsure)" for name in unsure)]) or "nothing heard"
    message = f"Not saved: you have answered this clip differently in the meantime ({summary})."
    return ConflictError(
        message, code="version-conflict", current={"version": stored.version, "present": present, "unsure": unsure}
    )


def _find_ranked_clip(
    session: Session, project: Project, actor: Actor, is_available: ColumnElement[bool]
) -> Clip | None:
    query = select_open_clips(session, project, user_id=actor.id).where(is_available).limit(1)
    while clip := session.scalar(query):
        if is_clip_unresolved(session, project, clip):
            return clip
        clip.open = False
    return None


def _list_assignment_conditions(session: Session, project: Project, actor: Actor) -> list[ColumnElement[bool]]:
    """Return conditions for the recordings assigned to `actor`, to nobody, then all, so that none is blocked."""
    if session.scalar(select(Assignment.user_id).where(Assignment.project_id == project.id).limit(1)) is None:
        return [true()]
    assigned = select(Assignment).where(Assignment.recording_id == Recording.id)
    return [assigned.where(Assignment.user_id == actor.id).exists(), ~assigned.exists(), true()]


def _is_available(project: Project, actor: Actor) -> ColumnElement[bool]:
    held = (Offer.state == "held") & (Offer.held_until > get_utc_now())
    settled_by_actor = (Offer.state != "held") & (Offer.user_id == actor.id)
    # With EXISTS, Postgres scans the whole offers table.
    blocking_offer_id = (
        select(Offer.id).where(Offer.clip_id == Clip.id, or_(held, settled_by_actor)).limit(1).scalar_subquery()
    )
    return blocking_offer_id.is_(None) & is_audible(project)
