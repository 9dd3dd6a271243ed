"""Run an exported model, with no server."""

from pathlib import Path

import numpy as np
import onnxruntime
from jaxtyping import Float
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from callbox.learning.detection.merging import Detections, detect_from_scores
from callbox.learning.detection.model_metadata import ModelFileError, ModelMetadata
from callbox.learning.embedders.files import EmbeddedFile
from callbox.learning.windows import INPUT_DURATION_S

_LOAD_ERRORS = (failures.Fail, failures.InvalidProtobuf, failures.InvalidGraph, failures.InvalidArgument)


class OnnxModelRunner:
    """An `Embedder` that outputs scores, so that files are read and resampled exactly as on the server."""

    def __init__(self, path: Path, *, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_free_dimension_override_by_name("windows", 1)
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
        except _LOAD_ERRORS as error:
            raise ModelFileError("It is not an ONNX model, or it is damaged. Download it again.") from error
        self.metadata = ModelMetadata.from_metadata(self._session.get_modelmeta().custom_metadata_map)
        self.sample_rate = round(self._session.get_inputs()[0].shape[1] / INPUT_DURATION_S)
        self.dimensions, self.threads = len(self.metadata.labels), threads

    def embed(self, samples: Float[np.ndarray, "windows samples"]) -> Float[np.ndarray, "windows labels"]:
        return np.concatenate([self._session.run(None, {"samples": window[None]})[0] for window in samples])

    def find_detections(self, file: EmbeddedFile, min_scores: dict[str, float]) -> dict[str, Detections]:
        """Return the detections of each label in `min_scores` that reach its minimum score."""
        scores = np.concatenate(file.batches)
        window_indices, durations_s = np.arange(len(scores)), np.full(len(scores), file.duration_s)
        merged = {
            label: detect_from_scores(self.metadata.grid, 0 * window_indices, window_indices, durations_s, column)
            for label, column in zip(self.metadata.labels, scores.T, strict=True)
            if label in min_scores
        }
        return {label: detections[detections["score"] >= min_scores[label]] for label, detections in merged.items()}
