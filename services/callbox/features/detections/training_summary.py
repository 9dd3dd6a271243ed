"""What a model version was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from callbox.features.labels.service import Labels
from callbox.features.projects.tables import ModelVersion
from callbox.learning.classifiers.model import unpack_arrays
from callbox.storage.blobs import BlobStore


@dataclass(frozen=True)
class LabelTraining:
    label: str
    has_prior: bool
    positive_count: int
    # Includes the windows of rejected proposals.
    negative_count: int

    @property
    def is_trained(self) -> bool:
        return bool(self.positive_count or self.negative_count)


def get_trained_alias_ids(version: ModelVersion) -> dict[int, list[int]]:
    """Map each of `version.label_ids` that was a merged label at training time to the aliases it then had."""
    return {int(label_id): ids for label_id, ids in version.parameters.get("alias_ids", {}).items()}


def summarize_training(
    blobs: BlobStore, version: ModelVersion, labels: Labels, label_ids: Sequence[int]
) -> list[LabelTraining]:
    """Count the training windows of each output of `version` that is among `label_ids`."""
    training_data = unpack_arrays(blobs.read(version.data_blob))
    is_known = training_data["weights"] > 0
    positive_counts = np.count_nonzero(is_known & (training_data["targets"] > 0), axis=0)
    negative_counts = np.count_nonzero(is_known, axis=0) - positive_counts
    prior_ids, included_ids = set(version.parameters.get("prior_label_ids", [])), set(label_ids)
    columns = zip(version.label_ids, positive_counts.tolist(), negative_counts.tolist(), strict=True)
    return [
        LabelTraining(labels.get_unmerged(label_id).name, label_id in prior_ids, positive_count, negative_count)
        for label_id, positive_count, negative_count in columns
        if label_id in included_ids
    ]
