"""A worker's append-only, memory-mapped cache of embedding blobs as one matrix. It is safe to delete."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path

import numpy as np
from filelock import FileLock
from jaxtyping import Bool, Float, Int

VECTOR_TYPE = np.dtype("<f2")
_ERASED = "erased"


@dataclass(frozen=True)
class EmbeddingMatrix:
    vectors: Float[np.ndarray, "rows dimensions"]
    # False for cached rows that are not in the requested parts.
    live: Bool[np.ndarray, "rows"]
    first_rows: Int[np.ndarray, "parts"]
    counts: Int[np.ndarray, "parts"]


def open_embedding_matrix(
    directory: Path,
    *,
    dimensions: int,
    parts: Sequence[tuple[str, Sequence[str]]],
    fetch: Callable[[Sequence[str]], Iterator[bytes]],
) -> EmbeddingMatrix:
    """Memory-map the rows of `parts`, each a name and its blob keys, after appending the missing ones."""
    directory.mkdir(parents=True, exist_ok=True)
    vectors_path, index_path = directory / "vectors.f16", directory / "index.json"
    row_bytes = dimensions * VECTOR_TYPE.itemsize
    # The name includes the blob keys, so a part whose embeddings changed is appended again.
    names = [":".join([name, *(key[:16] for key in keys)]) for name, keys in parts]
    with FileLock(directory / "lock"):
        index = _read_index(directory)
        row_count = sum(count for _, count in index.values())
        if not vectors_path.exists() or vectors_path.stat().st_size < row_count * row_bytes:
            index, row_count = {}, 0
        missing = [(name, keys) for name, (_, keys) in zip(names, parts, strict=True) if name not in index]
        if missing:
            with vectors_path.open("ab") as file:
                # Discard the partial data of an interrupted append.
                if file.tell() != row_count * row_bytes:
                    file.truncate(row_count * row_bytes)
                blobs = fetch([key for _, keys in missing for key in keys])
                for name, keys in missing:
                    count = sum(map(file.write, islice(blobs, len(keys)))) // row_bytes
                    index[name] = [row_count, count]
                    row_count += count
                file.flush()
                os.fsync(file.fileno())
            _write_atomically(index_path, json.dumps(index))

    first_rows, counts = np.array([index[name] for name in names], dtype=np.int64).reshape(-1, 2).T
    edges = np.zeros(row_count + 1, dtype=np.int8)
    edges[first_rows] += 1
    edges[first_rows + counts] -= 1
    shape = (row_count, dimensions)
    vectors = np.memmap(vectors_path, VECTOR_TYPE, "r", shape=shape) if row_count else np.empty(shape, VECTOR_TYPE)
    return EmbeddingMatrix(vectors, np.cumsum(edges[:-1]) > 0, first_rows, counts)


def list_cached_parts(directory: Path) -> set[str]:
    """Return the names of the parts whose embeddings are cached in `directory`."""
    return {name.partition(":")[0] for name in _read_index(directory)} - {_ERASED}


def erase_cached_parts(directory: Path, part_names: Collection[str], *, dimensions: int) -> None:
    """Overwrite the rows of `part_names` in place, because rebuilding a large cache is slow."""
    # Ones, since a reader may normalize every row before it drops those that are not live.
    filler_row = np.ones(dimensions, VECTOR_TYPE).tobytes()
    with suppress(FileNotFoundError), FileLock(directory / "lock"), (directory / "vectors.f16").open("r+b") as file:
        index = _read_index(directory)
        for name in [name for name in index if name.partition(":")[0] in part_names]:
            first_row, row_count = index.pop(name)
            file.seek(first_row * len(filler_row))
            file.writelines(repeat(filler_row, row_count))
            if row_count:
                index[f"{_ERASED}:{first_row}"] = [first_row, row_count]
        file.flush()
        os.fsync(file.fileno())
        _write_atomically(directory / "index.json", json.dumps(index))


def _read_index(directory: Path) -> dict[str, list[int]]:
    """Return the first row and the row count of each stored part."""
    path = directory / "index.json"
    index: dict[str, list[int]] = json.loads(path.read_bytes()) if path.exists() else {}
    return index


def _write_atomically(path: Path, text: str) -> None:
    partial_path = path.with_suffix(".part")
    with partial_path.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial_path.replace(path)
