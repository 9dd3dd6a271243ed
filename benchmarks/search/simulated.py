"""A simulated validator who always answers with the ground truth."""

import numpy as np

from callbox.features.detections.clips import CLIPS_PER_PAGE
from callbox.learning.detection.precision import (
    Precision,
    StratumCounts,
    compute_precision_curve,
    find_lowest_threshold,
)
from callbox.learning.detection.sampling import assign_strata, compute_strata_edges, plan_next_draws


def simulate_validation(
    scores: np.ndarray,
    is_correct: np.ndarray,
    *,
    target_precision: float,
    max_answers: int,
    rng: np.random.Generator,
    stop_early: bool = True,
) -> list[Precision]:
    """Answer as the page asks, four pages to a draw, and look at the evidence after every page."""
    edges = compute_strata_edges(scores)
    strata = assign_strata(scores, edges)
    sizes = np.bincount(strata)
    cumulative_correct = [
        np.cumsum(np.append(0, rng.permutation(is_correct[strata == stratum]))) for stratum in range(len(edges))
    ]
    answered, waiting, curve = 0 * sizes, [], []
    while answered.sum() < min(max_answers, sizes.sum()):
        waiting = waiting or plan_next_draws(
            curve, target_precision, sizes=sizes, drawn=answered, max_draws=sizes, count=4 * CLIPS_PER_PAGE
        )
        answered, waiting = (
            answered + np.bincount(waiting[:CLIPS_PER_PAGE], minlength=len(edges)),
            waiting[CLIPS_PER_PAGE:],
        )
        correct_counts = np.array([counts[count] for counts, count in zip(cumulative_correct, answered, strict=True)])
        curve = compute_precision_curve(StratumCounts(edges, sizes, answered, correct_counts, 0 * sizes))
        if stop_early and find_lowest_threshold(curve, target_precision):
            break
    return curve
