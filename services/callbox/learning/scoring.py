"""Multiply a pool of vectors of any size by a few columns, in blocks, without ever converting all of it."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

BLOCK_ROWS = 32_768
_BLOCK_SCORES = 4_000_000
# As float32, this many rows of 1,024 dimensions stay in the processor's cache between the cast and the product.
_CHUNK_ROWS = 256
_MAX_THREADS = 4


@cache
def _build_float16_session(normalize: bool) -> Any:
    """Return a session for `float16 chunks @ float32 weights`, which is faster than NumPy's cast alone.

    The graph loops over the chunks: a Python loop would contend with other jobs for the GIL after each.
    """
    import onnxruntime
    from onnx import TensorProto, helper

    nodes = [helper.make_node("Cast", ["vectors"], ["wide"], to=TensorProto.FLOAT)]
    if normalize:
        nodes.append(helper.make_node("LpNormalization", ["wide"], ["unit"], axis=1, p=2))
    nodes.append(helper.make_node("MatMul", ["unit" if normalize else "wide", "weights"], ["scores"]))
    tensor, half, full = helper.make_tensor_value_info, TensorProto.FLOAT16, TensorProto.FLOAT
    body = helper.make_graph(
        nodes, "chunk", [tensor("vectors", half, [None] * 2)], [tensor("scores", full, [None] * 2)]
    )
    graph = helper.make_graph(
        [helper.make_node("Scan", ["chunks"], ["products"], body=body, num_scan_inputs=1)],
        "product",
        [tensor("chunks", half, [None] * 3), tensor("weights", full, [None] * 2)],
        [tensor("products", full, [None] * 3)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def normalize_rows(vectors: Float[np.ndarray, "windows dimensions"]) -> Float[np.ndarray, "windows dimensions"]:
    """Scale each vector to length 1; a zero vector stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-12)[:, None])


def sample_rows(mask: Bool[np.ndarray, "windows"], count: int, rng: np.random.Generator) -> Int[np.ndarray, "rows"]:
    """Sample up to `count` distinct rows of `mask`, in ascending order, which is the fastest to read."""
    rows = np.flatnonzero(mask)
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def _compute_product(
    vectors: Float[np.ndarray, "windows dimensions"], weights: Float[np.ndarray, "dimensions columns"], normalize: bool
) -> Float[np.ndarray, "windows columns"]:
    if vectors.dtype != np.float16:
        return np.asarray((normalize_rows(vectors) if normalize else vectors) @ weights, np.float32)
    session = _build_float16_session(normalize)
    scores = np.empty((len(vectors), weights.shape[1]), np.float32)
    whole = len(vectors) - len(vectors) % _CHUNK_ROWS
    for first, end in ((0, whole), (whole, len(vectors))):
        if end > first:
            chunks = vectors[first:end].reshape(-1, min(_CHUNK_ROWS, end - first), vectors.shape[1])
            [products] = session.run(None, {"chunks": chunks, "weights": weights})
            scores[first:end] = products.reshape(end - first, weights.shape[1])
    return scores


def score_blocks(
    pool: Float[np.ndarray, "windows dimensions"],
    weights: Float[np.ndarray, "dimensions columns"],
    bias: Float[np.ndarray, "columns"] | None = None,
    *,
    mask: Bool[np.ndarray, "windows"] | None = None,
    normalize: bool = False,
) -> Iterator[tuple[Int[np.ndarray, "rows"], Float[np.ndarray, "rows columns"]]]:
    """Yield the rows in `mask`, in order, with `vectors @ weights + bias`. `normalize` scales vectors to length 1."""
    weights = np.ascontiguousarray(weights, np.float32)
    vectors = np.asarray(pool)
    threads = min(os.cpu_count() or 1, _MAX_THREADS)

    def score_block(first: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(first, end) if mask is None else first + np.flatnonzero(mask[first:end])
        if 2 * len(rows) < end - first:
            scores = _compute_product(vectors[rows], weights, normalize)
        else:  # Scoring a few extra rows costs less than copying the selected ones.
            scores = _compute_product(vectors[first:end], weights, normalize)
            scores = scores if len(rows) == end - first else scores[rows - first]
        if bias is not None:
            scores += bias
        return rows, scores

    block_rows = max(_CHUNK_ROWS, min(BLOCK_ROWS, _BLOCK_SCORES // max(weights.shape[1], 1)))
    spans = list(pairwise([*range(0, len(vectors), block_rows), len(vectors)]))
    with ThreadPoolExecutor(threads) as executor:
        run = executor.map if len(spans) > 1 else map
        # A few blocks at a time, so that a slow consumer does not cause all scores to be buffered.
        for start in range(0, len(spans), 2 * threads):
            for rows, scores in run(score_block, *zip(*spans[start : start + 2 * threads], strict=True)):
                if len(rows):
                    yield rows, scores


class TopKAccumulator:
    """Accumulates the `count` highest-scoring rows of each column over a stream of score blocks."""

    def __init__(self, *, columns: int, count: int) -> None:
        self._count = count
        self._rows = [np.empty(0, np.int64)] * columns
        self._scores = [np.empty(0, np.float32)] * columns
        self._min_scores = np.full(columns, -np.inf, np.float32)

    def add_block(self, rows: Int[np.ndarray, "rows"], scores: Float[np.ndarray, "rows columns"]) -> None:
        candidates = np.flatnonzero((scores > self._min_scores).any(axis=1))
        for column, candidate_scores in enumerate(np.ascontiguousarray(scores[candidates].T)):
            all_rows = np.concatenate([self._rows[column], rows[candidates]])
            all_scores = np.concatenate([self._scores[column], candidate_scores])
            if len(all_rows) > self._count:
                top_indices = np.argpartition(-all_scores, self._count - 1)[: self._count]
                all_rows, all_scores = all_rows[top_indices], all_scores[top_indices]
                self._min_scores[column] = all_scores.min()
            self._rows[column], self._scores[column] = all_rows, all_scores

    def get_ranked(self, column: int) -> tuple[Int[np.ndarray, "count"], Float[np.ndarray, "count"]]:
        """Return the rows and scores of `column`, best first."""
        order = np.lexsort((self._rows[column], -self._scores[column]))
        return self._rows[column][order], self._scores[column][order]

    def get_rows(self) -> Int[np.ndarray, "rows"]:
        """Return the union of all columns' top rows."""
        return np.unique(np.concatenate([np.empty(0, np.int64), *self._rows]))
