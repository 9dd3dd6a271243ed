"""Initialize classifiers from BirdNET's species weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from callbox.learning.classifiers.model import Prior
from callbox.learning.embedders.birdnet.species import list_species, load_species_head, match_first_species
from callbox.learning.scoring import score_blocks

_MIN_AUC_MARGIN = 0.15


def load_birdnet_prior(
    models_dir: Path, label_names: Sequence[str], alias_names: Mapping[str, Sequence[str]] | None = None
) -> Prior | None:
    """Return BirdNET's weights for each of `label_names` that is one of its species. Valid for its vectors only.

    A label whose name BirdNET lacks takes the species of the first of its `alias_names` that BirdNET has.
    """
    species = list_species(models_dir)
    matches = [match_first_species(species, [name, *(alias_names or {}).get(name, ())]) for name in label_names]
    known = np.array([match is not None for match in matches], bool)
    if not known.any():
        return None
    head, columns = load_species_head(models_dir), [match or 0 for match in matches]
    return Prior(head.weights[:, columns] * known, head.bias[columns] * known, known)


def is_prior_compatible(
    prior: Prior, vectors: Float[np.ndarray, "windows dimensions"], ground_truth: Bool[np.ndarray, "windows labels"]
) -> bool:
    """Return whether `prior` ranks positives first, which tells BirdNET's `vectors` from others of equal length."""
    usable = prior.known & ground_truth.any(axis=0) & ~ground_truth.all(axis=0)
    if vectors.shape[1] != len(prior.weights) or not usable.any():
        return False
    scores = np.concatenate([block for _, block in score_blocks(vectors, prior.weights[:, usable])])
    quantiles = scores.argsort(axis=0).argsort(axis=0) / len(scores)
    present = ground_truth[:, usable]
    # For one label, this difference of mean ranks is its area under the ROC curve, less a half.
    return bool(
        np.mean(quantiles.mean(axis=0, where=present) - quantiles.mean(axis=0, where=~present)) > _MIN_AUC_MARGIN
    )
