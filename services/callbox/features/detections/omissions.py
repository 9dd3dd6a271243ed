"""Why labels and thresholds are missing from a detector's results."""

from collections import defaultdict

from callbox.features.detections.results import DetectorResults
from callbox.features.detections.schemas import Omission
from callbox.features.detections.training_summary import get_trained_alias_ids


def explain_invalid_thresholds(results: DetectorResults) -> dict[int, str]:
    """Map the id of each label that had a threshold, and has no valid one now, to the reason."""
    reasons = {}
    for sample, _ in results.saved_thresholds:
        if results.is_imported and sample.parts != results.parts:
            cause = "results have been imported or an import undone since"
        elif not results.is_sample_valid(sample):
            cause = "the label has been merged, separated or matched to other species since"
        else:
            cause = "answers behind it have been undone, changed or disputed"
        reasons[results.labels.get_root(sample.label_id).id] = f"The saved threshold no longer applies: {cause}."
    return {label_id: reason for label_id, reason in reasons.items() if label_id not in results.thresholds}


def list_omissions(results: DetectorResults, *, requires_threshold: bool) -> list[Omission]:
    """Group by reason the labels that have no scores or, with `requires_threshold`, no valid threshold."""
    reasons = _explain_unscored_labels(results)
    if requires_threshold:
        invalid = explain_invalid_thresholds(results)
        for label in results.known_labels:
            if label.id not in results.thresholds:
                reason = invalid.get(label.id, "No validated threshold yet.")
                reasons[label.id] = f"{reason} Validate the label, or give a lowest score."
    names: defaultdict[str, list[str]] = defaultdict(list)
    for label in results.labels.current:
        if label.id in reasons:
            names[reasons[label.id]].append(label.name)
    return [Omission(reason=reason, labels=labels) for reason, labels in names.items()]


def _explain_unscored_labels(results: DetectorResults) -> dict[int, str]:
    unscored_ids = {label.id for label in results.labels.current} - {label.id for label in results.known_labels}
    if (version := results.version) is None:
        reason = "No imported detection has this name. If the tables use another, add it and merge the two labels."
        return dict.fromkeys(unscored_ids, reason)
    if results.detector.weights_blob is None:
        return dict.fromkeys(unscored_ids, "This model version has not run yet.")
    uses_priors = results.detector.embedder == "birdnet" and results.detector.speed == 1
    no_prior = ", and no BirdNET species was matched to it" if uses_priors else ""
    reasons = dict.fromkeys(unscored_ids, "Not a label when this model version was trained. Train and run a new one.")
    for label_ids in get_trained_alias_ids(version).values():
        reasons |= dict.fromkeys(
            label_ids, "Part of another label when this model version was trained. Train and run a new one."
        )
    reasons |= dict.fromkeys(
        version.label_ids,
        f"No example when this model version was trained{no_prior}. Annotate some, then train and run a new one.",
    )
    return {label_id: reasons[label_id] for label_id in unscored_ids}
