from typing import Any

from fastapi import APIRouter, Response

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.queue import service
from callbox.features.queue.schemas import AnswerIn, OfferOut, build_offer_response

router = APIRouter(tags=["Queue"])


@router.post(
    "/projects/{project_id}/queue/next",
    operation_id="next_clip",
    response_model=OfferOut,
    responses={204: {"description": "No clip is left"}},
)
def offer_next_clip(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Any:
    """Take a clip. Each call takes another, and one that goes unanswered for ten minutes returns to the queue."""
    with backend.write() as session:
        offer = service.offer_next_clip(
            session, actor=actor, project_id=project_id, lease_s=backend.settings.clip_lease_s
        )
        return build_offer_response(session, offer) if offer else Response(status_code=204)


@router.post("/queue/{offer_id}/answer", operation_id="answer_clip")
def answer_clip(backend: BackendDependency, actor: CurrentUser, offer_id: Id, body: AnswerIn) -> OfferOut:
    """Two empty lists mean that nothing is there. A second answer replaces the first, unless `version` is stale."""
    with backend.write() as session:
        offer, notice = service.answer_offer(session, actor=actor, offer_id=offer_id, **body.model_dump())
        return build_offer_response(session, offer, notice)


@router.post("/queue/{offer_id}/renew", operation_id="renew_clip")
def renew_clip(backend: BackendDependency, actor: CurrentUser, offer_id: Id) -> OfferOut:
    """Hold a clip for another ten minutes. If you have lost it, `notice` says why."""
    lease_s = backend.settings.clip_lease_s
    with backend.write() as session:
        offer, notice = service.renew_offer(session, actor=actor, offer_id=offer_id, lease_s=lease_s)
        return build_offer_response(session, offer, notice)


@router.post("/queue/{offer_id}/skip", operation_id="skip_clip")
def skip_clip(backend: BackendDependency, actor: CurrentUser, offer_id: Id) -> OfferOut:
    with backend.write() as session:
        offer = service.skip_offer(session, actor=actor, offer_id=offer_id)
        return build_offer_response(session, offer)


@router.post("/queue/{offer_id}/undo", operation_id="undo_clip")
def undo_clip(backend: BackendDependency, actor: CurrentUser, offer_id: Id) -> OfferOut:
    """Take back an answer or a skip, and hold the clip again. 409 if a colleague has taken the skipped clip."""
    with backend.write() as session:
        offer = service.undo_offer(session, actor=actor, offer_id=offer_id, lease_s=backend.settings.clip_lease_s)
        return build_offer_response(session, offer)
