"""Load a project's embeddings, training labels and prior. Only workers import this."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from callbox.features.annotations.resolution.loader import build_label_index
from callbox.features.annotations.resolution.window_states import LabelIndex
from callbox.features.embeddings.matrix import ProjectEmbeddings, load_project_embeddings
from callbox.features.labels.aliases import get_alias_ids, get_alias_names
from callbox.features.projects.tables import Project
from callbox.features.queue.training_labels import load_training_labels
from callbox.jobs.leases import JobContext
from callbox.learning.classifiers.model import Prior, TrainingLabels
from callbox.learning.classifiers.priors import load_birdnet_prior
from callbox.learning.embedders.birdnet.install import ModelUnavailableError, ensure_installed
from callbox.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingContext:
    project: Project
    embeddings: ProjectEmbeddings
    columns: LabelIndex
    label_names: list[str]
    training_labels: TrainingLabels
    prior: Prior | None
    alias_ids: dict[int, list[int]]


def load_training_context(context: JobContext) -> TrainingContext:
    with context.backend.read() as session:
        project = session.get_one(Project, context.project_id)
    embeddings = load_project_embeddings(context.backend, project)
    training_labels, labels = load_training_labels(context.backend, project, embeddings)
    columns, names = build_label_index(labels), [label.name for label in labels.current]
    prior = (
        load_prior(context.backend.settings, project, names, get_alias_names(labels)) if embeddings.recordings else None
    )
    return TrainingContext(project, embeddings, columns, names, training_labels, prior, get_alias_ids(labels))


def load_prior(
    settings: Settings, project: Project, label_names: Sequence[str], alias_names: Mapping[str, Sequence[str]]
) -> Prior | None:
    # BirdNET's species weights are valid only at the original speed.
    if project.embedder != "birdnet" or project.speed != 1:
        return None
    try:
        # A worker on another host may not have installed the model yet.
        ensure_installed(settings.models_dir, source=settings.birdnet_path, url=settings.birdnet_url)
    except ModelUnavailableError as error:
        log.warning("Learning without what BirdNET knows of the species: %s", error)
        return None
    return load_birdnet_prior(settings.models_dir, label_names, alias_names)


def locate_windows(embeddings: ProjectEmbeddings, rows: Int[np.ndarray, "rows"]) -> dict[str, Int[np.ndarray, "rows"]]:
    """Return the recording id and window index of `rows`. Unlike row indices, these are valid in every worker."""
    recording_ids = embeddings.recording_ids[rows]
    distinct, inverse = np.unique(recording_ids, return_inverse=True)
    first_rows = np.array([embeddings.recordings[recording_id].rows.start for recording_id in distinct], np.int64)
    return {"recording_id": recording_ids, "window": rows - first_rows[inverse]}
