"""The default classifier: a class-balanced logistic regression per label, initialized from the embedder's prior.

The constants were chosen on the tuning folds of benchmarks/datasets.py, and serve every project.
"""

import numpy as np
from jaxtyping import Bool, Float

from callbox.learning.classifiers.logistic import fit_logistic, sigmoid
from callbox.learning.classifiers.model import LinearModel, Prior, TrainingLabels
from callbox.learning.scoring import sample_rows

# Keeps retraining to a few seconds however many windows an import has labelled.
MAX_EXAMPLES = 20_000
_MAX_TARGET_CELLS = 10_000_000
STEPS = 15
PENALTY = 0.1
# Positives weigh (negatives / positives) to this power.
BALANCE = 0.75
# The constant feature that carries the bias, beside vectors of length about 1.
BIAS_FEATURE = 0.35
# The initial logit without a prior, and the offset of a prior: BirdNET scores quiet calls far below zero.
UNKNOWN_LOGIT = -2.5
PRIOR_LIFT = 3.5
# A model fitted to a few examples scores unseen positives much lower than those. Its logits are raised by this much
# after one example, and by half as much at FADE_POSITIVES.
FEW_SHOT_LIFT = 1.9
FEW_SHOT_LIFT_WITH_PRIOR = 1.0
FADE_POSITIVES = 15
# Random windows, which centre the vectors and serve as presumed negatives.
SAMPLE_ROWS = 256
MIN_NEGATIVES = 20
PRESUMED_PER_UNREVIEWED = 15.0
MAX_PRESUMED_WEIGHT = 0.3
# Stored with each model.
PARAMETERS = {
    "penalty": PENALTY,
    "balance": BALANCE,
    "steps": STEPS,
    "few_shot_lift": FEW_SHOT_LIFT,
    "prior_lift": PRIOR_LIFT,
}


def train_classifier(
    pool: Float[np.ndarray, "windows dimensions"],
    training_labels: TrainingLabels,
    *,
    live: Bool[np.ndarray, "windows"] | None = None,
    prior: Prior | None = None,
    seed: int,
) -> LinearModel:
    """Fit every label to `training_labels`. A label without examples keeps its prior, or has a constant score."""
    start, known = _build_initial_model(prior, dimensions=pool.shape[1], labels=training_labels.targets.shape[1])
    if not training_labels.weights.any():
        return start
    unlabelled = np.ones(len(pool), bool) if live is None else live.copy()
    unlabelled[training_labels.rows] = False
    training_labels = sample_training_examples(training_labels, seed=seed)
    sample = sample_rows(unlabelled, SAMPLE_ROWS, np.random.default_rng(seed))

    features = np.empty((len(training_labels.rows) + len(sample), pool.shape[1] + 1), np.float32)
    vectors = features[:, :-1]
    vectors[:] = pool[np.concatenate([training_labels.rows, sample])]
    offsets = start.compute_logits(vectors)
    centre, scale = _standardize_vectors(vectors)
    features[:, -1] = BIAS_FEATURE

    weights = _compute_example_weights(training_labels, start_probabilities=sigmoid(offsets))
    targets = np.zeros_like(weights)
    targets[: len(training_labels.rows)] = training_labels.targets * (training_labels.weights > 0)
    positives, negatives = training_labels.positives, weights.sum(axis=0) - training_labels.positives
    weights *= np.where(targets > 0, ((negatives + 1) / (positives + 1)) ** BALANCE, 1)
    used = len(weights) if weights[len(training_labels.rows) :].any() else len(training_labels.rows)
    fitted = fit_logistic(
        features[:used], targets[:used], weights[:used], offsets=offsets[:used], penalty=PENALTY, steps=STEPS
    )

    learnt = fitted[:-1] / scale
    lift = np.where(known, FEW_SHOT_LIFT_WITH_PRIOR, FEW_SHOT_LIFT) * (positives > 0) / (1 + positives / FADE_POSITIVES)
    bias = start.bias + BIAS_FEATURE * fitted[-1] - centre @ learnt + lift
    return LinearModel(start.weights + learnt, bias.astype(np.float32))


def sample_training_examples(training_labels: TrainingLabels, *, seed: int) -> TrainingLabels:
    """Return the subset of `training_labels` that `train_classifier` fits with `seed`."""
    return training_labels.sample_examples(
        min(MAX_EXAMPLES, _MAX_TARGET_CELLS // training_labels.targets.shape[1]), seed=seed
    )


def _build_initial_model(
    prior: Prior | None, *, dimensions: int, labels: int
) -> tuple[LinearModel, Bool[np.ndarray, "labels"]]:
    prior = prior or Prior(np.zeros((dimensions, labels)), np.zeros(labels), np.zeros(labels, bool))
    weights = np.where(prior.known, prior.weights, 0).astype(np.float32)
    bias = np.where(prior.known, prior.bias + PRIOR_LIFT, UNKNOWN_LOGIT).astype(np.float32)
    return LinearModel(weights, bias), prior.known


def _standardize_vectors(
    vectors: Float[np.ndarray, "examples dimensions"],
) -> tuple[Float[np.ndarray, "dimensions"], float]:
    """Centre `vectors` in place and scale them to an RMS norm of 1, so that one penalty suits any embedder."""
    centre = vectors[-SAMPLE_ROWS:].mean(axis=0)
    vectors -= centre
    typical = vectors[-SAMPLE_ROWS:]
    # Falls back on all vectors if the sample has no variance, as in a pool that is mostly digital silence.
    scale = max(_compute_rms_norm(typical), 0.25 * _compute_rms_norm(vectors)) or 1.0
    vectors /= scale
    return centre, scale


def _compute_rms_norm(vectors: Float[np.ndarray, "examples dimensions"]) -> float:
    return float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).mean()))


def _compute_example_weights(
    training_labels: TrainingLabels, *, start_probabilities: Float[np.ndarray, "all labels"]
) -> Float[np.ndarray, "all labels"]:
    """Return the weights of the examples, then of the sample, with presumed negatives where real ones are few."""
    example_count = len(training_labels.rows)
    unreviewed = np.zeros(example_count, bool) if training_labels.unreviewed is None else training_labels.unreviewed
    unreviewed_positives = training_labels.select_examples(np.flatnonzero(unreviewed)).positives
    missing_negatives = np.maximum(
        MIN_NEGATIVES + PRESUMED_PER_UNREVIEWED * unreviewed_positives - training_labels.negatives, 0
    )
    # Other labels' boxes are the best presumed negatives, being calls too. A high prior score lowers the weight.
    weights: np.ndarray = 1 - start_probabilities
    weights[:example_count] *= unreviewed[:, None] & (training_labels.weights == 0)
    weights *= np.minimum(missing_negatives / (weights.sum(axis=0) + 1e-6), MAX_PRESUMED_WEIGHT) * (
        training_labels.positives > 0
    )
    weights[:example_count] += training_labels.weights
    return weights
