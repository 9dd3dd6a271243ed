"""A season's vectors, put straight into a server's database: embedding 1,000 hours would take hours."""

from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import insert

from benchmarks import datasets
from callbox.features.embeddings.tables import EmbeddingChunk
from callbox.features.projects.model_versions import CLASSIFIER
from callbox.features.projects.tables import ModelVersion, Project
from callbox.features.recordings.tables import Recording, Site
from callbox.learning.classifiers import training
from callbox.learning.classifiers.model import TrainingLabels, pack_arrays
from callbox.storage.backend import Backend

SITES = 10


def add_season(backend: Backend, project_id: int, label_ids: list[int], *, hours: int, minutes_each: int) -> int:
    """Add recordings with vectors blended from the sparse mix, and return the id of a model version trained on it."""
    data, rng = datasets.load_dataset("sparse"), np.random.default_rng(0)
    real = data.embeddings[~data.test].astype(np.float32)
    count, windows = hours * 60 // minutes_each, minutes_each * 20
    blobs = []
    for _ in range(count):
        primary, secondary = real[rng.integers(len(real), size=(2, windows))]
        blobs.append(backend.blobs.put_bytes((0.85 * primary + 0.15 * secondary).astype("<f2").tobytes()))
    rows = rng.choice(np.flatnonzero(~data.test), 1400, replace=False)
    training_labels = TrainingLabels.from_ground_truth(rows, data.labels[rows])
    model = training.train_classifier(data.embeddings, training_labels, prior=data.prior, seed=0)
    training_data = pack_arrays(
        recording_id=0 * rows, window=rows, targets=training_labels.targets, weights=training_labels.weights
    )
    stored = {
        "weights_blob": backend.blobs.put_bytes(model.to_bytes()),
        "data_blob": backend.blobs.put_bytes(training_data),
    }

    with backend.write() as session:
        project = session.get_one(Project, project_id)
        session.add_all(sites := [Site(project_id=project_id, name=f"Site {number}") for number in range(SITES)])
        session.flush()
        audio_columns = {
            "duration_s": 60.0 * minutes_each,
            "sample_rate": 48_000,
            "frames": 2_880_000 * minutes_each,
            "channels": 1,
        }
        recordings = [
            {"project_id": project_id, "name": f"{number}.wav", "size": 0, "status": "ready", **audio_columns}
            | {
                "site_id": sites[number % SITES].id,
                "local_start": datetime(2026, 4, 1) + timedelta(days=90) * number / count,
            }
            for number in range(count)
        ]
        ids = session.scalars(insert(Recording).returning(Recording.id, sort_by_parameter_order=True), recordings)
        chunk_columns = {"space": project.space, "first_window": 0, "windows": windows}
        session.execute(
            insert(EmbeddingChunk),
            [chunk_columns | {"recording_id": id_, "blob": blob} for id_, blob in zip(ids, blobs, strict=True)],
        )
        parameters = {"prior_label_ids": label_ids}
        version = ModelVersion(
            project_id=project_id,
            kind=CLASSIFIER,
            space=project.space,
            revision=0,
            label_ids=label_ids,
            parameters=parameters,
            seed=0,
            **stored,
        )
        session.add(version)
    return version.id
