"""Request and response schemas of the queue."""

from datetime import date, time

from pydantic import Field, field_validator
from sqlalchemy.orm import Session

from callbox.api.pagination import MAX_PAGE_SIZE
from callbox.api.schemas import Id, Name, RequestModel, ResponseModel
from callbox.features.labels.service import MAX_LABELS, lock_labels
from callbox.features.projects.tables import Project
from callbox.features.queue.stored_answers import load_stored_answer
from callbox.features.queue.tables import Offer, OfferState
from callbox.learning.strategies.names import StrategyName

_EXPLANATIONS = {
    "uncertain": "The model cannot tell whether {label} is here.",
    "rare": "This may be {label}, which has few examples so far.",
    "likely": "This is probably {label}, but sounds unlike the clips labelled so far.",
    "typical": "This is typical of a group of similar sounds.",
    "outlier": "This is the most unusual of a group of similar sounds.",
    "cluster": "Picked by chance from a group of similar sounds.",
    "coverage": "This sounds unlike the clips labelled so far.",
    "random": "Picked at random and shown without suggestions, to measure the model fairly.",
    "unranked": "Picked by chance while the model chooses the next clips.",
}


class QueuePlan(RequestModel):
    """An empty list or a null sets no limit. Dates and times are those on the clock at the site."""

    strategy: StrategyName = "default"
    focus: list[Name] = Field(default=[], max_length=MAX_LABELS, description="The labels to choose clips for")
    site_ids: list[Id] = Field(default=[], max_length=MAX_PAGE_SIZE, description="0 for recordings without a site")
    since: date | None = Field(default=None, description="The first day")
    until: date | None = Field(default=None, description="The last day")
    from_time: time | None = Field(default=None, description="May be later than `to_time`, to span midnight")
    to_time: time | None = None

    @field_validator("from_time", "to_time")
    @classmethod
    def _require_naive_time(cls, value: time | None) -> time | None:
        if value and value.tzinfo:
            raise ValueError("Give the time on the clock at the site, without a zone")
        return value


class AnswerIn(RequestModel):
    present: list[Name] = Field(default=[], max_length=MAX_LABELS)
    unsure: list[Name] = Field(default=[], max_length=MAX_LABELS)
    checked: list[Name] | None = Field(
        default=None,
        max_length=MAX_LABELS,
        description="The labels that were listened for. Default: all that existed when the clip was taken",
    )
    blind: bool = Field(default=True, description="False if other people's annotations were on show")
    version: int | None = Field(
        default=None, description="The clip's `version`. If your stored answer has changed since and differs: 409"
    )


class Suggestion(ResponseModel):
    label: str
    score: float


class OfferOut(ResponseModel):
    id: int
    recording_id: int
    start_s: float
    end_s: float
    reason: str = Field(description="Why it was offered, as a short code")
    explanation: str
    suggestions: list[Suggestion]
    state: OfferState
    batch_id: int | None = Field(description="The batch of its answer")
    present: list[str] = Field(description="In your stored answer on this span, which the next one replaces")
    unsure: list[str]
    version: int = Field(description="Changes with your stored answer; 0 without one")
    notice: str | None = Field(description="Why the clip is no longer yours alone, after a renewal or an answer")


def build_offer_response(session: Session, offer: Offer, notice: str | None = None) -> OfferOut:
    clip, labels = offer.clip, lock_labels(session, session.get_one(Project, offer.project_id))
    best_scores: dict[str, float] = {}
    for label_id, score in sorted(clip.scores.items(), key=lambda item: -item[1]):
        if int(label_id) in labels:
            best_scores.setdefault(labels.get_root(int(label_id)).name, score)
    explanation = _EXPLANATIONS.get(clip.reason, "Chosen by the model.")
    explanation = explanation.format(label=labels.get_name(clip.reason_label_id) or "a label")
    stored = load_stored_answer(session, offer, labels)
    if offer.state == "held" and stored.checked_ids:
        explanation += " You have answered it before for some labels, and your ticks are kept."
    return OfferOut(
        id=offer.id,
        recording_id=clip.recording_id,
        start_s=clip.start_s,
        end_s=clip.end_s,
        reason=clip.reason,
        explanation=explanation,
        suggestions=[Suggestion(label=name, score=score) for name, score in best_scores.items()],
        state=offer.state,
        batch_id=offer.batch_id,
        present=stored.list_names(labels, sure=True),
        unsure=stored.list_names(labels, sure=False),
        version=stored.version,
        notice=notice,
    )
