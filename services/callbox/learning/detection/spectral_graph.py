"""The spectral embedder as an ONNX graph, step for step, so that its models can be exported too."""

import numpy as np
import onnx
from onnx import TensorProto

from callbox.learning.embedders import spectral
from callbox.learning.embedders.spectral import BANDS, FRAME, HOP, SAMPLE_RATE, SpectralEmbedder
from callbox.learning.onnx_graph import GraphBuilder, Tensor
from callbox.learning.windows import INPUT_DURATION_S

_SAMPLES = round(INPUT_DURATION_S * SAMPLE_RATE)
_FLOAT, _INTEGER = TensorProto.FLOAT, TensorProto.INT64
_MAX_CELL_FRAMES = max(frames for frames, _ in spectral.CELLS)


def build_spectral_model() -> onnx.ModelProto:
    """Build the graph. It scans the windows one at a time, since each retains a different number of frames."""
    window_graph = GraphBuilder()
    levels = _compute_relative_levels(
        window_graph, _compute_mel_power(window_graph, _normalize_window(window_graph, "window"))
    )
    parts = [
        *(_compute_texture(window_graph, levels, *cell) for cell in spectral.CELLS),
        _compute_rhythm(window_graph, levels),
    ]
    flat = [window_graph("Reshape", part, [-1]) for part in parts]
    window_graph(
        "Concat",
        *(window_graph("Div", part, window_graph("Add", window_graph("ReduceL2", part), 1e-3)) for part in flat),
        axis=0,
        output="vector",
    )
    dimensions = SpectralEmbedder.dimensions
    body = window_graph.build_model(
        inputs={"window": (_SAMPLES,)}, outputs={"vector": (dimensions,)}, description=""
    ).graph
    # ONNX requires a name for TopK's indices, which are unused.
    next(node for node in body.node if node.op_type == "TopK").output.append("order")
    graph = GraphBuilder()
    graph("Scan", "samples", body=body, num_scan_inputs=1, output="embeddings")
    return graph.build_model(
        inputs={"samples": ("windows", _SAMPLES)},
        outputs={"embeddings": ("windows", dimensions)},
        description="Callbox's spectral features and a linear classifier. It holds no third party's weights.",
    )


def _normalize_window(graph: GraphBuilder, window: Tensor) -> Tensor:
    sounding = graph("Sign", graph("CumSum", graph("Sign", graph("Abs", window)), graph("Squeeze", [0]), reverse=1))
    # Padding takes the first sample's value, which changes neither extreme.
    offsets = graph("Mul", graph("Sub", window, graph("Slice", window, [0], [1])), sounding)
    span = graph("Sub", graph("ReduceMax", offsets), graph("ReduceMin", offsets))
    mean = graph("Div", graph("ReduceSum", offsets), graph("Max", graph("ReduceSum", sounding), 1.0))
    return graph("Div", graph("Mul", graph("Sub", offsets, mean), sounding), graph("Max", span, 1e-30))


def _compute_mel_power(graph: GraphBuilder, samples: Tensor) -> Tensor:
    embedder = SpectralEmbedder(threads=1)
    waves = np.fft.rfft(np.diag(embedder.taper.astype(np.float64)))
    kernels = np.concatenate([waves.real.T, waves.imag.T])[:, None]
    spectra = graph(
        "Reshape", graph("Conv", graph("Reshape", samples, [1, 1, -1]), kernels, strides=[HOP]), [FRAME + 2, -1]
    )
    return graph("Transpose", graph("MatMul", np.tile(embedder.bank.toarray(), 2), graph("Mul", spectra, spectra)))


def _compute_relative_levels(graph: GraphBuilder, power: Tensor) -> Tensor:
    loudest = graph("ReduceMax", power, [1], keepdims=0)
    peak = graph("ReduceMax", loudest)
    is_included = graph("Or", graph("Greater", loudest, 0.0), graph("Equal", peak, 0.0))
    sounding = graph("Compress", power, is_included, axis=0)
    count = graph("Shape", sounding, end=1)

    # The percentile lies between two ranks.
    ranked = graph("TopK", sounding, count, axis=0, largest=0)
    rank = graph("Mul", graph("Sub", graph("Cast", count, to=_FLOAT), 1.0), spectral.BACKGROUND_PERCENTILE / 100)
    below, above = (graph("Gather", ranked, graph("Cast", graph(way, rank), to=_INTEGER)) for way in ("Floor", "Ceil"))
    between = graph("Mul", graph("Sub", above, below), graph("Sub", rank, graph("Floor", rank)))
    background = graph("Add", graph("Add", below, between), graph("Mul", peak, spectral.FLOOR_BELOW_PEAK))
    levels = graph("Log", graph("Add", graph("Div", sounding, graph("Max", background, 1e-30)), 1.0))
    missing = graph("Max", graph("Sub", [_MAX_CELL_FRAMES], count), [0])
    return graph("Pad", levels, graph("Concat", [0, 0], missing, [0], axis=0))


def _compute_texture(graph: GraphBuilder, levels: Tensor, cell_frames: int, cell_bands: int) -> Tensor:
    cell = [cell_frames, cell_bands]
    cells = graph("AveragePool", graph("Reshape", levels, [1, 1, -1, BANDS]), kernel_shape=cell, strides=cell)
    size = spectral.COSINES.shape[1]
    padded = graph("Pad", cells, [0, 0, size // 2, size // 2] * 2, mode="edge")
    patterns = np.einsum("at,bf->batf", spectral.COSINES, spectral.COSINES).reshape(-1, 1, size, size)[1:]
    responses = graph("Conv", padded, patterns)
    power = graph("Mul", responses, responses)
    strength = graph("Sqrt", graph("ReduceMean", graph("Mul", power, power), [2]))
    groups = graph("ReduceMean", graph("Reshape", strength, [len(patterns), spectral.GROUPS, -1]), [2], keepdims=0)
    return graph("Transpose", graph("Sqrt", groups))


def _compute_rhythm(graph: GraphBuilder, levels: Tensor) -> Tensor:
    count = graph("Shape", levels, end=1)
    waves = np.fft.rfft(np.eye(spectral.RHYTHM_FRAMES))
    basis = graph("Slice", np.concatenate([waves.real.T, waves.imag.T]), [0], count, [1])
    spectra = graph("MatMul", basis, graph("Sub", levels, graph("ReduceMean", levels, [0])))
    ranges = np.tile(np.add.reduceat(np.eye(waves.shape[1]), spectral.RHYTHM_EDGES), 2)
    by_rate = graph("Div", graph("MatMul", ranges, graph("Mul", spectra, spectra)), graph("Cast", count, to=_FLOAT))
    groups = graph("ReduceMean", graph("Reshape", by_rate, [len(ranges), spectral.GROUPS, -1]), [2], keepdims=0)
    return graph("Sqrt", graph("Sqrt", groups))
