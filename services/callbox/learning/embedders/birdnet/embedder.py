"""BirdNET 2.4 on ONNX Runtime."""

import threading
from pathlib import Path

import numpy as np
import onnxruntime
from jaxtyping import Float
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from callbox.learning.embedders.birdnet.release import GRAPH, SAMPLE_RATE, ModelUnavailableError, get_export_directory
from callbox.learning.embedders.catalogue import DIMENSIONS
from callbox.learning.embedders.embedder import BATCH_WINDOWS

_LOAD_FAILURES = (
    failures.InvalidProtobuf,
    failures.InvalidArgument,
    failures.NoSuchFile,
    failures.NotImplemented,
    failures.EPFail,
    failures.Fail,
    RuntimeError,
)


class BirdNetEmbedder:
    sample_rate = SAMPLE_RATE
    dimensions = DIMENSIONS["birdnet"]

    def __init__(self, models_dir: Path, *, threads: int, provider: str) -> None:
        if provider not in (available := onnxruntime.get_available_providers()):
            raise ModelUnavailableError(f"This ONNX Runtime has no {provider}. It has {', '.join(available)}.")
        self.threads = threads
        self._directory, self._provider = get_export_directory(models_dir), provider
        self._loading = threading.Lock()
        self._sessions = {BATCH_WINDOWS: self._load_session(BATCH_WINDOWS)}

    def embed(self, samples: Float[np.ndarray, "windows samples"]) -> Float[np.ndarray, "windows dimensions"]:
        """Embed full batches, which read the weights from memory once, and then the remaining windows singly."""
        batched = len(samples) - len(samples) % BATCH_WINDOWS
        batches = np.split(samples, [*range(0, batched, BATCH_WINDOWS), *range(batched, len(samples))][1:])
        return np.concatenate([self._get_session(len(batch)).run(None, {"samples": batch})[0] for batch in batches])

    def _get_session(self, windows: int) -> onnxruntime.InferenceSession:
        if windows not in self._sessions:
            with self._loading:
                self._sessions[windows] = self._sessions.get(windows) or self._load_session(windows)
        return self._sessions[windows]

    def _load_session(self, windows: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # The layers are too small to parallelize: concurrent batches use the cores better.
        options.intra_op_num_threads = 1
        # Only with every shape known does the whole network stay in one memory layout.
        options.add_free_dimension_override_by_name("windows", windows)
        try:
            # By default, ONNX Runtime falls back to the CPU when a provider fails.
            session = onnxruntime.InferenceSession(
                self._directory / GRAPH, options, providers=[self._provider], enable_fallback=False
            )
        except _LOAD_FAILURES as error:
            raise ModelUnavailableError(
                f"BirdNET could not be loaded on {self._provider} ({error}). "
                f"If it is damaged, delete {self._directory}: it will be made again."
            ) from error
        # It still falls back if, for example, CUDA's libraries are missing.
        if self._provider not in session.get_providers():
            raise ModelUnavailableError(f"ONNX Runtime could not start {self._provider}. Its own message says why.")
        return session
