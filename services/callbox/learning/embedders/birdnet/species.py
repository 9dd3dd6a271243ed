"""The species that BirdNET knows, and the dense layer that scores them from an embedding."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from callbox.learning.embedders.birdnet.install import is_installed
from callbox.learning.embedders.birdnet.release import (
    HEAD_BIAS,
    HEAD_WEIGHTS,
    LABELS,
    ModelUnavailableError,
    get_export_directory,
)


class Species(NamedTuple):
    scientific: str
    common: str


@dataclass(frozen=True)
class SpeciesHead:
    """Logits are `embeddings @ weights + bias`."""

    weights: Float[np.ndarray, "dimensions species"]
    bias: Float[np.ndarray, "species"]


def list_species(models_dir: Path) -> list[Species]:
    """Return the species in the order of the head's columns, or an empty list if BirdNET is not installed."""
    if not is_installed(models_dir):
        return []
    lines = (get_export_directory(models_dir) / LABELS.name).read_text(encoding="utf-8").splitlines()
    return [Species(*line.split("_", 1)) for line in lines]


def match_species(species: Sequence[Species], label: str) -> int | None:
    """Return the index of the species that `label` names by scientific name, common name or `Scientific_Common`."""
    indices = _build_name_index(tuple(species))
    # BirdNET's other languages share the part before the underscore.
    return indices.get(_normalize_name(label), indices.get(_normalize_name(label.partition("_")[0])))


def match_first_species(species: Sequence[Species], names: Iterable[str]) -> int | None:
    """Return the index of the species of the first of `names` that BirdNET has."""
    indices = (match_species(species, name) for name in names)
    return next((index for index in indices if index is not None), None)


def load_species_head(models_dir: Path) -> SpeciesHead:
    if not is_installed(models_dir):
        raise ModelUnavailableError("BirdNET is not installed. Run `callbox models install`.")
    directory = get_export_directory(models_dir)
    # Stored one species a row, so that reading a few columns touches a few pages.
    return SpeciesHead(np.load(directory / HEAD_WEIGHTS, mmap_mode="r").T, np.load(directory / HEAD_BIAS))


@lru_cache(maxsize=2)
def _build_name_index(species: tuple[Species, ...]) -> dict[str, int]:
    return {_normalize_name(name): index for index, names in enumerate(species) for name in names}


def _normalize_name(name: str) -> str:
    """Remove case, accents, spaces, hyphens and apostrophes from `name`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
