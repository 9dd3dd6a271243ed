"""Labelled vectors to simulate on, and the file that holds them."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from callbox.learning.classifiers.model import Prior

_ARRAYS = ("embeddings", "labels", "label_names", "test")


class SimulationError(Exception):
    """The data or the options are invalid for a simulation."""


@dataclass(frozen=True)
class Dataset:
    """Windows whose labels are all known. Those marked `test` are only ever scored; the rest are the pool."""

    embeddings: Float[np.ndarray, "windows dimensions"]
    labels: Bool[np.ndarray, "windows labels"]
    label_names: list[str]
    test: Bool[np.ndarray, "windows"]
    prior: Prior | None = None

    def __post_init__(self) -> None:
        if self.test.all() or not self.test.any():
            raise SimulationError("Some windows must be marked for testing, and some must not.")
        if not self.labels[self.test].any():
            raise SimulationError("No label occurs among the test windows, so there is nothing to score.")

    def select_labels(self, columns: Sequence[int]) -> Self:
        """Return the same windows with only the labels in `columns`."""
        indices = list(columns)
        prior = self.prior and Prior(
            self.prior.weights[:, indices], self.prior.bias[indices], self.prior.known[indices]
        )
        names = [self.label_names[column] for column in indices]
        return replace(self, labels=self.labels[:, indices], label_names=names, prior=prior)


def build_test_mask(sources: Sequence[str] | Sequence[int]) -> Bool[np.ndarray, "items"]:
    """Mark the items of every third source for testing, so that no recording is both learnt from and tested on."""
    distinct, ranks = np.unique(sources, return_inverse=True)
    if len(distinct) < 2:
        raise SimulationError("A simulation needs at least two labelled recordings: one to learn from, one to test on.")
    return np.asarray(ranks % 3 == 0)


def save_dataset(dataset: Dataset, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(
            file,
            embeddings=dataset.embeddings,
            labels=dataset.labels.astype(np.uint8),
            label_names=np.array(dataset.label_names),
            test=dataset.test,
        )


def load_dataset(path: Path) -> Dataset:
    """Read an .npz file of `embeddings`, `labels`, `label_names` and `test`."""
    embeddings, labels, names, test = _read_arrays(path)
    if embeddings.ndim != 2 or not embeddings.size or embeddings.dtype.kind not in "fiu":
        raise SimulationError("`embeddings` must be a table of numbers, with one row per window.")
    windows = len(embeddings)
    labels = labels[:, None] if labels.ndim == 1 else labels
    if labels.ndim != 2 or len(labels) != windows:
        raise SimulationError(f"`labels` must have {windows} rows, like `embeddings`; its shape is {labels.shape}.")
    if test.shape != (windows,):
        raise SimulationError(f"`test` must hold {windows} values, one per window; its shape is {test.shape}.")
    if names.size != labels.shape[1]:
        raise SimulationError(f"`label_names` has {names.size} names for {labels.shape[1]} columns of `labels`.")
    for name, flags in (("labels", labels), ("test", test)):
        if flags.dtype.kind not in "bfiu" or not ((flags == 0) | (flags == 1)).all():
            raise SimulationError(f"`{name}` must hold only 0 and 1.")
    if len(broken := np.flatnonzero(~np.isfinite(embeddings).all(axis=1))):
        raise SimulationError(f"Row {broken[0]} of `embeddings` holds NaN or infinity.")
    label_names = [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names.flat]
    return Dataset(embeddings, labels.astype(bool), label_names, test.astype(bool))


def _read_arrays(path: Path) -> list[np.ndarray]:
    if not zipfile.is_zipfile(path):
        raise SimulationError(f"{path.name} is not an .npz file. Write one with numpy.savez.")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if missing := [name for name in _ARRAYS if name not in arrays]:
                raise SimulationError(f"{path.name} has no array named {', '.join(missing)}.")
            return [arrays[name] for name in _ARRAYS]
    except (ValueError, zipfile.BadZipFile, EOFError) as error:
        raise SimulationError(
            f"{path.name} is damaged, or holds Python objects, which Callbox never loads. "
            "Save names with numpy.array(names, dtype=str)."
        ) from error
