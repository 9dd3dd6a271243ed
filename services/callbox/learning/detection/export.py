"""Append a classifier to its embedder's graph, giving one ONNX model from samples to scores."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

from callbox.learning.classifiers.model import LinearModel
from callbox.learning.embedders.birdnet.release import GRAPH, get_export_directory
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.onnx_graph import GraphBuilder


def export_model(embedder: EmbedderName, head: LinearModel, *, models_dir: Path) -> bytes:
    """Map `samples` (windows, three seconds) to `scores` (windows, labels)."""
    if embedder == "birdnet":
        model = onnx.load(get_export_directory(models_dir) / GRAPH)
    else:
        from callbox.learning.detection.spectral_graph import build_spectral_model

        model = build_spectral_model()

    graph = GraphBuilder()
    # The server stores vectors as float16, and a score near a threshold must fall on the same side here.
    stored = graph("Cast", graph("Cast", "vectors", to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
    graph("Sigmoid", graph("Gemm", stored, head.weights, head.bias), output="scores")
    dimensions, labels = head.weights.shape
    top = graph.build_model(
        inputs={"vectors": ("windows", dimensions)}, outputs={"scores": ("windows", labels)}, description=""
    )
    top = onnx.compose.add_prefix(top, "head_", rename_outputs=False)
    top.graph.node[0].input[0] = model.graph.output[0].name

    model.graph.node.extend(top.graph.node)
    model.graph.initializer.extend(top.graph.initializer)
    del model.graph.output[:]
    model.graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["windows", labels]))
    return bytes(model.SerializeToString())
