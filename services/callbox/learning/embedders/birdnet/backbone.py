"""BirdNET's EfficientNet, from spectrograms to the embedding.

It is written so that ONNX Runtime can keep every layer in its blocked channel layout, with no copies in between.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from callbox.learning.embedders.birdnet.weights import Convolution, Weights
from callbox.learning.onnx_graph import GraphBuilder, Tensor

# Blocks, and the height and width that they work at.
_STAGES = ((3, (24, 64)), (4, (12, 32)), (5, (6, 16)), (4, (3, 8)))
_FINAL_SCALES, _FINAL_SHIFTS = 161, 160
_CHANNEL_BLOCK = 8


def build_backbone(graph: GraphBuilder, weights: Weights, spectrograms: Tensor) -> Tensor:
    """Map (windows, 2, 96, 511) to (windows, 1024)."""
    layers = weights.iter_convolutions()
    x, widen = _build_stem(graph, layers, spectrograms)
    layers = chain([widen], layers)
    for stage, (blocks, size) in enumerate(_STAGES):
        for block in range(blocks):
            wide = _add_swish(graph, _add_convolution(graph, next(layers), x))
            depthwise = next(layers)
            strides = [1, 1] if block else [2, 2]
            wide = _add_swish(
                graph,
                _add_convolution(graph, depthwise, wide, group=len(depthwise.bias), pads=[1] * 4, strides=strides),
            )
            if stage:
                wide = _add_squeeze_excitation(graph, next(layers), next(layers), wide, size)
            narrow = _add_convolution(graph, next(layers), wide)
            x = graph("Add", narrow, x) if block else narrow
    scales, shifts = weights.get_tensor(_FINAL_SCALES), weights.get_tensor(_FINAL_SHIFTS)
    x = graph("Relu", _add_convolution(graph, Convolution(scales[:, None, None, None], shifts), x, group=len(scales)))
    x = graph("Relu", _add_convolution(graph, next(layers), x))
    return graph("Flatten", graph("GlobalAveragePool", x), output="embeddings")


def _build_stem(graph: GraphBuilder, layers: Iterator[Convolution], spectrograms: Tensor) -> tuple[Tensor, Convolution]:
    """Return the first block's input and its expansion layer, which absorbs half of the stem's last layer."""
    x = graph("Relu", _add_convolution(graph, next(layers), spectrograms, strides=[2, 2], pads=[1, 3, 1, 4]))
    peaks, means = (graph(pool, x, kernel_shape=[1, 2], strides=[1, 2]) for pool in ("MaxPool", "AveragePool"))
    mix, widen = next(layers), next(layers)
    of_peaks, of_means = np.split(mix.weights[..., 0, 0].astype(np.float64), 2, axis=1)
    x = graph("Add", graph("Conv", peaks, np.linalg.solve(of_means, of_peaks)[..., None, None]), means)
    widening = widen.weights[..., 0, 0]
    return x, Convolution((widening @ of_means)[..., None, None], widening @ mix.bias + widen.bias)


def _add_squeeze_excitation(
    graph: GraphBuilder, squeeze: Convolution, expand: Convolution, x: Tensor, size: tuple[int, int]
) -> Tensor:
    """Scale each channel of `x` by a gate computed from its global average."""
    padding = (0, -len(squeeze.bias) % _CHANNEL_BLOCK)
    squeeze = Convolution(np.pad(squeeze.weights, (padding, (0, 0), (0, 0), (0, 0))), np.pad(squeeze.bias, padding))
    expand = Convolution(np.pad(expand.weights, ((0, 0), padding, (0, 0), (0, 0))), expand.bias)
    hidden = _add_swish(graph, _add_convolution(graph, squeeze, graph("GlobalAveragePool", x)))
    gates = graph("Sigmoid", _add_convolution(graph, expand, hidden))
    # A broadcasting product would leave the blocked layout, which costs more than resizing the gates.
    gates = graph(
        "Resize", gates, "", np.array([1, 1, *size]), coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )
    return graph("Mul", x, gates)


def _add_convolution(graph: GraphBuilder, layer: Convolution, x: Tensor, **attributes: Any) -> Tensor:
    return graph("Conv", x, layer.weights, layer.bias, **attributes)


def _add_swish(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph("Mul", x, graph("Sigmoid", x))
