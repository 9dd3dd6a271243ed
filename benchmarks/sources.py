"""The real recordings and the BirdNET weights that benchmarks read, found through the environment."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.loader import load_embedder

CACHE = Path(__file__).parent.parent / ".cache"
MODELS = CACHE / "models"
FOLDS = 3


class ClipEvent(NamedTuple):
    start_s: float
    end_s: float
    label: str


@dataclass(frozen=True)
class Clip:
    """A NIPS4Bplus recording. Every one was checked, so what `events` leaves out is absent."""

    path: Path
    fold: int
    events: list[ClipEvent]


@dataclass(frozen=True)
class EscClip:
    """An ESC-10 clip. Clips cut from one source share a fold, from 1 to 5."""

    path: Path
    label: str
    fold: int


def get_data_directory() -> Path:
    if "CALLBOX_TEST_DATA" not in os.environ:
        raise SystemExit("Set CALLBOX_TEST_DATA to the folder that holds nips4bplus/, esc10/ and forest-day/.")
    return Path(os.environ["CALLBOX_TEST_DATA"])


def read_rows(name: str) -> list[dict[str, str]]:
    with (get_data_directory() / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def load_birdnet() -> Embedder:
    source = os.environ.get("CALLBOX_BIRDNET_PATH")
    return load_embedder("birdnet", models_dir=MODELS, birdnet_path=Path(source) if source else None, threads=1)


def load_nips4bplus() -> list[Clip]:
    paths = sorted((get_data_directory() / "nips4bplus" / "audio").iterdir())
    clips = {path.name: Clip(path, index % FOLDS, []) for index, path in enumerate(paths)}
    for row in read_rows("nips4bplus/events.csv"):
        clips[row["file"]].events.append(ClipEvent(float(row["start_s"]), float(row["end_s"]), row["label"]))
    return list(clips.values())


def load_esc10() -> list[EscClip]:
    directory = get_data_directory() / "esc10" / "audio"
    return [EscClip(directory / row["file"], row["label"], int(row["fold"])) for row in read_rows("esc10/labels.csv")]


def list_forest_day_paths() -> list[Path]:
    return sorted((get_data_directory() / "forest-day").glob("*.ogg"))
