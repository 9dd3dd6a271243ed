"""The ONNX metadata of an exported model."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

from callbox.learning.windows import WindowGrid


class ModelFileError(Exception):
    """The file is not a model exported by Callbox."""


@dataclass(frozen=True)
class ModelMetadata:
    model_version: int
    embedder: str
    # In seconds of the recording. Each window is resampled to `INPUT_DURATION_S`.
    window_s: float
    hop_s: float
    speed: float
    channel: int
    # For each column of `scores`. A threshold is null for a label that was not validated.
    labels: list[str]
    thresholds: list[float | None]
    # The lower and upper bound of each threshold's precision.
    precision: list[list[float] | None]

    @property
    def grid(self) -> WindowGrid:
        return WindowGrid(self.window_s, self.hop_s, self.speed, self.channel)

    def to_bytes(self) -> bytes:
        """Return bytes to append to a serialized model: protobuf merges concatenated messages."""
        import onnx

        metadata = onnx.ModelProto()
        for name, value in asdict(self).items():
            metadata.metadata_props.add(key=name, value=json.dumps(value))
        return bytes(metadata.SerializeToString())

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> Self:
        from pydantic import TypeAdapter

        try:
            return TypeAdapter(cls).validate_python({name: json.loads(metadata[name]) for name in cls.__annotations__})
        except (KeyError, ValueError) as error:
            raise ModelFileError(
                "It has no labels and thresholds. Use a model that was exported by Callbox."
            ) from error
