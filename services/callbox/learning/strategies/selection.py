"""Select the windows to label next, for both the simulator and the live queue."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float

from callbox.learning.classifiers.model import LinearModel, TrainingLabels
from callbox.learning.scoring import sample_rows
from callbox.learning.strategies import baselines
from callbox.learning.strategies.default import select_by_rarity_and_coverage
from callbox.learning.strategies.types import Pick, SelectionRequest

_STRATEGIES: dict[str, Callable[[SelectionRequest], list[Pick]]] = {
    "default": select_by_rarity_and_coverage,
    "random": baselines.select_random,
    "ratio-max": baselines.select_ratio_max,
    "clustering": baselines.select_by_clustering,
    "coreset": baselines.select_coreset,
}


def select_windows(
    strategy: str,
    pool: Float[np.ndarray, "windows dimensions"],
    model: LinearModel,
    training_labels: TrainingLabels,
    *,
    candidates: Bool[np.ndarray, "windows"],
    count: int,
    seed: int,
    focus: Bool[np.ndarray, "labels"] | None = None,
    random_every: int | None = None,
) -> list[Pick]:
    """Return up to `count` distinct picks from `candidates`, the most useful first.

    One in every `random_every` picks is a random candidate. Those are drawn first, from all candidates, so that the
    strategy cannot bias them.
    """
    rng = np.random.default_rng(seed)
    count = min(count, int(np.count_nonzero(candidates)))
    random_indices = range(random_every // 2, count, random_every) if random_every else range(0)
    random_rows = (
        rng.permutation(sample_rows(candidates, len(random_indices), rng)) if random_indices else np.empty(0, np.int64)
    )
    remaining = candidates.copy()
    remaining[random_rows] = False
    columns = np.flatnonzero(focus) if focus is not None and focus.any() else np.arange(len(model.bias))
    request = SelectionRequest(pool, model, training_labels, remaining, count - len(random_indices), columns, rng)
    picks = _STRATEGIES[strategy](request) if request.count else []
    for index, row in zip(random_indices, random_rows, strict=True):
        picks.insert(index, Pick(int(row), "random"))
    return picks
