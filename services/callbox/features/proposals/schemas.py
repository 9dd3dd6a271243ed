"""Request and response schemas of the proposals."""

from collections.abc import Sequence

from pydantic import Field
from sqlalchemy.orm import Session

from callbox.api.schemas import Hertz, Id, Name, RequestModel, ResponseModel, Seconds
from callbox.features.labels.service import Labels
from callbox.features.proposals.tables import Proposal

MAX_COUNT = 1000


class CountIn(RequestModel):
    count: int = Field(default=10, ge=1, le=MAX_COUNT)


class EditsIn(RequestModel):
    """Only the fields that are sent differ from the proposal."""

    # Another schema has this class name, so OpenAPI prefixes the module path. This keeps the published name.
    __module__ = "callbox.features.maps.proposal_routes"

    start_s: Seconds = 0
    end_s: Seconds = 0
    low_hz: Hertz | None = None
    high_hz: Hertz | None = None
    label: Name | None = None
    label_id: Id | None = Field(default=None, description="In place of `label`")
    sure: bool = True


class RejectedOut(ResponseModel):
    batch_id: int = Field(description="Undo this batch to take the rejection back")


class ProposalOut(ResponseModel):
    id: int
    recording_id: int
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str | None = Field(default=None, description="Null for a sound that the model has no name for")
    label_id: int | None
    score: float = Field(description="From 0 to 1; an order, not a probability")
    model_version_id: int | None


def build_proposal_responses(session: Session, proposals: Sequence[Proposal]) -> list[ProposalOut]:
    if not proposals:
        return []
    labels = Labels(session, proposals[0].project_id)
    responses = [ProposalOut.model_validate(proposal) for proposal in proposals]
    for response in responses:
        if response.label_id is not None:
            label = labels.get_root(response.label_id)
            response.label, response.label_id = label.name, label.id
    return responses
