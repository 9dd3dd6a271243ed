"""Estimate the precision above each threshold from a stratified sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betaincinv

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class StratumCounts:
    """Counts by stratum, the lowest first. `answered` includes the unsure."""

    edges: Float[np.ndarray, "strata"]
    sizes: Int[np.ndarray, "strata"]
    answered: Int[np.ndarray, "strata"]
    correct: Int[np.ndarray, "strata"]
    unsure: Int[np.ndarray, "strata"]


@dataclass(frozen=True)
class Precision:
    threshold: float
    detections: int
    answered: int
    # None until every stratum above the threshold has an answer.
    estimate: float | None
    low: float
    high: float


def compute_precision_curve(tally: StratumCounts) -> list[Precision]:
    """Return the estimated precision of the detections at or above each stratum edge.

    An unsure answer counts as wrong, except in the upper bound, so the interval holds whatever those clips are.
    """
    curve = []
    for first, edge in enumerate(tally.edges.tolist()):
        sizes, answered, correct, unsure = (
            counts[first:] for counts in (tally.sizes, tally.answered, tally.correct, tally.unsure)
        )
        estimate = float(sizes @ (correct / answered) / sizes.sum()) if answered.all() else None
        low, high = (
            _compute_lower_bound(sizes, answered, correct),
            1 - _compute_lower_bound(sizes, answered, answered - correct - unsure),
        )
        curve.append(Precision(edge, int(sizes.sum()), int(answered.sum()), estimate, low, high))
    return curve


def find_lowest_threshold(curve: Sequence[Precision], target_precision: float) -> Precision | None:
    """Return the lowest point of `curve` whose lower bound reaches `target_precision`."""
    return next((point for point in curve if point.low >= target_precision), None)


def _compute_lower_bound(
    sizes: Int[np.ndarray, "strata"], answered: Int[np.ndarray, "strata"], correct: Int[np.ndarray, "strata"]
) -> float:
    """Return a lower bound on weighted precision, with one wrong pseudo-answer where an answer weighs most.

    A beta distribution with the sum's mean and variance gives the bound; for one stratum it is Clopper-Pearson. There
    is no finite population correction, because a threshold also applies to future recordings.
    """
    weights, seen = sizes / sizes.sum(), np.maximum(answered, 1)
    if not correct.any():
        return 0.0
    seen[np.argmax(weights / seen * (correct > 0))] += 1
    shares = correct / seen
    mean, variance = weights @ shares, (weights**2 / (seen + 1)) @ (shares * (1 - shares))
    strength = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * strength, (1 - mean) * strength, _TAIL))
