"""Build a linear query model from a sound, refine it with answers, and rank windows by its score."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse.linalg import LinearOperator, cg

from callbox.learning.classifiers import training
from callbox.learning.classifiers.model import LinearModel, Prior, TrainingLabels
from callbox.learning.scoring import normalize_rows, sample_rows, score_blocks
from callbox.learning.search.query_embedding import VARIANT_WEIGHTS, VariantVectors

# A query is expanded with its best few matches among the nearby rows, where it most likely recurs.
NEIGHBOURS, NEIGHBOUR_WEIGHT, NEIGHBOURHOOD = 3, 0.5, 50_000
_SAMPLE_ROWS = 1024
# Times the mean variance, added to every direction's.
_SHRINKAGE = 30
# Before any answer, a window this many deviations above the typical one is taken to be as likely right as wrong.
_EVEN_ODDS_SCORE = 2.0
_LOGITS_PER_SCORE = 0.5


def build_query_model(
    variant_vectors: VariantVectors,
    pool: Float[np.ndarray, "windows dimensions"],
    *,
    live: Bool[np.ndarray, "windows"],
    source_rows: range,
) -> LinearModel:
    """Return a model of z-scores over the pool. `source_rows` are the rows of the query sound, if it has any."""
    sample = pool[sample_rows(live, _SAMPLE_ROWS, np.random.default_rng(0))].astype(np.float32)
    centre = sample.mean(axis=0)
    sample -= centre
    direction = normalize_rows((VARIANT_WEIGHTS @ (variant_vectors - centre))[None])[0]

    first = max(0, min(source_rows.start - NEIGHBOURHOOD // 2, len(live) - NEIGHBOURHOOD))
    neighbourhood = np.zeros_like(live)
    neighbourhood[first : first + NEIGHBOURHOOD] = live[first : first + NEIGHBOURHOOD]
    neighbourhood[source_rows.start : source_rows.stop] = False
    rows, _ = next(
        iter_ranked_rows(pool, _fit_discriminant(direction, sample, centre), mask=neighbourhood, count=NEIGHBOURS)
    )
    if len(rows):
        direction += NEIGHBOUR_WEIGHT * normalize_rows((pool[rows] - centre).mean(axis=0)[None])[0]
    return _fit_discriminant(direction, sample, centre)


def _fit_discriminant(
    direction: Float[np.ndarray, "dimensions"],
    sample: Float[np.ndarray, "windows dimensions"],
    centre: Float[np.ndarray, "dimensions"],
) -> LinearModel:
    """Return a model that downweights high-variance directions, such as wind or the level of the chorus."""
    ridge = _SHRINKAGE * float(np.vdot(sample, sample)) / sample.shape[1] or 1.0
    spread = LinearOperator((len(direction),) * 2, lambda x: x + (sample @ x) @ sample / ridge, dtype=np.float32)
    weights = cg(spread, direction, rtol=1e-3)[0]
    weights /= float((sample @ weights).std()) or 1.0
    return LinearModel(weights[:, None], -(centre @ weights)[None])


def refine_query_model(
    query: LinearModel,
    pool: Float[np.ndarray, "windows dimensions"],
    *,
    live: Bool[np.ndarray, "windows"],
    positive_rows: Int[np.ndarray, "right"],
    negative_rows: Int[np.ndarray, "wrong"],
) -> LinearModel:
    """Train a classifier on the answers, starting from the query. Its scores are log-odds."""
    rows = np.concatenate([positive_rows, negative_rows])
    if not len(rows):
        return query
    sample = query.compute_logits(pool[sample_rows(live, _SAMPLE_ROWS, np.random.default_rng(0))])
    gain = _LOGITS_PER_SCORE / (float(sample.std()) or 1.0)
    bias = gain * (query.bias - sample.mean()) - _LOGITS_PER_SCORE * _EVEN_ODDS_SCORE - training.PRIOR_LIFT
    training_labels = TrainingLabels.from_ground_truth(rows, (np.arange(len(rows)) < len(positive_rows))[:, None])
    return training.train_classifier(
        pool, training_labels, live=live, prior=Prior(gain * query.weights, bias, np.ones(1, bool)), seed=0
    )


def iter_ranked_rows(
    pool: Float[np.ndarray, "windows dimensions"], query: LinearModel, *, mask: Bool[np.ndarray, "windows"], count: int
) -> Iterator[tuple[Int[np.ndarray, "count"], Float[np.ndarray, "count"]]]:
    """Yield the best `count` rows of `mask` with their scores, then the following ones in growing batches."""
    blocks = [
        (np.empty(0, np.int64), np.empty((0, 1), np.float32)),
        *score_blocks(pool, query.weights, query.bias, mask=mask),
    ]
    rows, scores = (np.concatenate(arrays).ravel() for arrays in zip(*blocks, strict=True))
    while len(rows) > count:
        # Includes all ties with the last rank, so that the order does not depend on `count`.
        best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        best = best[np.argsort(-scores[best], kind="stable")][:count]
        yield rows[best], scores[best]
        rows, scores, count = np.delete(rows, best), np.delete(scores, best), 4 * count
    order = np.argsort(-scores, kind="stable")
    yield rows[order], scores[order]
