"""Weighted, regularised logistic regression for all labels at once."""

import numpy as np
from jaxtyping import Float

_LINE_SEARCH_STEPS = 3
# No step moves a logit further than this.
_MAX_STEP_LOGITS = 8.0


def sigmoid(logits: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
    """Return the logistic function of `logits`. NumPy's vectorized tanh is several times as fast as SciPy's expit."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def _compute_column_dots(
    left: Float[np.ndarray, "n labels"], right: Float[np.ndarray, "n labels"]
) -> Float[np.ndarray, "labels"]:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def fit_logistic(
    features: Float[np.ndarray, "examples dimensions"],
    targets: Float[np.ndarray, "examples labels"],
    weights: Float[np.ndarray, "examples labels"],
    *,
    offsets: Float[np.ndarray, "examples labels"],
    penalty: float,
    steps: int,
) -> Float[np.ndarray, "dimensions labels"]:
    """Minimise each label's weighted cross-entropy of `offsets + features @ w`, plus `penalty * |w|² / 2`.

    Conjugate gradients, with a step length for each label: a step costs two matrix products however many labels there
    are, and the line search works on logits alone.
    """
    solution = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    direction, last_gradient = np.zeros_like(solution), np.zeros_like(solution)
    logits = offsets.astype(np.float32)
    for _ in range(steps):
        gradient = features.T @ (weights * (sigmoid(logits) - targets)) + penalty * solution
        momentum = _compute_column_dots(gradient, gradient - last_gradient) / (
            _compute_column_dots(last_gradient, last_gradient) + 1e-12
        )
        direction = np.clip(momentum, 0, 10) * direction - gradient
        change = features @ direction
        weighted_change = weights * change
        penalty_slope, penalty_curvature = (
            penalty * _compute_column_dots(solution, direction),
            penalty * _compute_column_dots(direction, direction) + 1e-12,
        )
        highest = _MAX_STEP_LOGITS / (np.abs(change).max(axis=0, initial=0) + 1e-12)
        lowest, length = -highest, np.zeros_like(highest)
        for _ in range(_LINE_SEARCH_STEPS):
            probabilities = sigmoid(logits + length * change)
            slope = (
                _compute_column_dots(weighted_change, probabilities - targets)
                + penalty_slope
                + length * penalty_curvature
            )
            curvature = (
                _compute_column_dots(weighted_change * change, probabilities * (1 - probabilities)) + penalty_curvature
            )
            # At low curvature Newton's step overshoots and oscillates; bisect when it leaves the bracket.
            lowest, highest = np.where(slope < 0, length, lowest), np.where(slope < 0, highest, length)
            newton = length - slope / curvature
            length = np.where((lowest <= newton) & (newton <= highest), newton, (lowest + highest) / 2)
        solution += length * direction
        logits += length * change
        last_gradient = gradient
    return solution
