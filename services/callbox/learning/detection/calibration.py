"""Convert a score to the probability that a detection is correct."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from callbox.learning.classifiers.logistic import fit_logistic, sigmoid
from callbox.learning.detection.sampling import to_logits

MIN_ANSWERS_PER_CLASS = 5
# Only keeps the slope finite if the answers are linearly separable.
_PENALTY = 0.05


@dataclass(frozen=True)
class Calibration:
    """A linear map from the score's log-odds to the log-odds of being correct."""

    intercept: float
    slope: float

    def predict_probabilities(self, scores: Float[np.ndarray, "detections"]) -> Float[np.ndarray, "detections"]:
        return sigmoid(self.intercept + self.slope * to_logits(scores))


def fit_calibration(
    scores: Float[np.ndarray, "answers"], is_correct: Bool[np.ndarray, "answers"]
) -> Calibration | None:
    """Fit a calibration, or return None if a class has too few answers. Stratification by score needs no weights."""
    if min(is_correct.sum(), (~is_correct).sum()) < MIN_ANSWERS_PER_CLASS:
        return None
    odds = to_logits(scores)
    features = np.column_stack([np.ones(len(odds)), odds - odds.mean()]).astype(np.float32)
    targets = is_correct[:, None].astype(np.float32)
    ones = np.ones_like(targets)
    middle, slope = fit_logistic(features, targets, ones, offsets=0 * ones, penalty=_PENALTY, steps=50)[:, 0].tolist()
    return Calibration(middle - slope * float(odds.mean()), slope)
