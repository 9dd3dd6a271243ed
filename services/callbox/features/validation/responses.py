"""Build the response schema of a validation, for pages and the REST API."""

from callbox.features.detections.clips import describe_clips
from callbox.features.detections.omissions import explain_invalid_thresholds
from callbox.features.detections.results import DetectorResults
from callbox.features.detections.schemas import ThresholdOut
from callbox.features.labels.tables import Label
from callbox.features.validation.schemas import CalibrationOut, PrecisionOut, StratumOut, ValidationOut
from callbox.features.validation.service import explain_channel_mismatch, load_validation
from callbox.learning.detection.precision import find_lowest_threshold


def describe_validation(
    results: DetectorResults, label: Label, *, target_precision: float, count: int
) -> ValidationOut:
    saved = results.thresholds.get(label.id)
    threshold = saved and ThresholdOut.model_validate(saved)
    invalid_reason = explain_invalid_thresholds(results).get(label.id)
    validation = load_validation(results, label)
    if validation is None:
        return ValidationOut(label=label.name, threshold=threshold, invalid_threshold_reason=invalid_reason)
    offer = find_lowest_threshold(validation.curve, target_precision)
    strata = zip(*(counts.tolist() for counts in vars(validation.tally).values()), strict=True)
    return ValidationOut(
        label=label.name,
        drawn=len(validation.drawn),
        answered=len(validation.drawn) - len(validation.waiting),
        counted=validation.counted,
        left_out=validation.sample.left_out,
        newer_recordings=validation.sample.parts != results.parts,
        waiting=describe_clips(results.session, results.project, validation.waiting[:count], None),
        strata=[StratumOut(**dict(zip(StratumOut.model_fields, row, strict=True))) for row in strata],
        curve=[PrecisionOut.model_validate(point) for point in validation.curve],
        calibration=validation.calibration and CalibrationOut.model_validate(validation.calibration),
        offer=offer and PrecisionOut.model_validate(offer),
        shortfall=None
        if offer
        else explain_channel_mismatch(results) or validation.explain_shortfall(target_precision),
        threshold=threshold,
        invalid_threshold_reason=invalid_reason,
    )
