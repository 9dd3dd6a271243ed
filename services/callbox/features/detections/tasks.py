"""Jobs that score a project's windows with a model version, and export that model."""

import time
from collections.abc import Iterator

import numpy as np
from sqlalchemy import insert

from callbox.features.detections.alias_outputs import find_species_aliases, train_alias_outputs
from callbox.features.detections.results import DetectorResults
from callbox.features.detections.tables import AnalysedRecording, DetectionChunk, Detector
from callbox.features.embeddings.embedder_cache import get_worker_embedder
from callbox.features.embeddings.matrix import ProjectEmbeddings, load_project_embeddings
from callbox.features.labels.aliases import list_label_names
from callbox.features.labels.service import Labels
from callbox.features.projects.tables import ModelVersion, Project
from callbox.jobs.leases import JobContext, JobError
from callbox.learning.classifiers.model import LinearModel, unpack_arrays
from callbox.learning.detection.export import export_model
from callbox.learning.detection.noise_suppression import embed_noise_windows, suppress_noise_scores
from callbox.learning.detection.scanning import scan_recordings
from callbox.learning.embedders.birdnet.release import ModelUnavailableError
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.scoring import sample_rows

# 100 hours on the default grid. A recording's page reads one whole part to get its detections.
WINDOWS_PER_PART = 120_000
_TIME_SLICE_S = 10
_REFERENCE_WINDOW_COUNT = 600


def run_detection(run: JobContext, *, detector_id: int) -> None:
    started_s = time.monotonic()
    with run.backend.read() as session:
        project, detector = session.get_one(Project, run.project_id), session.get_one(Detector, detector_id)
        version = session.get_one(ModelVersion, detector.model_id)
        results = DetectorResults(session, project, detector)
        pending_ids = results.recording_index.ids[results.recording_index.ready & ~results.analysed_mask].tolist()
    if version.space != project.space:
        raise JobError("The project has been embedded in another way since this model version. Run a newer one.")
    matrix = load_project_embeddings(run.backend, project)
    if detector.weights_blob is None:
        detector = _prepare_detector(run, detector, version, matrix)
    model = LinearModel.from_bytes(run.backend.blobs.read(detector.weights_blob or ""))

    pending_ids = [id_ for id_ in pending_ids if id_ in matrix.recordings]
    done_count = run.state.get("recordings", 0)
    total_count = done_count + len(pending_ids)
    for ids in _split_into_parts(matrix, pending_ids):
        if time.monotonic() - started_s > _TIME_SLICE_S and done_count > run.job.state.get("recordings", 0):
            run.schedule_continuation()
            return
        row_ranges = [matrix.recordings[id_] for id_ in ids]
        detections = scan_recordings(
            matrix.vectors,
            model,
            matrix.grid,
            ids,
            [row_range.rows for row_range in row_ranges],
            [row_range.duration_s for row_range in row_ranges],
        )
        done_count += len(ids)
        # The part's key is a recording id: a counter would repeat a value after its recordings are purged.
        part_key = {"detector_id": detector_id, "part": ids[-1]}
        arrays = zip(detector.label_ids, detections, strict=True)
        with run.write() as session:
            session.connection().execute(insert(AnalysedRecording), [part_key | {"recording_id": id_} for id_ in ids])
            if rows := [
                part_key | {"label_id": id_, "detections": array.tobytes()} for id_, array in arrays if len(array)
            ]:
                session.connection().execute(insert(DetectionChunk), rows)
        run.report_progress(done_count / total_count, recordings=done_count)


def export_detector_model(run: JobContext, *, detector_id: int) -> None:
    with run.backend.read() as session:
        detector = session.get_one(Detector, detector_id)
    # Installs BirdNET on a worker that has never embedded anything.
    load_job_embedder(run, detector.embedder)
    head = LinearModel.from_bytes(run.backend.blobs.read(detector.weights_blob or ""))
    blob = run.backend.blobs.put_bytes(
        export_model(detector.embedder, head, models_dir=run.backend.settings.models_dir)
    )
    with run.write() as session:
        session.get_one(Detector, detector_id).onnx_blob = blob


def load_job_embedder(run: JobContext, name: EmbedderName) -> Embedder:
    try:
        return get_worker_embedder(run, name)
    except ModelUnavailableError as error:
        raise JobError(str(error)) from error


def _prepare_detector(
    run: JobContext, detector: Detector, version: ModelVersion, matrix: ProjectEmbeddings
) -> Detector:
    """Select the outputs that have positives or a prior, and suppress their scores on silence and noise."""
    blobs = run.backend.blobs
    model = LinearModel.from_bytes(blobs.read(version.weights_blob))
    training_data = unpack_arrays(blobs.read(version.data_blob))
    is_positive = training_data["targets"] * training_data["weights"] > 0
    windows = np.column_stack([training_data["recording_id"], training_data["window"]])
    is_known = is_positive.any(axis=0) | np.isin(version.label_ids, version.parameters.get("prior_label_ids", []))
    if not is_known.any():
        raise JobError(f"Model version {version.id} has no example of any label. Mark some, and run a newer version.")

    rng = np.random.default_rng(version.seed)
    per_label = max(10, _REFERENCE_WINDOW_COUNT // int(is_known.sum()))
    examples = np.unique(np.concatenate([sample_rows(column, per_label, rng) for column in is_positive.T]))
    rows = [
        matrix.recordings[id_].rows[window] for id_, window in windows[examples].tolist() if id_ in matrix.recordings
    ]
    rows += sample_rows(matrix.live, _REFERENCE_WINDOW_COUNT, rng).tolist()
    if not rows:
        raise JobError("The project has no recordings that are ready.")
    noise_vectors = embed_noise_windows(load_job_embedder(run, detector.embedder))
    model = LinearModel(model.weights[:, is_known], model.bias[is_known])
    models_dir = run.backend.settings.models_dir
    with run.backend.read() as session:
        labels = Labels(session, version.project_id)
        aliases = find_species_aliases(models_dir, version, labels)
        alias_columns = {labels.get_unmerged(alias_id).name: column for alias_id, column in aliases.items()}
        former_names = {name: former for name, *former in (list_label_names(labels, alias_id) for alias_id in aliases)}
    if aliases:
        extra = train_alias_outputs(models_dir, alias_columns, former_names, training_data, matrix, seed=version.seed)
        model = LinearModel(np.hstack([model.weights, extra.weights]), np.append(model.bias, extra.bias))
    suppressed = suppress_noise_scores(model, noise_vectors=noise_vectors, reference_vectors=matrix.vectors[rows])
    weights_blob = blobs.put_bytes(suppressed.to_bytes())
    with run.write() as session:
        detector = session.get_one(Detector, detector.id)
        detector.label_ids = [*np.array(version.label_ids)[is_known].tolist(), *aliases]
        detector.weights_blob = weights_blob
    return detector


def _split_into_parts(matrix: ProjectEmbeddings, recording_ids: list[int]) -> Iterator[list[int]]:
    part: list[int] = []
    window_count = 0
    for id_ in recording_ids:
        part.append(id_)
        window_count += len(matrix.recordings[id_].rows)
        if window_count >= WINDOWS_PER_PART or id_ == recording_ids[-1]:
            yield part
            part, window_count = [], 0
