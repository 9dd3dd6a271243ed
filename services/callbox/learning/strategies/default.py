"""The default strategy: uncertainty about the labels with the fewest examples, weighted by novelty.

Each pick is the window with the highest

    (floor + need / highest need) x (length x (1 - cosine to the nearest labelled or picked window)) ^ 2

Need sums each label's ratio uncertainty over (1 + its positives so far) ^ RARITY_POWER. A pick adds its probabilities
to those counts, so that one label cannot fill a batch. Lengths and angles are relative to the pool's mean, which is
mostly background, so a long vector is a distinct sound. The floor is higher while many labels lack positives, since
uncertainty cannot find those. Before any training, need is constant and the batch covers the pool.
"""

import numpy as np
from jaxtyping import Float, Int

from callbox.learning.classifiers.logistic import sigmoid
from callbox.learning.classifiers.model import LinearModel
from callbox.learning.scoring import TopKAccumulator, normalize_rows, score_blocks
from callbox.learning.strategies.baselines import compute_ratio_uncertainty
from callbox.learning.strategies.names import MIN_SUGGESTION_SCORE
from callbox.learning.strategies.types import Pick, SelectionRequest

FLOOR = 0.05
UNSEEN_LABEL_FLOOR = 0.4
RARITY_POWER = 0.75
# The batch is built from a shortlist: the most uncertain windows of each label, and a random sample for coverage.
UNCERTAIN_ROWS = 600
SAMPLE_ROWS = 700
# From a longer species list, each batch shortlists for a sample of this many labels.
MAX_LABELS = 100
# These affect only the reason that is displayed.
_FEW_POSITIVES = 5
_LIKELY = 0.7


def select_by_rarity_and_coverage(request: SelectionRequest) -> list[Pick]:
    model, sample = request.get_focused_model(), request.sample_candidates(SAMPLE_ROWS)
    rows = np.union1d(sample, _find_uncertain_rows(request, model, sample))
    vectors = request.get_vectors(rows)
    logits = model.compute_logits(vectors)
    uncertainty, probabilities = compute_ratio_uncertainty(logits), sigmoid(logits)

    centre = vectors[np.searchsorted(rows, sample)].mean(axis=0)
    vectors -= centre
    directions, lengths = normalize_rows(vectors), np.linalg.norm(vectors, axis=1) + 1e-9
    similarity = (directions @ normalize_rows(request.sample_labelled_vectors() - centre).T).max(axis=1, initial=0)
    known_positives = request.training_labels.positives[request.focus]
    positives = known_positives.copy()
    floor = FLOOR + UNSEEN_LABEL_FLOOR * np.mean(known_positives == 0)
    # Breaks ties, which would otherwise favour the start of the first recording.
    jitter = 1 + 1e-3 * request.rng.random(len(rows))
    is_available = np.ones(len(rows), bool)
    picks: list[Pick] = []
    while len(picks) < request.count:
        rarity = (1 + positives) ** -RARITY_POWER
        need = uncertainty @ rarity
        novelty = np.square(lengths * np.maximum(1 - similarity, 1e-3))
        best = int(
            np.where(is_available, (floor + need / (need[is_available].max() + 1e-30)) * novelty * jitter, -1).argmax()
        )
        picks.append(
            _build_pick(request, int(rows[best]), probabilities[best], uncertainty[best] * rarity, known_positives)
        )
        is_available[best] = False
        np.maximum(similarity, directions @ directions[best], out=similarity)
        positives += probabilities[best]
    return picks


def _find_uncertain_rows(
    request: SelectionRequest, model: LinearModel, sample: Int[np.ndarray, "sampled"]
) -> Int[np.ndarray, "rows"]:
    learnt = np.flatnonzero(model.weights.any(axis=0))
    if not len(learnt):
        return learnt
    if len(learnt) > MAX_LABELS:
        has_positives = request.training_labels.positives[request.focus] > 0
        priority = (
            has_positives
            + model.predict_probabilities(request.get_vectors(sample)).max(axis=0).astype(float) ** 4
            + 1e-3
        )[learnt]
        learnt = request.rng.choice(learnt, MAX_LABELS, replace=False, p=priority / priority.sum())
    top_k = TopKAccumulator(columns=len(learnt), count=UNCERTAIN_ROWS // len(learnt))
    for rows, logits in score_blocks(
        request.pool, model.weights[:, learnt], model.bias[learnt], mask=request.candidates
    ):
        top_k.add_block(rows, np.negative(np.abs(logits, out=logits), out=logits))
    return top_k.get_rows()


def _build_pick(
    request: SelectionRequest,
    row: int,
    probabilities: Float[np.ndarray, "focused"],
    needs: Float[np.ndarray, "focused"],
    positives: Float[np.ndarray, "focused"],
) -> Pick:
    plausible = probabilities >= MIN_SUGGESTION_SCORE
    if not plausible.any():
        return Pick(row, "coverage")
    column = int(np.where(plausible, needs, -1).argmax())
    label = int(request.focus[column])
    if positives[column] < _FEW_POSITIVES:
        return Pick(row, "rare", label)
    return Pick(row, "likely" if probabilities[column] >= _LIKELY else "uncertain", label)
