from typing import Annotated

from fastapi import APIRouter, Query

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.schemas import Id, Name
from callbox.features.detections.results import get_results
from callbox.features.detections.schemas import MAX_CLIPS, ThresholdOut
from callbox.features.validation import service
from callbox.features.validation.responses import describe_validation
from callbox.features.validation.schemas import SampleIn, TargetPrecision, ThresholdIn, ValidationOut

router = APIRouter(tags=["Detections"])


@router.get("/detectors/{detector_id}/validation", operation_id="get_validation")
def get_validation(
    backend: BackendDependency,
    actor: CurrentUser,
    detector_id: Id,
    label: Name,
    precision: Annotated[TargetPrecision, Query()] = 0.9,
) -> ValidationOut:
    """Give a label's clips to answer, and its precision at each threshold so far."""
    with backend.read() as session:
        results = get_results(session, actor=actor, detector_id=detector_id)
        return describe_validation(results, results.get_label(label), target_precision=precision, count=MAX_CLIPS)


@router.post("/detectors/{detector_id}/validation", operation_id="draw_sample")
def draw_sample(backend: BackendDependency, actor: CurrentUser, detector_id: Id, body: SampleIn) -> ValidationOut:
    """Draw clips of a label's detections, stratified by score, or add to those drawn."""
    with backend.write() as session:
        service.draw_sample(
            session,
            backend.blobs,
            actor=actor,
            detector_id=detector_id,
            label=body.label,
            count=body.count,
            target_precision=body.precision,
            afresh=body.afresh,
        )
    return get_validation(backend, actor, detector_id, body.label, body.precision)


@router.post("/detectors/{detector_id}/thresholds", operation_id="save_threshold", status_code=201)
def save_threshold(backend: BackendDependency, actor: CurrentUser, detector_id: Id, body: ThresholdIn) -> ThresholdOut:
    """Save the lowest threshold whose 95% interval reaches the precision. 409 if the answers cannot show one."""
    with backend.write() as session:
        return ThresholdOut.model_validate(
            service.save_threshold(
                session, actor=actor, detector_id=detector_id, label=body.label, target_precision=body.precision
            )
        )
