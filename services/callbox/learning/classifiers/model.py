"""Training labels, priors and the linear model."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from callbox.learning.classifiers.logistic import sigmoid


def pack_arrays(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


@dataclass(frozen=True)
class TrainingLabels:
    """Targets for some rows of a pool. A weight is 0 if unknown, 1 if known, and small for a weak negative."""

    rows: Int[np.ndarray, "examples"]
    targets: Float[np.ndarray, "examples labels"]
    weights: Float[np.ndarray, "examples labels"]
    # Windows with annotations but no review. None means that there are none.
    unreviewed: Bool[np.ndarray, "examples"] | None = None

    @classmethod
    def from_ground_truth(
        cls, rows: Int[np.ndarray, "examples"], ground_truth: Bool[np.ndarray, "examples labels"]
    ) -> Self:
        """Return training labels in which every label of `rows` is known."""
        return cls(rows, ground_truth.astype(np.float32), np.ones(ground_truth.shape, np.float32))

    @cached_property
    def positives(self) -> Float[np.ndarray, "labels"]:
        return np.asarray(np.einsum("ij,ij->j", self.targets, self.weights))

    @cached_property
    def negatives(self) -> Float[np.ndarray, "labels"]:
        return np.asarray(self.weights.sum(axis=0) - self.positives)

    def select_examples(self, examples: Int[np.ndarray, "kept"]) -> Self:
        unreviewed = None if self.unreviewed is None else self.unreviewed[examples]
        return type(self)(self.rows[examples], self.targets[examples], self.weights[examples], unreviewed)

    def sample_examples(self, count: int, *, seed: int) -> Self:
        """Return at most `count` examples, favouring those in a label's minority class."""
        if len(self.rows) <= count:
            return self
        per_positive, per_negative = 1 / (1 + self.positives), 1 / (1 + self.negatives)
        positive_rarity = np.einsum("ij,ij,j->i", self.targets, self.weights, per_positive - per_negative)
        rarity = self.weights @ per_negative + positive_rarity
        # The smallest of these keys are a weighted sample without replacement.
        keys = np.random.default_rng(seed).exponential(size=len(self.rows)) / np.maximum(rarity, 1e-12)
        return self.select_examples(np.sort(np.argpartition(keys, count)[:count]))


@dataclass(frozen=True)
class Prior:
    """The embedder's own classifier, for the labels that it knows."""

    weights: Float[np.ndarray, "dimensions labels"]
    bias: Float[np.ndarray, "labels"]
    known: Bool[np.ndarray, "labels"]


@dataclass(frozen=True)
class LinearModel:
    """One logistic regression per label, on raw vectors."""

    weights: Float[np.ndarray, "dimensions labels"]
    bias: Float[np.ndarray, "labels"]

    def compute_logits(self, vectors: Float[np.ndarray, "windows dimensions"]) -> Float[np.ndarray, "windows labels"]:
        return np.asarray(vectors.astype(np.float32, copy=False) @ self.weights + self.bias)

    def predict_probabilities(
        self, vectors: Float[np.ndarray, "windows dimensions"]
    ) -> Float[np.ndarray, "windows labels"]:
        return sigmoid(self.compute_logits(vectors))

    def to_bytes(self) -> bytes:
        return pack_arrays(weights=self.weights, bias=self.bias)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**unpack_arrays(content))
