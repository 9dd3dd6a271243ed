"""Measure this machine's peak floating-point throughput, to report the fraction that embedding uses."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from callbox.learning.onnx_graph import GraphBuilder
from callbox.settings import Settings

# The multiplications and additions of BirdNET's convolutions. Its spectrograms and activations are not counted.
WINDOW_GFLOP = 0.64
# Small enough for a core's own cache.
_SIZE = 192
_PRODUCTS, _ROUNDS, _RUNS = 20, 10, 20


def measure_peak_gflops() -> float:
    """Multiply float32 matrices on every core at once, and take the best of several rounds."""
    graph, tensor, cores = GraphBuilder(), "x", Settings().embed_threads
    for _ in range(_PRODUCTS):
        tensor = graph("MatMul", tensor, np.eye(_SIZE))
    model = graph.build_model(inputs={"x": (_SIZE, _SIZE)}, outputs={tensor: (_SIZE, _SIZE)}, description="")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = {"x": np.ones((_SIZE, _SIZE), np.float32)}

    def measure_round_s(threads: ThreadPoolExecutor) -> float:
        start_time = time.perf_counter()
        list(threads.map(lambda _: session.run(None, inputs), range(cores * _RUNS)))
        return time.perf_counter() - start_time

    with ThreadPoolExecutor(cores) as threads:
        return 2 * _SIZE**3 * _PRODUCTS * _RUNS * cores / min(measure_round_s(threads) for _ in range(_ROUNDS)) / 1e9
