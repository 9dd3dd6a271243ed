from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.pending import PENDING_RESPONSES, read_when_ready
from callbox.api.schemas import Id
from callbox.features.adjudication.agreement import measure_agreement
from callbox.features.adjudication.schemas import Agreement, CaseOut
from callbox.features.adjudication.service import AdjudicationQueue

router = APIRouter(tags=["Second opinions"])


@router.get(
    "/projects/{project_id}/agreement",
    operation_id="get_agreement",
    response_model=Agreement,
    responses=PENDING_RESPONSES,
)
def get_agreement(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Agreement | Response:
    """Compare blind answers on the same clips, by label and by person."""
    return read_when_ready(backend, lambda session: measure_agreement(session, actor=actor, project_id=project_id))


@router.get(
    "/projects/{project_id}/cases", operation_id="list_cases", response_model=Page[CaseOut], responses=PENDING_RESPONSES
)
def list_cases(
    backend: BackendDependency, actor: CurrentUser, project_id: Id, paging: PagingDependency
) -> Page[CaseOut] | Response:
    """List the disagreements and unsure answers that wait for `POST /recordings/{id}/decisions`, oldest first."""

    def load_page(session: Session) -> Page[CaseOut]:
        queue, end = AdjudicationQueue(session, actor=actor, project_id=project_id), paging.after_id + paging.limit
        return Page(
            items=queue.describe_items(slice(paging.after_id, end)), next=str(end) if end < len(queue) else None
        )

    return read_when_ready(backend, load_page)
