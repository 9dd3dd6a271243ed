"""Draw a sample of a label's detections, count the answers, and save the threshold that they support."""

import io
import secrets
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError
from callbox.features.annotations.resolution.clip_states import UNSURE
from callbox.features.annotations.resolution.window_states import PRESENT, UNKNOWN
from callbox.features.detections.results import DetectorResults, get_results
from callbox.features.detections.tables import Threshold, ValidationSample
from callbox.features.labels.tables import Label
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import ModelVersion
from callbox.intervals import find_overlapping
from callbox.learning.detection.calibration import Calibration, fit_calibration
from callbox.learning.detection.merging import DETECTION_DTYPE, Detections, build_detections, get_clip_spans
from callbox.learning.detection.precision import (
    Precision,
    StratumCounts,
    compute_precision_curve,
    find_lowest_threshold,
)
from callbox.learning.detection.sampling import assign_strata, compute_strata_edges, plan_next_draws
from callbox.storage.blobs import BlobStore

RESERVE_PER_STRATUM = 500
_MIN_ANSWERS_FOR_ESTIMATE = 20


@dataclass(frozen=True)
class Validation:
    sample: ValidationSample
    # The drawn detections in order, without the unanswered ones that are no longer playable.
    drawn: Detections
    states: Int[np.ndarray, "drawn"]
    # The count of answers before the first unanswered clip. Skipping hard clips would inflate precision.
    counted: int
    tally: StratumCounts
    curve: list[Precision]
    calibration: Calibration | None

    @property
    def waiting(self) -> Detections:
        waiting: Detections = self.drawn[self.states == UNKNOWN]
        return waiting

    def explain_shortfall(self, target_precision: float) -> str | None:
        """Return why no threshold reaches `target_precision`, or None if one does."""
        if find_lowest_threshold(self.curve, target_precision):
            return None
        if all(point.high < target_precision for point in self.curve):
            return (
                f"No threshold reaches {target_precision:.0%} precision. "
                "Label more examples, and run a newer model version."
            )
        # Rounded as the page shows them.
        estimates = [round(100 * point.estimate) / 100 for point in self.curve if point.estimate is not None]
        if self.counted >= _MIN_ANSWERS_FOR_ESTIMATE and estimates and max(estimates) < target_precision:
            return (
                f"So far no threshold looks better than {max(estimates):.0%}, so more answers are "
                f"unlikely to show {target_precision:.0%}. "
                "Label more examples and run a newer model version, or ask for less."
            )
        best = max(point.low for point in self.curve)
        exhausted = self.counted >= self.tally.sizes.sum()
        advice = "Every detection has been heard: add recordings" if exhausted else "Answer more clips"
        return (
            f"The evidence is too thin for {target_precision:.0%} precision: {self.counted} answers "
            f"support {np.floor(best * 100):.0f}% at best. {advice}, or ask for less."
        )


def explain_channel_mismatch(results: DetectorResults) -> str | None:
    """Return a message if the detector's channel differs from the project's, which is the one the grid plays."""
    detector_channel, project_channel = results.detector.channel + 1, results.project.channel + 1
    if detector_channel == project_channel:
        return None
    advice = "undo the imports and import them again" if results.is_imported else "run a newer model version"
    return (
        f"These detections are on channel {detector_channel}, but the project now plays channel {project_channel}, "
        f"so new answers would not count. Change the channel back, or {advice}."
    )


def load_validation(results: DetectorResults, label: Label) -> Validation | None:
    samples = select(ValidationSample).where(
        ValidationSample.detector_id == results.detector.id, ValidationSample.label_id == label.id
    )
    sample = results.session.scalar(samples.order_by(ValidationSample.id.desc()).limit(1))
    if sample is None or not results.is_sample_valid(sample):
        return None
    drawn = np.frombuffer(sample.reserve, DETECTION_DTYPE)[sample.drawn]
    states = results.load_clip_states(label, drawn)
    is_included = (states != UNKNOWN) | _is_playable(results, drawn)
    drawn, states = drawn[is_included], states[is_included]

    counted = int(np.argmax(np.append(states, UNKNOWN) == UNKNOWN))
    scores, counted_states = drawn["score"][:counted], states[:counted]
    edges = np.array(sample.edges)
    strata = assign_strata(scores, edges)
    counts = (
        np.bincount(subset, minlength=len(edges))
        for subset in (strata, strata[counted_states == PRESENT], strata[counted_states == UNSURE])
    )
    tally = StratumCounts(edges, np.array(sample.sizes), *counts)
    return Validation(
        sample,
        drawn,
        states,
        counted,
        tally,
        compute_precision_curve(tally),
        fit_calibration(scores, counted_states == PRESENT),
    )


def draw_sample(
    session: Session,
    blobs: BlobStore,
    *,
    actor: Actor,
    detector_id: int,
    label: str,
    count: int,
    target_precision: float,
    afresh: bool,
) -> None:
    """Draw `count` more clips: evenly over the strata at first, then where they can prove `target_precision`."""
    results = get_results(session, actor=actor, detector_id=detector_id, role="reviewer")
    lock_project(session, results.project)
    target_label = results.get_label(label)
    if reason := explain_channel_mismatch(results):
        raise ConflictError(reason, code="channel-mismatch")
    earlier = None if afresh else load_validation(results, target_label)
    sample = earlier.sample if earlier else _create_sample(results, blobs, target_label, actor)
    strata = assign_strata(np.frombuffer(sample.reserve, DETECTION_DTYPE)["score"], np.array(sample.edges))
    capacities, drawn = np.bincount(strata), np.bincount(strata[sample.drawn], minlength=len(sample.edges))
    curve = earlier.curve if earlier else []
    order = plan_next_draws(
        curve, target_precision, sizes=np.array(sample.sizes), drawn=drawn, max_draws=capacities, count=count
    )
    if not order:
        raise ConflictError("Every detection that this sample holds has been drawn.", code="sample-exhausted")
    unused = [iter(np.flatnonzero(strata == stratum)[first:].tolist()) for stratum, first in enumerate(drawn)]
    sample.drawn = [*sample.drawn, *(next(unused[stratum]) for stratum in order)]
    session.add(sample)
    session.flush()


def save_threshold(
    session: Session, *, actor: Actor, detector_id: int, label: str, target_precision: float
) -> Threshold:
    """Save the lowest threshold whose interval reaches `target_precision`, or raise `ConflictError`."""
    results = get_results(session, actor=actor, detector_id=detector_id, role="reviewer")
    target_label = results.get_label(label)
    validation = load_validation(results, target_label)
    if validation is None:
        raise ConflictError(
            f"Draw a sample of the detections of “{target_label.name}” and answer it first.", code="sample-missing"
        )
    point = find_lowest_threshold(validation.curve, target_precision)
    if point is None:
        if reason := explain_channel_mismatch(results):
            raise ConflictError(reason, code="channel-mismatch")
        raise ConflictError(validation.explain_shortfall(target_precision) or "", code="precision-not-reached")
    supporting_indices = np.flatnonzero(validation.drawn["score"][: validation.counted] >= point.threshold)
    threshold = Threshold(
        sample_id=validation.sample.id,
        author_id=actor.id,
        score=point.threshold,
        wanted=target_precision,
        precision=point.estimate,
        low=point.low,
        high=point.high,
        answered=point.answered,
        intercept=validation.calibration and validation.calibration.intercept,
        slope=validation.calibration and validation.calibration.slope,
        clips=validation.drawn[supporting_indices].tobytes(),
        verdicts=validation.states[supporting_indices].tobytes(),
    )
    session.add(threshold)
    session.flush()
    return threshold


def _create_sample(results: DetectorResults, blobs: BlobStore, label: Label, actor: Actor) -> ValidationSample:
    detections = results.get_detections(label)
    eligible = detections[
        _is_playable(results, detections) & ~find_overlapping(detections, _load_training_windows(results, blobs))
    ]
    if not len(eligible):
        reason = "The model trained on all of its detections" if len(detections) else "It has no detections"
        raise ConflictError(f"There is nothing to validate for “{label.name}”. {reason}.", code="nothing-to-validate")
    seed = secrets.randbits(31)
    shuffled = eligible[np.random.default_rng(seed).permutation(len(eligible))]
    edges = compute_strata_edges(shuffled["score"])
    strata = assign_strata(shuffled["score"], edges)
    reserve = np.concatenate([shuffled[strata == stratum][:RESERVE_PER_STRATUM] for stratum in range(len(edges))])
    return ValidationSample(
        detector_id=results.detector.id,
        label_id=label.id,
        author_id=actor.id,
        seed=seed,
        parts=results.parts,
        label_ids=results.labels.list_group_ids(label),
        species=results.get_species(label),
        edges=edges.tolist(),
        sizes=np.bincount(strata).tolist(),
        left_out=len(detections) - len(eligible),
        reserve=reserve.tobytes(),
        drawn=[],
    )


def _is_playable(results: DetectorResults, detections: Detections) -> Bool[np.ndarray, "detections"]:
    index = results.recording_index
    is_available = np.append(results.analysed_mask & ~index.missing, False)[
        index.get_row_indices(detections["recording_id"])
    ]
    return np.asarray(is_available & ~find_overlapping(get_clip_spans(detections), index.muted))


def _load_training_windows(results: DetectorResults, blobs: BlobStore) -> Detections:
    if results.is_imported:
        return np.empty(0, DETECTION_DTYPE)
    version, grid = results.session.get_one(ModelVersion, results.detector.model_id), results.detector.grid
    with np.load(io.BytesIO(blobs.read(version.data_blob)), allow_pickle=False) as training_data:
        starts = training_data["window"] * grid.hop_s
        return build_detections(training_data["recording_id"], starts, starts + grid.length_s, 1.0)
