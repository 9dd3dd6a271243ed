"""Classification metrics on windows with known labels."""

import numpy as np
from jaxtyping import Bool, Float, Int


def count_confusion(
    predicted: Bool[np.ndarray, "windows labels"], ground_truth: Bool[np.ndarray, "windows labels"]
) -> Int[np.ndarray, "labels 3"]:
    """Count true positives, false positives and false negatives."""
    hits = (predicted & ground_truth).sum(axis=0)
    return np.stack([hits, predicted.sum(axis=0) - hits, ground_truth.sum(axis=0) - hits], axis=-1)


def compute_f1(counts: Float[np.ndarray, "*any 3"]) -> Float[np.ndarray, "*any"]:
    """Return F1 from `count_confusion` counts; NaN for a label that never occurs."""
    hits, false_alarms, misses = np.moveaxis(counts, -1, 0)
    return np.where(hits + misses > 0, 2 * hits / np.maximum(2 * hits + false_alarms + misses, 1e-12), np.nan)


def compute_macro_f1(counts: Float[np.ndarray, "*any labels 3"]) -> Float[np.ndarray, "*any"]:
    return np.asarray(np.nanmean(compute_f1(counts), axis=-1))


def compute_average_precision(
    scores: Float[np.ndarray, "windows labels"], ground_truth: Bool[np.ndarray, "windows labels"]
) -> Float[np.ndarray, "labels"]:
    """Return the mean precision at each positive's score, with ties grouped; NaN for a label that never occurs."""
    result = np.full(ground_truth.shape[1], np.nan)
    for label in np.flatnonzero(ground_truth.any(axis=0)):
        all_scores, positives = np.sort(scores[:, label]), np.sort(scores[ground_truth[:, label], label])
        true_positives = len(positives) - np.searchsorted(positives, positives)
        result[label] = np.mean(true_positives / (len(all_scores) - np.searchsorted(all_scores, positives)))
    return result
