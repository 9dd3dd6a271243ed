"""Convert the published TFLite file to an ONNX graph from samples to embeddings, plus the species layer."""

from pathlib import Path

import numpy as np
import onnx

from callbox.learning.embedders.birdnet import backbone, front_end
from callbox.learning.embedders.birdnet.release import (
    GRAPH,
    GRAPH_WEIGHTS,
    HEAD_BIAS,
    HEAD_WEIGHTS,
    LICENCE_TERMS,
    WINDOW_SAMPLES,
)
from callbox.learning.embedders.birdnet.weights import Weights
from callbox.learning.onnx_graph import GraphBuilder

_SPECIES_WEIGHTS, _SPECIES_BIAS = 164, 142


def write_export(published_model: bytes, directory: Path) -> None:
    weights, graph = Weights(published_model), GraphBuilder()
    embeddings = backbone.build_backbone(graph, weights, front_end.build_spectrograms(graph, weights, "samples"))
    head = weights.get_tensor(_SPECIES_WEIGHTS)
    model = graph.build_model(
        inputs={"samples": ("windows", WINDOW_SAMPLES)},
        outputs={embeddings: ("windows", head.shape[1])},
        description=LICENCE_TERMS,
    )
    # ONNX Runtime loads external weights faster. Shapes and indices must stay in the graph.
    onnx.save(model, directory / GRAPH, save_as_external_data=True, location=GRAPH_WEIGHTS, size_threshold=2**15)
    np.save(directory / HEAD_WEIGHTS, head)
    np.save(directory / HEAD_BIAS, weights.get_tensor(_SPECIES_BIAS))
