"""A trained map model. Inference needs only NumPy and SciPy."""

import io
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float
from scipy.linalg import orthogonal_procrustes
from scipy.special import expit

from callbox.learning.maps import networks
from callbox.learning.maps.features import Features
from callbox.learning.maps.levels import FrequencyScale
from callbox.learning.maps.networks import Weights

Coordinates = Float[np.ndarray, "points 2"]
_PLAIN_FIELDS = ("scale", "labels", "turn", "longest_s")


@dataclass(frozen=True)
class MapModel:
    scale: FrequencyScale
    weights: Weights
    # The ids of the trained labels, in output order. The pre-trained model has none.
    labels: tuple[int, ...] = ()
    # An orthogonal matrix that aligns the latent plane with the previous version's.
    rotation: Float[np.ndarray, "2 2"] = field(default_factory=lambda: np.eye(2))
    # The length of each label's longest box, once there is a detector.
    max_durations_s: Float[np.ndarray, "labels"] = field(default_factory=lambda: np.zeros(0))

    def compute_coordinates(self, features: Features) -> Coordinates:
        coordinates: Coordinates = networks.encode_features(self.weights, features)[0] @ self.rotation
        return coordinates

    def predict_probabilities(self, coordinates: Coordinates) -> Float[np.ndarray, "points columns"]:
        """Return the probability of any event, then of each label, at `coordinates`."""
        probabilities: np.ndarray = expit(networks.classify_coordinates(self.weights, coordinates @ self.rotation.T))
        return probabilities[:, : 1 + len(self.labels)]

    def align_to(self, previous: "MapModel", anchors: Features) -> "MapModel":
        """Return this model, rotated or reflected to minimize the displacement of `anchors` from `previous`."""
        rotation, _ = orthogonal_procrustes(
            networks.encode_features(self.weights, anchors)[0], previous.compute_coordinates(anchors)
        )
        return replace(self, rotation=rotation)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        scale = [self.scale.low_hz, self.scale.high_hz]
        plain = (scale, np.array(self.labels, int), self.rotation, self.max_durations_s)
        arrays: Weights = dict(zip(_PLAIN_FIELDS, plain, strict=True))
        np.savez(buffer, **arrays, **self.weights)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "MapModel":
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            weights = {name: stored[name] for name in stored if name not in _PLAIN_FIELDS}
            scale, labels, rotation, longest_s = (stored[name] for name in _PLAIN_FIELDS)
        return cls(FrequencyScale(*scale.tolist()), weights, tuple(labels.tolist()), rotation, longest_s)
