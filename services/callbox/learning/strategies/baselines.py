"""The paper's three sampling strategies, and the coreset."""

import math
import warnings

import numpy as np
from jaxtyping import Float

from callbox.learning.scoring import TopKAccumulator, score_blocks
from callbox.learning.strategies.types import Pick, SelectionRequest

# Clustering and the coreset use a random sample of a larger pool.
MAX_CANDIDATES = 10_000
CLIPS_PER_CLUSTER = 5


def compute_ratio_uncertainty(logits: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
    """Return the paper's (0.5 - |p - 0.5|) / (0.5 + |p - 0.5|), the smaller of p / (1 - p) and (1 - p) / p."""
    return np.asarray(np.exp(-np.abs(logits)))


def select_random(request: SelectionRequest) -> list[Pick]:
    return [Pick(int(row), "random") for row in request.rng.permutation(request.sample_candidates(request.count))]


def select_ratio_max(request: SelectionRequest) -> list[Pick]:
    """Select the windows with the highest maximum ratio uncertainty over the focus labels."""
    model = request.get_focused_model()
    if not model.weights.any():
        return select_random(request)
    top_k = TopKAccumulator(columns=1, count=request.count)
    for rows, logits in score_blocks(request.pool, model.weights, model.bias, mask=request.candidates):
        # Ranked by the logarithm of the ratio, which does not round to zero.
        top_k.add_block(rows, -np.abs(logits).min(axis=1, keepdims=True))
    rows, _ = top_k.get_ranked(0)
    labels = request.focus[np.abs(model.compute_logits(request.get_vectors(rows))).argmin(axis=1)]
    return [Pick(int(row), "uncertain", int(label)) for row, label in zip(rows, labels, strict=True)]


def select_by_clustering(request: SelectionRequest) -> list[Pick]:
    """From each k-means cluster, select the windows nearest to and farthest from its centre, and three at random."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    rows = request.sample_candidates(MAX_CANDIDATES)
    clusters = math.ceil(request.count / CLIPS_PER_CLUSTER)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer distinct windows than clusters.
        k_means = KMeans(clusters, n_init=1, copy_x=False, random_state=int(request.rng.integers(2**31)))
        distances = k_means.fit_transform(request.get_vectors(rows)).min(axis=1)
    picks: list[Pick] = []
    for cluster in np.unique(k_means.labels_):
        members = np.flatnonzero(k_means.labels_ == cluster)
        nearest, *others = rows[members[np.argsort(distances[members], kind="stable")]].tolist()
        picks += [Pick(nearest, "typical"), *(Pick(row, "outlier") for row in others[-1:])]
        picks += [Pick(int(row), "cluster") for row in request.rng.permutation(others[:-1])[: CLIPS_PER_CLUSTER - 2]]
    spare = request.rng.permutation(np.setdiff1d(rows, [pick.row for pick in picks]))
    return [*picks, *(Pick(int(row), "cluster") for row in spare[: request.count])][: request.count]


def select_coreset(request: SelectionRequest) -> list[Pick]:
    """Repeatedly select the window farthest from all labelled and selected ones (greedy k-centre)."""
    rows = request.sample_candidates(MAX_CANDIDATES)
    vectors, labelled = request.get_vectors(rows), request.sample_labelled_vectors()
    squares = np.einsum("ij,ij->i", vectors, vectors)

    def compute_squared_distance(others: np.ndarray) -> np.ndarray:
        return np.asarray(squares + (np.einsum("ij,ij->i", others, others) - 2 * (vectors @ others.T)).min(axis=1))

    nearest = compute_squared_distance(labelled) if len(labelled) else np.full(len(rows), np.inf)
    picks: list[Pick] = []
    while len(picks) < request.count:
        best = int(nearest.argmax() if len(labelled) or picks else request.rng.integers(len(rows)))
        picks.append(Pick(int(rows[best]), "coverage"))
        nearest = np.minimum(nearest, compute_squared_distance(vectors[best : best + 1]))
        nearest[best] = -np.inf
    return picks
