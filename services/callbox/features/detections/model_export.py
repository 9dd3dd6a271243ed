"""Export a detector's model as one ONNX file."""

from collections.abc import Iterator
from itertools import chain

from callbox.actor import Actor
from callbox.errors import ConflictError
from callbox.features.detections.results import get_results
from callbox.jobs.pending import PendingError
from callbox.jobs.queue import JobKind, Priority
from callbox.learning.detection.model_metadata import ModelMetadata
from callbox.storage.backend import Backend
from callbox.storage.streaming import iter_blob_chunks

EXPORT = JobKind("detections.export", "learn", Priority.INTERACTIVE)


def get_exported_model(backend: Backend, *, actor: Actor, detector_id: int) -> tuple[str, Iterator[bytes]]:
    """Return a file stem and the ONNX file's chunks, with the current labels and thresholds as metadata."""
    with backend.read() as session:
        results = get_results(session, actor=actor, detector_id=detector_id)
        detector, labels = results.detector, results.labels
        if detector.model_id is None:
            raise ConflictError("Imported results have no model to export.", code="detector-has-no-model")
        if detector.weights_blob is None:
            raise ConflictError(
                f"Model version {detector.model_id} has not run yet. Export it once it has.", code="model-not-run"
            )
        if detector.onnx_blob is None:
            raise PendingError(EXPORT, detector.project_id, detector_id=detector.id)
        thresholds = [results.thresholds.get(labels.get_root(label_id).id) for label_id in detector.label_ids]
        metadata = ModelMetadata(
            model_version=detector.model_id,
            embedder=detector.embedder,
            window_s=detector.window_s,
            hop_s=detector.hop_s,
            speed=detector.speed,
            channel=detector.channel,
            # An output keeps its own name if its label has been merged since, and takes the merged label's threshold.
            labels=[labels.get_unmerged(label_id).name for label_id in detector.label_ids],
            thresholds=[threshold.score if threshold else None for threshold in thresholds],
            precision=[[threshold.low, threshold.high] if threshold else None for threshold in thresholds],
        )
        name, blob = f"{results.project.name} model {detector.model_id}", detector.onnx_blob
    return name, chain(iter_blob_chunks(backend, blob), [metadata.to_bytes()])
