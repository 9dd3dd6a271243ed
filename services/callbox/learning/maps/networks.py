"""Forward passes for both array libraries: JAX for training, and NumPy for inference."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from callbox.learning.maps.features import FEATURE_SIZE

# A NumPy or a JAX array.
Array = Any
Weights = dict[str, Array]
# The distance from the origin at which the event probability is 0.5.
_EVENT_RADIUS = 2
_LABEL_BLOCK_SIZE = 16
# The detector takes two frames per step, and has one dilated convolution for each of `DILATIONS`.
FRAMES_PER_STEP = 2
DILATIONS = (1, 2, 4, 8)
PER_LABEL_HEADS = ("logit", "low", "high")


class DetectorOutput(NamedTuple):
    # "Any event", then each label.
    logits: Array
    # Each label's lowest and highest band, as a fraction of `BANDS`.
    low: Array
    high: Array


def initialize_layers(
    name: str, sizes: Sequence[int], rng: np.random.Generator, *, last_spread: float = 0.1
) -> Weights:
    """Initialize a perceptron with layers of `sizes`. `last_spread` scales the last layer, to keep outputs small."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        spread = np.sqrt(2 / inputs) * (last_spread if layer == len(sizes) - 2 else 1)
        weights[f"{name}.{layer}.weight"] = rng.normal(0, spread, (inputs, outputs)).astype(np.float32)
        weights[f"{name}.{layer}.bias"] = np.zeros(outputs, np.float32)
    return weights


def count_padded_outputs(labels: Sequence[int]) -> int:
    """Return the output count for `labels`, padded so that a new label seldom causes a recompilation."""
    return _LABEL_BLOCK_SIZE * (len(labels) // _LABEL_BLOCK_SIZE + 1)


def remap_label_outputs(
    weights: Weights, layer: str, old: Sequence[int], new: Sequence[int], *, start: Array = -3
) -> Weights:
    """Reorder the outputs of `layer` from `old` to `new` labels. An added label gets the bias `start`."""
    weight = np.zeros((len(weights[f"{layer}.weight"]), count_padded_outputs(new)), np.float32)
    bias = np.full(count_padded_outputs(new), start, np.float32)
    _, sources, targets = np.intersect1d(old, new, return_indices=True)
    weight[:, targets], bias[targets] = weights[f"{layer}.weight"][:, sources], weights[f"{layer}.bias"][sources]
    return {f"{layer}.weight": weight, f"{layer}.bias": bias}


def apply_perceptron(weights: Weights, name: str, values: Array) -> Array:
    layer = 0
    while f"{name}.{layer}.weight" in weights:
        values = (relu(values) if layer else values) @ weights[f"{name}.{layer}.weight"] + weights[
            f"{name}.{layer}.bias"
        ]
        layer += 1
    return values


def relu(values: Array) -> Array:
    return values * (values > 0)


def encode_features(weights: Weights, features: Array) -> tuple[Array, Array]:
    """Return the mean and the log variance of the latent coordinates of `features`."""
    xp = features.__array_namespace__()
    outputs = apply_perceptron(weights, "encoder", xp.log1p(2 * features).reshape(-1, FEATURE_SIZE) - 0.25)
    return outputs[:, :2], outputs[:, 2:] - 3


def classify_coordinates(weights: Weights, coordinates: Array) -> Array:
    """Return logits for "any event" and then each label.

    "Any event" depends on the distance from the centre alone. That is what makes fine-tuning push events outwards,
    where a lasso finds them, and leave the directions free to tell the labels apart.
    """
    xp = coordinates.__array_namespace__()
    # The low slope keeps a gradient towards the origin on background that is already classified correctly.
    event = 0.6 * xp.log((coordinates**2).sum(axis=1, keepdims=True) / _EVENT_RADIUS**2 + 1e-3)
    return xp.concat([event, apply_perceptron(weights, "classifier", coordinates)], axis=1)


def run_detector(weights: Weights, decibels: Array) -> DetectorOutput:
    """Return the label logits and frequency bounds at every step of `decibels`."""
    xp = decibels.__array_namespace__()
    steps = xp.log1p(decibels / 6).reshape(len(decibels), decibels.shape[1] // FRAMES_PER_STEP, -1) - 0.25
    state = apply_perceptron(weights, "detector.in", steps)
    for dilation in DILATIONS:
        padded = xp.pad(relu(state), ((0, 0), (dilation, dilation), (0, 0)))
        around = xp.concat(
            [padded[:, : -2 * dilation], padded[:, dilation:-dilation], padded[:, 2 * dilation :]], axis=2
        )
        state = state + apply_perceptron(weights, f"detector.reach{dilation}", around)
    state = relu(state)
    any_event, logits, low, high = (
        apply_perceptron(weights, f"detector.{name}", state) for name in ("any", *PER_LABEL_HEADS)
    )
    return DetectorOutput(xp.concat([any_event, logits], axis=2), low, high)


def has_detector(weights: Weights) -> bool:
    return any(map(_is_detector_weight, weights))


def select_weights(weights: Weights, *, detector: bool) -> Weights:
    """Return the detector's weights or the map's, which are trained separately and stored together."""
    return {name: values for name, values in weights.items() if _is_detector_weight(name) == detector}


def _is_detector_weight(name: str) -> bool:
    return name.startswith("detector.")
