"""Detect speech with Silero VAD (MIT licence). BirdNET's "Human vocal" class misses most real speech."""

import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from jaxtyping import Float

from callbox.audio.io.reader import Audio
from callbox.learning.embedders.birdnet.download import download_file
from callbox.learning.embedders.birdnet.release import ModelUnavailableError
from callbox.learning.windows import WindowGrid

SHA256 = "1a153a22f4509e292a94e67d6f9b85e8deb25b4988682b7e174c65279d8788e3"
FILE_NAME = "silero_vad.onnx"
THRESHOLD = 0.5
# Windows overlap, so that every word lies well inside one of them.
GRID = WindowGrid(length_s=3.0, hop_s=2.5)

_RATE, _STEP, _CONTEXT = 16_000, 512, 64
_STEPS = 94
# A voice has to last a quarter of a second.
_MIN_VOICE_STEPS = 8
# The target RMS level: field recordings are far quieter than the model's training data.
_LEVEL = 0.05
_BATCH_WINDOWS = 64


class VoiceDetector:
    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def iter_scores(self, audio: Audio, channel: int) -> Iterator[Float[np.ndarray, "windows"]]:
        """Score the windows of `GRID` in order, a batch at a time."""
        rate, starts = audio.info.sample_rate, GRID.get_starts(audio.info.duration_s)
        for first in range(0, len(starts), _BATCH_WINDOWS):
            frames = np.rint(starts[first : first + _BATCH_WINDOWS] * rate).astype(int)
            pieces = (audio.read(start, start + round(GRID.length_s * rate), channel=channel) for start in frames)
            yield self.score_windows([soxr.resample(piece, rate, _RATE) for piece in pieces])

    def score_windows(self, windows: list[Float[np.ndarray, "samples"]]) -> Float[np.ndarray, "windows"]:
        """Score `windows` of up to 3 s at 16 kHz each, as one batch."""
        inputs = np.zeros((len(windows), _CONTEXT + _STEPS * _STEP), np.float32)
        for row, samples in zip(inputs, windows, strict=True):
            if len(samples) and (level := samples.std()):
                row[_CONTEXT:][: len(samples)] = (samples - samples.mean()) * (_LEVEL / level)
        state, steps = np.zeros((2, len(windows), 128), np.float32), []
        for start in range(0, _STEPS * _STEP, _STEP):
            step = inputs[:, start : start + _CONTEXT + _STEP]
            score, state = self._session.run(None, {"input": step, "state": state, "sr": np.array(_RATE)})
            steps.append(score[:, 0])
        smoothed: np.ndarray = np.lib.stride_tricks.sliding_window_view(np.array(steps), _MIN_VOICE_STEPS, axis=0).mean(
            axis=-1
        )
        best: np.ndarray = smoothed.max(axis=0)
        return best


def load_voice_detector(models_dir: Path, *, source: Path | None, url: str) -> VoiceDetector:
    """Load the model from `source`, or else download it from `url` once."""
    path = source or models_dir / FILE_NAME
    try:
        if source is None and not path.exists():
            models_dir.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=models_dir) as directory:
                download_file(url, part := Path(directory, FILE_NAME), None)
                _verify_checksum(part.read_bytes(), url)
                part.replace(path)
        return VoiceDetector(_verify_checksum(path.read_bytes(), str(path)))
    except OSError as error:
        raise ModelUnavailableError(f"{path} cannot be used: {error.strerror}.") from error


def _verify_checksum(model: bytes, source_name: str) -> bytes:
    if hashlib.sha256(model).hexdigest() != SHA256:
        raise ModelUnavailableError(f"{source_name} is not Silero VAD 6.2: its SHA-256 is not the published one.")
    return model
