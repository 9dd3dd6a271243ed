"""The input and output types of a selection strategy."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from callbox.learning.classifiers.model import LinearModel, TrainingLabels
from callbox.learning.scoring import sample_rows
from callbox.learning.strategies.names import Reason

# Distances are taken to at most this many labelled windows.
_MAX_LABELLED = 3000


@dataclass(frozen=True)
class Pick:
    """A row of the pool, why it was chosen, and for which label's column, if for one."""

    row: int
    reason: Reason
    label: int | None = None


@dataclass(frozen=True)
class SelectionRequest:
    """Pick `count` of the candidates, of which there are at least that many, for the label columns in `focus`."""

    pool: Float[np.ndarray, "windows dimensions"]
    model: LinearModel
    training_labels: TrainingLabels
    candidates: Bool[np.ndarray, "windows"]
    count: int
    focus: Int[np.ndarray, "focused"]
    rng: np.random.Generator

    def get_vectors(self, rows: Int[np.ndarray, "rows"]) -> Float[np.ndarray, "rows dimensions"]:
        """Return a float32 copy of the vectors of `rows`."""
        return np.asarray(self.pool[rows], np.float32)

    def sample_candidates(self, count: int) -> Int[np.ndarray, "rows"]:
        """Sample up to `count` candidate rows, and at least `self.count`."""
        return sample_rows(self.candidates, max(count, self.count), self.rng)

    def sample_labelled_vectors(self) -> Float[np.ndarray, "rows dimensions"]:
        """Return the vectors of up to `_MAX_LABELLED` windows that are known for some focus label."""
        in_focus = np.zeros(len(self.model.bias), np.float32)
        in_focus[self.focus] = 1
        known = self.training_labels.weights @ in_focus > 0
        return self.get_vectors(self.training_labels.rows[sample_rows(known, _MAX_LABELLED, self.rng)])

    def get_focused_model(self) -> LinearModel:
        return LinearModel(self.model.weights[:, self.focus], self.model.bias[self.focus])
