"""Sample detections for validation, stratified by score."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from callbox.learning.detection.precision import Precision

STRATUM_COUNT = 8
# So that one outlier does not get several strata to itself.
_TOP_DETECTIONS = 10
_SCORE_EPSILON = 1e-4


def to_logits(scores: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
    clipped = np.clip(scores, _SCORE_EPSILON, 1 - _SCORE_EPSILON)
    return np.asarray(np.log(clipped / (1 - clipped)))


def compute_strata_edges(scores: Float[np.ndarray, "detections"]) -> Float[np.ndarray, "strata"]:
    """Return the lower edge of each stratum: round numbers, evenly spaced in log-odds, with no stratum empty."""
    ranked = np.sort(scores)
    span = to_logits(ranked[[0, -min(_TOP_DETECTIONS, len(ranked))]])
    even = 1 / (1 + np.exp(-np.linspace(span[0], span[1], STRATUM_COUNT)))
    # Two decimals, and more for scores close to 1.
    scale = 10.0 ** np.maximum(2, np.ceil(-np.log10(1 - even)))
    edges = np.floor(even * scale + 1e-9) / scale
    edges[0] = min(edges[0], ranked[0])
    edges = np.unique(edges)
    return np.asarray(edges[np.unique(assign_strata(ranked, edges))])


def assign_strata(
    scores: Float[np.ndarray, "detections"], edges: Float[np.ndarray, "strata"]
) -> Int[np.ndarray, "detections"]:
    return np.searchsorted(edges, scores, "right") - 1


def plan_next_draws(
    curve: Sequence[Precision],
    target_precision: float,
    *,
    sizes: Int[np.ndarray, "strata"],
    drawn: Int[np.ndarray, "strata"],
    max_draws: Int[np.ndarray, "strata"],
    count: int,
) -> list[int]:
    """Allocate draws above the lowest threshold with a margin over `target_precision`, and any remainder evenly."""
    has_margin = np.array([(point.estimate or 0) >= (1 + target_precision) / 2 for point in curve] or [False])
    order = allocate_draws(sizes * np.maximum.accumulate(has_margin), drawn, max_draws, count)
    planned = drawn + np.bincount(order, minlength=len(drawn))
    return order + allocate_draws(np.ones(len(drawn)), planned, max_draws, count - len(order))


def allocate_draws(
    shares: Float[np.ndarray, "strata"],
    drawn: Int[np.ndarray, "strata"],
    max_draws: Int[np.ndarray, "strata"],
    count: int,
) -> list[int]:
    """Return the stratum of each further draw, so that every prefix of the sample is close to `shares`."""
    drawn = drawn.copy()
    order: list[int] = []
    while len(order) < count and (open_ := np.flatnonzero((drawn < max_draws) & (shares > 0))[::-1]).size:
        order.append(int(open_[np.argmax(shares[open_] / (drawn[open_] + 0.5))]))
        drawn[order[-1]] += 1
    return order
