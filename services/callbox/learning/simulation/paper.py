"""The classifier of Kath, Gouvêa and Sonntag's "Active Learning in Multi-label Classification of Bioacoustic Data".

One dense layer on raw vectors, binary cross-entropy and Keras' default Adam. The paper gives the epoch limit and the
stopping rule; the batch size, the validation share and the first watched epoch are those of the authors' code.
"""

import math

import numpy as np
from jaxtyping import Float

from callbox.learning.classifiers.logistic import sigmoid
from callbox.learning.classifiers.model import LinearModel, TrainingLabels

MAX_EPOCHS = 1000
FIRST_MONITORED_EPOCH = 50
EARLY_STOPPING_EPOCHS = 10
MIN_DELTA = 0.1
VALIDATION_SHARE = 0.2
BATCH = 64


class Adam:
    """Keras' defaults, updating the parameters in place."""

    RATE, BETA_1, BETA_2, EPSILON = 1e-3, 0.9, 0.999, 1e-7

    def __init__(self, parameters: np.ndarray) -> None:
        self._parameters = parameters
        # Both moments are kept without their factor (1 - beta), which saves two passes over them per step.
        self._first, self._second = np.zeros_like(parameters), np.zeros_like(parameters)
        self._steps = 0

    def apply_gradient(self, gradient: np.ndarray) -> None:
        """Take one step, using `gradient` as scratch space."""
        self._steps += 1
        self._first *= self.BETA_1
        self._first += gradient
        self._second *= self.BETA_2
        self._second += np.square(gradient, out=gradient)
        rate = self.RATE * math.sqrt(1 - self.BETA_2**self._steps) / (1 - self.BETA_1**self._steps)
        root = math.sqrt(1 - self.BETA_2)
        update = np.sqrt(self._second, out=gradient)
        update += self.EPSILON / root
        np.divide(self._first, update, out=update)
        update *= rate * (1 - self.BETA_1) / root
        self._parameters -= update


class EarlyStopping:
    """Keras' rule: only a decrease of the validation loss by `MIN_DELTA` counts, and the best epoch is restored."""

    def __init__(self) -> None:
        self.best_epoch = FIRST_MONITORED_EPOCH
        self._best_loss = math.inf

    def is_best(self, epoch: int, loss: float) -> bool:
        if improved := loss < self._best_loss - MIN_DELTA:
            self.best_epoch, self._best_loss = epoch, loss
        return improved

    def should_stop(self, epoch: int) -> bool:
        # A loss under MIN_DELTA cannot decrease by that much, so further epochs would change nothing.
        return epoch - self.best_epoch >= EARLY_STOPPING_EPOCHS or self._best_loss <= MIN_DELTA


def train_paper_classifier(
    pool: Float[np.ndarray, "windows dimensions"],
    training_labels: TrainingLabels,
    *,
    previous: LinearModel | None,
    seed: int,
) -> LinearModel:
    """Train from the weights of `previous`, holding out a new fifth of `training_labels` for validation."""
    rng = np.random.default_rng(seed)
    features = np.column_stack([pool[training_labels.rows], np.ones(len(training_labels.rows), np.float32)])
    labels = training_labels.targets.shape[1]
    if previous is None:
        limit = math.sqrt(6 / (pool.shape[1] + labels))
        previous = LinearModel(rng.uniform(-limit, limit, (pool.shape[1], labels)), np.zeros(labels))
    parameters = np.vstack([previous.weights, previous.bias], dtype=np.float32)
    validation, training = np.split(rng.permutation(len(features)), [int(VALIDATION_SHARE * len(features))])
    validation = validation if len(validation) else training
    adam, stopping, best = Adam(parameters), EarlyStopping(), parameters
    for epoch in range(MAX_EPOCHS):
        rng.shuffle(training)
        targets, weights = training_labels.targets[training], training_labels.weights[training] / labels
        for start in range(0, len(training), BATCH):
            batch = slice(start, start + BATCH)
            inputs = features[training[batch]]
            errors = (sigmoid(inputs @ parameters) - targets[batch]) * weights[batch] / len(inputs)
            adam.apply_gradient(inputs.T @ errors)
        if epoch < FIRST_MONITORED_EPOCH:
            continue
        logits = features[validation] @ parameters
        losses = np.logaddexp(0, logits) - training_labels.targets[validation] * logits
        if stopping.is_best(epoch, float((losses * training_labels.weights[validation]).mean())):
            best = parameters.copy()
        if stopping.should_stop(epoch):
            break
    return LinearModel(best[:-1], best[-1])
