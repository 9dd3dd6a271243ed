"""Extra model outputs for a merged label that covers several BirdNET species. Only workers import this.

One linear output can start from one species only. Each other species gets an output of its own, under its alias's id,
and `pooling` joins their detections.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from callbox.features.detections.training_summary import get_trained_alias_ids
from callbox.features.embeddings.matrix import ProjectEmbeddings
from callbox.features.labels.aliases import list_label_names
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import ModelVersion
from callbox.learning.classifiers import training
from callbox.learning.classifiers.model import LinearModel, TrainingLabels
from callbox.learning.classifiers.priors import load_birdnet_prior
from callbox.learning.embedders.birdnet.species import list_species, match_first_species


def find_species_aliases(models_dir: Path, version: ModelVersion, labels: Labels) -> dict[int, int]:
    """Map each alias whose species has no output in `version` to the column of the label it was merged into."""
    merged_ids = get_trained_alias_ids(version).keys() & set(version.parameters.get("prior_label_ids", []))
    species = list_species(models_dir) if merged_ids else []
    columns: dict[int, int] = {}
    for label_id in sorted(merged_ids):
        part_id_by_species: dict[int, int] = {}
        for part_id in (label_id, *get_trained_alias_ids(version)[label_id]):
            if (index := match_first_species(species, list_label_names(labels, part_id))) is not None:
                part_id_by_species.setdefault(index, part_id)
        # The label's own output started from the first species.
        columns |= dict.fromkeys(list(part_id_by_species.values())[1:], version.label_ids.index(label_id))
    return columns


def train_alias_outputs(
    models_dir: Path,
    alias_columns: Mapping[str, int],
    former_names: Mapping[str, Sequence[str]],
    training_data: Mapping[str, np.ndarray],
    matrix: ProjectEmbeddings,
    *,
    seed: int,
) -> LinearModel:
    """Fit an output for each alias name to its merged label's column of `training_data`, from the alias's prior."""
    row_indices = np.flatnonzero(np.isin(training_data["recording_id"], list(matrix.recordings)))
    windows = zip(
        training_data["recording_id"][row_indices].tolist(), training_data["window"][row_indices].tolist(), strict=True
    )
    rows = np.array([matrix.recordings[recording_id].rows[window] for recording_id, window in windows], np.int64)
    cells = np.ix_(row_indices, np.fromiter(alias_columns.values(), np.int64))
    targets, weights = (training_data[name][cells].astype(np.float32) for name in ("targets", "weights"))
    training_labels = TrainingLabels(rows, targets, weights, training_data["unreviewed"][row_indices])
    prior = load_birdnet_prior(models_dir, list(alias_columns), former_names)
    return training.train_classifier(matrix.vectors, training_labels, live=matrix.live, prior=prior, seed=seed)
