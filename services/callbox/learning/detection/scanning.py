"""Find every label's detections in some of a pool's recordings."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from callbox.learning.classifiers.logistic import sigmoid
from callbox.learning.classifiers.model import LinearModel
from callbox.learning.detection.merging import MIN_SCORE, Detections, detect_from_scores
from callbox.learning.detection.sampling import to_logits
from callbox.learning.scoring import score_blocks
from callbox.learning.windows import WindowGrid

# Limits a block of scores to some tens of megabytes, for any number of labels.
_LABEL_BATCH_SIZE = 128


def scan_recordings(
    pool: Float[np.ndarray, "windows dimensions"],
    model: LinearModel,
    grid: WindowGrid,
    recording_ids: Sequence[int],
    rows: Sequence[range],
    durations_s: Sequence[float],
) -> list[Detections]:
    first, end = min(row_range.start for row_range in rows), max(row_range.stop for row_range in rows)
    owners = np.full(end - first, -1, np.int32)
    for owner, row_range in enumerate(rows):
        owners[row_range.start - first : row_range.stop - first] = owner
    ids, lengths_s, starts = (
        np.array(recording_ids),
        np.array(durations_s),
        np.array([row_range.start for row_range in rows]),
    )
    # Slightly below `MIN_SCORE`, which `detect_from_scores` applies exactly.
    min_logit = np.float32(to_logits(np.array(MIN_SCORE)) - 0.01)

    detections = []
    for column in range(0, len(model.bias), _LABEL_BATCH_SIZE):
        columns = slice(column, column + _LABEL_BATCH_SIZE)
        hits: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in model.bias[columns]]
        for block, logits in score_blocks(
            pool[first:end], model.weights[:, columns], model.bias[columns], mask=owners >= 0
        ):
            for label_hits, label_logits in zip(hits, np.ascontiguousarray(logits.T), strict=True):
                above = np.flatnonzero(label_logits >= min_logit)
                label_hits.append((block[above], label_logits[above]))
        for label_hits in hits:
            offsets, logits = map(np.concatenate, zip(*label_hits, strict=True))
            owner_of = owners[offsets]
            detections.append(
                detect_from_scores(
                    grid, ids[owner_of], first + offsets - starts[owner_of], lengths_s[owner_of], sigmoid(logits)
                )
            )
    return detections
