from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id
from callbox.features.annotations.label_usage import service

router = APIRouter(tags=["Labels"])


@router.delete("/labels/{label_id}", operation_id="remove_label", status_code=204)
def remove_label(backend: BackendDependency, actor: CurrentUser, label_id: Id) -> None:
    """Remove a label that no annotation, decision or review of its own uses. Adding its name brings it back."""
    with backend.write() as session:
        service.remove_label(session, actor=actor, label_id=label_id)
