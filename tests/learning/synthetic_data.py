"""Vectors with known labels: each label adds its own direction to noise."""

import numpy as np

from callbox.learning.classifiers.model import LinearModel, TrainingLabels
from callbox.learning.simulation.dataset import Dataset


def make_dataset(*, windows=900, dimensions=24, shares=(0.2, 0.08, 0.04), seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.random((windows, len(shares))) < shares
    embeddings = rng.normal(1, 1, (windows, dimensions)) + 6 * labels @ np.eye(len(shares), dimensions)
    names = [f"Frog {index}" for index in range(len(shares))]
    return Dataset(embeddings.astype(np.float32), labels, names, np.arange(windows) % 3 == 0)


def make_training_labels(rows, ground_truth):
    return TrainingLabels.from_ground_truth(np.array(rows, int), np.array(ground_truth, bool))


def make_empty_labels(labels):
    return make_training_labels([], np.zeros((0, labels)))


def make_identity_model(labels, dimensions=None):
    """Return a model whose logits are a vector's first coordinates."""
    return LinearModel(np.eye(dimensions or labels, labels, dtype=np.float32), np.zeros(labels, np.float32))
