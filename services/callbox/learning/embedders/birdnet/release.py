"""Constants of the published model, and its installation paths."""

from dataclasses import dataclass
from pathlib import Path

URL = "https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip"
ZIP_BYTES = 76_822_925
LICENCE_TERMS = (
    "BirdNET 2.4 is by the K. Lisa Yang Center for Conservation Bioacoustics (Cornell Lab of Ornithology) and Chemnitz "
    "University of Technology. Its licence, CC BY-NC-SA 4.0, does not allow commercial use."
)

SAMPLE_RATE = 48_000
WINDOW_SAMPLES = 144_000


class ModelUnavailableError(Exception):
    """A model cannot be installed or loaded. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class PublishedFile:
    name: str
    size: int
    sha256: str


MODEL = PublishedFile(
    "audio-model.tflite", 51_726_412, "55f3e4055b1a13bfa9a2452731d0d34f6a02d6b775a334362665892794165e4c"
)
LABELS = PublishedFile("en_us.txt", 259_740, "b50b77b7c3dfe40cd637e8cccdca0173a0a4ddee8867b830ff3c1a566f477f16")

GRAPH = "embeddings.onnx"
GRAPH_WEIGHTS = "embeddings.weights"
HEAD_WEIGHTS = "species-weights.npy"
HEAD_BIAS = "species-bias.npy"
# Increment when the exported graph changes: it is then rebuilt from the stored originals, without a download.
EXPORT_REVISION = 4


def get_originals_directory(models_dir: Path) -> Path:
    return models_dir / "birdnet-2.4" / "original"


def get_export_directory(models_dir: Path) -> Path:
    return models_dir / "birdnet-2.4" / f"onnx-{EXPORT_REVISION}"
