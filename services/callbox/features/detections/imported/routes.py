from typing import Annotated

from fastapi import APIRouter, Query

from callbox.api.dependencies import BackendDependency, CurrentUser, PagingDependency
from callbox.api.pagination import Page
from callbox.api.schemas import Id, Name
from callbox.features.detections.imported import service
from callbox.features.detections.imported.service import find_species_label
from callbox.features.detections.schemas import DetectionOut
from callbox.features.labels.service import Labels

router = APIRouter(tags=["Detections"])


@router.get("/projects/{project_id}/detections", operation_id="list_detections")
def list_detections(
    backend: BackendDependency,
    actor: CurrentUser,
    project_id: Id,
    paging: PagingDependency,
    recording_id: Id | None = None,
    species: Name | None = None,
    min_score: Annotated[float, Query(ge=0, le=1)] = 0,
) -> Page[DetectionOut]:
    """List a model's imported results. They are not annotations, and nothing learns from them."""
    with backend.read() as session:
        rows = service.list_detections(
            session,
            actor=actor,
            project_id=project_id,
            recording_id=recording_id,
            species=species,
            min_score=min_score,
            paging=paging,
        )
        labels = Labels(session, project_id)
        items = [DetectionOut.model_validate(detection) for detection in rows]
    for item in items:
        item.label = find_species_label(labels, item.species, item.common_name)
    return paging.build_page(items)
