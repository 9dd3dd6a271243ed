from fastapi import APIRouter, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.pending import PENDING_RESPONSES, respond_when_ready
from callbox.api.schemas import Id
from callbox.features.annotations.schemas import AnnotationOut
from callbox.features.annotations.serialization import serialize_annotations
from callbox.features.proposals import service
from callbox.features.proposals.schemas import (
    CountIn,
    EditsIn,
    ProposalOut,
    RejectedOut,
    build_proposal_responses,
)

router = APIRouter(tags=["Proposals"])


@router.post(
    "/recordings/{recording_id}/proposals",
    operation_id="propose_boxes",
    response_model=Page[ProposalOut],
    responses=PENDING_RESPONSES,
)
def propose_boxes(
    backend: BackendDependency, actor: CurrentUser, recording_id: Id, body: CountIn | None = None
) -> Page[ProposalOut] | Response:
    """Propose boxes where none is yet, best first. None is an annotation until it is accepted."""

    def build_response() -> Page[ProposalOut]:
        offered = service.offer_proposals(
            backend, actor=actor, recording_id=recording_id, count=(body or CountIn()).count
        )
        with backend.read() as session:
            return Page(items=build_proposal_responses(session, offered))

    return respond_when_ready(backend, build_response)


@router.post("/proposals/{proposal_id}/accept", operation_id="accept_proposal", status_code=201)
def accept_proposal(
    backend: BackendDependency, actor: CurrentUser, proposal_id: Id, body: EditsIn | None = None
) -> AnnotationOut:
    """Make a proposal an annotation, as it is or edited."""
    edits = body.model_dump(exclude_unset=True) if body else {}
    with backend.write() as session:
        annotation = service.accept_proposal(session, actor=actor, proposal_id=proposal_id, edits=edits)
        return serialize_annotations(session, [annotation])[0]


@router.post("/proposals/{proposal_id}/reject", operation_id="reject_proposal")
def reject_proposal(backend: BackendDependency, actor: CurrentUser, proposal_id: Id) -> RejectedOut:
    """Turn a proposal down. It is not offered again, and the models learn from it; it clears nothing."""
    with backend.write() as session:
        return RejectedOut(batch_id=service.reject_proposal(session, actor=actor, proposal_id=proposal_id).id)
