"""F-scores of seconds and of boxes."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from callbox.learning.maps.boxes import compute_iou

MATCH_IOU = 0.3


def compute_f_score(correct: int, proposed: int, true: int) -> float:
    return 2 * correct / max(1, proposed + true)


def find_best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the middle of the thresholds within 0.01 of the best F-score, because the best one overfits."""
    order = np.argsort(-scores)
    f_scores = 2 * truth[order].cumsum() / (np.arange(1, len(order) + 1) + truth.sum())
    good = scores[order][f_scores >= f_scores.max() - 0.01]
    return float(good[0] + good[-1]) / 2


def match_pairs(allowed: np.ndarray, quality: np.ndarray) -> list[tuple[int, int]]:
    """Match one to one: as many allowed pairs as can be, and the best among equals."""
    rows, columns = linear_sum_assignment(allowed * (1 + quality / (1 + len(allowed))), maximize=True)
    return [(row, column) for row, column in zip(rows, columns, strict=True) if allowed[row, column]]


def match_boxes(proposed, true) -> list[tuple[int, int]]:
    overlap = compute_iou(proposed, true)
    return match_pairs(overlap >= MATCH_IOU, overlap)


def compute_box_f_score(proposed, true) -> float:
    return compute_f_score(len(match_boxes(proposed, true)), len(proposed), len(true))
