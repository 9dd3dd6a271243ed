"""Estimate each label's precision, recall and learning curve on held-out recordings."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float, Int

from callbox.learning.classifiers.model import Prior, TrainingLabels
from callbox.learning.classifiers.training import train_classifier
from callbox.learning.evaluation.metrics import compute_f1, count_confusion
from callbox.learning.evaluation.quality import Accuracy, LabelQuality, Outlook, Quality, Share
from callbox.learning.scoring import score_blocks

FOLD_COUNT = 5
CURVE_SHARES = (0.125, 0.25, 0.5, 1.0)
# Below these counts, no proportion or curve is reported.
MIN_WINDOWS = 5
MIN_RECORDINGS = 2
MIN_CURVE_EXAMPLES = 10
# A flat curve from fewer positives than this may be flat by chance.
MIN_PLATEAU_POSITIVES = 30
RISING_F1 = 0.02
LEARNT_F1 = 0.95
_Z = 1.96


def estimate_quality(
    pool: Float[np.ndarray, "windows dimensions"],
    training_labels: TrainingLabels,
    *,
    recording_ids: Int[np.ndarray, "windows"],
    is_random: Bool[np.ndarray, "examples labels"],
    prior: Prior | None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Quality:
    """Cross-validate by recording. Rows with 0 in `recording_ids` are unused."""
    known = training_labels.weights >= 1
    present = known & (training_labels.targets > 0)
    # A box shows presence, but only a review could have revealed a false positive.
    reviewed = known if training_labels.unreviewed is None else known & ~training_labels.unreviewed[:, None]
    recordings = recording_ids[training_labels.rows]
    labelled = np.asarray(known.any(axis=1))
    predicted, sizes = _predict_held_out(pool, training_labels, recording_ids, prior, on_progress)
    curves = compute_f1(
        np.stack([count_confusion(predictions & reviewed, present & reviewed) for predictions in predicted])
    )
    detected = predicted[-1]

    def compute_label_quality(label: int) -> LabelQuality:
        checked, absent = present[:, label] & reviewed[:, label], known[:, label] & ~present[:, label]

        def compute_accuracy(mask: np.ndarray) -> Accuracy:
            precision = estimate_proportion(
                present[:, label], detected[:, label] & reviewed[:, label] & mask, recordings
            )
            # With almost no known negatives, any model would have perfect precision.
            can_be_wrong = (absent & mask).sum() >= MIN_WINDOWS
            return Accuracy(
                precision=precision if can_be_wrong else Share(precision.hits, precision.total),
                recall=estimate_proportion(detected[:, label], present[:, label] & mask, recordings),
            )

        has_enough_recordings = len(np.unique(recordings[checked])) >= MIN_RECORDINGS
        curve = (
            curves[:, label].tolist()
            if has_enough_recordings and min(checked.sum(), absent.sum()) >= MIN_CURVE_EXAMPLES
            else []
        )
        return LabelQuality(
            present=int(present[:, label].sum()),
            absent=int(absent.sum()),
            recordings=len(np.unique(recordings[present[:, label]])),
            all_clips=compute_accuracy(labelled),
            random_clips=compute_accuracy(is_random[:, label]),
            curve=curve,
            outlook=classify_outlook(curve, positives=int(checked.sum())),
            has_prior=bool(prior and prior.known[label]),
        )

    return Quality(
        windows=int(labelled.sum()),
        random_windows=int((known & is_random).any(axis=1).sum()),
        recordings=len(np.unique(recordings[labelled])),
        curve_windows=sizes,
        labels=[compute_label_quality(label) for label in range(known.shape[1])],
    )


def _predict_held_out(
    pool: Float[np.ndarray, "windows dimensions"],
    training_labels: TrainingLabels,
    recording_ids: Int[np.ndarray, "windows"],
    prior: Prior | None,
    on_progress: Callable[[float], None],
) -> tuple[Bool[np.ndarray, "shares examples labels"], list[int]]:
    """Return the out-of-fold predictions, and the mean training size, for each of `CURVE_SHARES`."""
    recordings, sizes = np.unique(recording_ids[training_labels.rows], return_counts=True)
    rng = np.random.default_rng(0)
    # Round-robin by size to balance the folds, with random ties so that no fold is one hour of every day.
    order = np.lexsort((rng.random(len(recordings)), sizes))
    folds = [recordings[order[first::FOLD_COUNT]] for first in range(min(FOLD_COUNT, len(recordings)))]
    draws = rng.random(len(training_labels.rows))
    example_indices = np.zeros(len(pool), np.int32)
    example_indices[training_labels.rows] = np.arange(len(training_labels.rows))
    predicted = np.zeros((len(CURVE_SHARES), *training_labels.targets.shape), bool)
    for fold_index, fold in enumerate(folds):
        in_fold = np.isin(recording_ids, fold)
        held_out = np.zeros(len(pool), bool)
        held_out[training_labels.rows] = in_fold[training_labels.rows]
        for step, share in enumerate(CURVE_SHARES):
            examples = training_labels.select_examples(np.flatnonzero(~in_fold[training_labels.rows] & (draws < share)))
            model = train_classifier(pool, examples, live=(recording_ids > 0) & ~in_fold, prior=prior, seed=fold_index)
            for rows, logits in score_blocks(pool, model.weights, model.bias, mask=held_out):
                predicted[step, example_indices[rows]] = logits > 0
            on_progress((fold_index + share) / len(folds))
    training_size = len(training_labels.rows) * (1 - 1 / max(len(folds), 1))
    return predicted, [round(share * training_size) for share in CURVE_SHARES]


def estimate_proportion(
    hits: Bool[np.ndarray, "examples"], mask: Bool[np.ndarray, "examples"], recordings: Int[np.ndarray, "examples"]
) -> Share:
    """Return the proportion of `hits` in `mask`, with a Wilson interval widened for correlation within recordings."""
    hit_count, total = int((hits & mask).sum()), int(mask.sum())
    _, groups, totals = np.unique(recordings[mask], return_inverse=True, return_counts=True)
    if total < MIN_WINDOWS or len(totals) < MIN_RECORDINGS:
        return Share(hit_count, total)
    share = hit_count / total
    residuals = np.bincount(groups, hits[mask]) - share * totals
    variance = len(totals) / (len(totals) - 1) * np.square(residuals).sum() / total**2
    if 0 < hit_count < total:
        effective_size = min(total, share * (1 - share) / max(variance, 1e-12))
    else:  # Equal outcomes give no correlation estimate: assume the worst, one sample per recording.
        effective_size = total**2 / np.square(totals).sum()
    centre = (share + _Z**2 / (2 * effective_size)) / (1 + _Z**2 / effective_size)
    margin = (
        _Z
        * np.sqrt(share * (1 - share) / effective_size + _Z**2 / (4 * effective_size**2))
        / (1 + _Z**2 / effective_size)
    )
    return Share(hit_count, total, share, (float(max(centre - margin, 0)), float(min(centre + margin, 1))))


def classify_outlook(curve: list[float], *, positives: int) -> Outlook:
    """Classify whether more labelling would help, from the F1 gain over the last two doublings in `curve`."""
    if not curve:
        return "too_few"
    if curve[-1] >= LEARNT_F1:
        return "learnt"
    if (curve[-1] - curve[-3]) / 2 >= RISING_F1:
        return "rising"
    return "level" if positives >= MIN_PLATEAU_POSITIVES else "too_few"
