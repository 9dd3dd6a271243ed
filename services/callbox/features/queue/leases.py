"""Renew a user's lease on a clip, or explain why it was lost."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from callbox.audio.io.info import resolve_analysis_channel
from callbox.features.accounts.tables import User
from callbox.features.projects.tables import Project
from callbox.features.queue.plans import is_within_limits, load_plan
from callbox.features.queue.stored_answers import get_clip_channel
from callbox.features.queue.tables import Clip, Offer, SecondOpinion
from callbox.features.recordings.tables import Recording
from callbox.features.speech.access_policy import is_shared, is_unmuted
from callbox.storage.schema import get_utc_now


def renew_lease(session: Session, project: Project, offer: Offer, lease_s: float) -> str | None:
    """Extend the lease on `offer` by `lease_s`, or end it and return the reason. The caller holds the project lock."""
    reason = _find_loss_reason(session, project, offer)
    offer.held_until = min(offer.held_until, get_utc_now()) if reason else compute_lease_end(lease_s)
    return reason


def describe_takeover(session: Session, offer: Offer) -> str | None:
    """Return a sentence that names the colleague who has taken over the clip of `offer`, or None if nobody has."""
    is_needed = _is_answer_needed(session, offer.clip)
    if is_needed and offer.state == "held" and offer.held_until > get_utc_now():
        return None
    colleagues = select(User.name).join(Offer, Offer.user_id == User.id)
    colleagues = colleagues.where(Offer.clip_id == offer.clip_id, Offer.id != offer.id).limit(1)
    if is_needed:
        name = session.scalar(colleagues.where(Offer.state == "held", Offer.held_until > get_utc_now()))
        return name and f"The clip has passed to {name}."
    name = session.scalar(colleagues.where(Offer.state == "answered"))
    return name and f"The clip has been answered by {name}."


def is_audible(project: Project) -> ColumnElement[bool]:
    unmuted = is_unmuted(project, Clip.recording_id, Clip.start_s, Clip.end_s)
    return (Recording.project_id == project.id) & is_shared(project) & unmuted


def compute_lease_end(lease_s: float) -> datetime:
    return get_utc_now() + timedelta(seconds=lease_s)


def _find_loss_reason(session: Session, project: Project, offer: Offer) -> str | None:
    if offer.state != "held":
        return f"You have already {offer.state} the clip, in another tab or from a script."
    clip = offer.clip
    audible = select(Recording).join(Clip, Clip.recording_id == Recording.id).where(is_audible(project))
    if (recording := session.scalar(audible.where(Clip.id == clip.id))) is None:
        return "The clip has been muted, or its recording has been withheld or deleted."
    if resolve_analysis_channel(project.channel, recording.channels) != get_clip_channel(clip, recording):
        return "The project listens to another channel since the clip was chosen."
    if not is_within_limits(load_plan(session, project.id), recording, clip.start_s):
        return "The clip is outside the limits of the queue's plan."
    if takeover := describe_takeover(session, offer):
        return takeover
    if not _is_answer_needed(session, clip):
        return "The clip has left the queue: the plan has changed, or its span has been reviewed."
    return None


def _is_answer_needed(session: Session, clip: Clip) -> bool:
    return clip.open or session.scalar(select(SecondOpinion.clip_id).filter_by(clip_id=clip.id)) is not None
