from typing import Literal

from pydantic import Field

from callbox.api.schemas import ResponseModel
from callbox.features.annotations.resolution.author_states import Opinion


class LabelAgreement(ResponseModel):
    """Counts are of pairs of answers that both checked for the label."""

    label: str
    both: int = Field(description="Both people heard it")
    one: int
    neither: int
    unsure: int = Field(description="At least one was unsure. These count towards neither figure")
    on_presence: float | None = Field(description="The chance that the other heard it too, given that one did")
    kappa: float | None = Field(description="Fleiss', which suits pairs that are different people from clip to clip")


class PersonAgreement(ResponseModel):
    user_id: int
    name: str
    compared: int = Field(description="Pairs of answers")
    agreed: int = Field(description="Those with no label that one was sure of and the other ruled out")
    only_they_heard: int = Field(description="Labels in those pairs")
    only_other_heard: int
    upheld: int = Field(description="Differences that a reviewer has decided in their favour")
    overruled: int


class Agreement(ResponseModel):
    clips: int = Field(description="Answered blind by more than one person")
    labels: list[LabelAgreement]
    people: list[PersonAgreement] = Field(description="Only your own, unless you are a reviewer or an owner")


Reason = Literal["disagreement", "disputed", "unsure", "removed"]


class OpinionOut(ResponseModel):
    author: str
    opinion: Opinion


class CaseOut(ResponseModel):
    recording_id: int
    recording: str
    duration_s: float = Field(description="Of the recording")
    channel: int
    start_s: float
    end_s: float
    label: str
    reason: Reason = Field(description="`removed`: an annotation that a review had endorsed is gone")
    opinions: list[OpinionOut]
    own_work: bool = Field(description="You gave one of the opinions, so another reviewer has to decide")
    seen_batch_id: int = Field(description="Send it with the decision, which is then refused if another came first")
