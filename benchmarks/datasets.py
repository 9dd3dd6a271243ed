"""The labelled sets of the active-learning benchmarks. Each is embedded once and kept under .cache/.

Every source recording belongs to one of three folds, and a mixed window draws on one fold only. Reported runs label
folds 1 and 2 and are scored on fold 0. Tuning runs label fold 1 and are scored on fold 2, so tuning never sees fold 0.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks import sources
from callbox.audio.mixer import Event, extract_event, mix_events
from callbox.learning.classifiers.priors import load_birdnet_prior
from callbox.learning.simulation.dataset import Dataset
from callbox.learning.windows import WindowGrid

CACHE_DIRECTORY = sources.CACHE / "active-learning"
RATE = 48_000
WINDOW = 3 * RATE
MIN_FILES = 10
BACKGROUNDS = ("Rain", "Sea waves")
ESC_FOLDS = {1: 0, 2: 1, 3: 1, 4: 2, 5: 2}
ANURASET_CLIPS = 62_191
ANURASET_EMPTY = 0.36
EVENTS_PER_WINDOW = {"sparse": 0.3, "dense": 0.8}
# Windows per kind of mix and fold.
SIZES = {
    "sparse": {1: 4000, 2: 4000},
    "dense": {0: 2500, 2: 1200},
    "loud": {0: 400, 1: 750, 2: 750},
    "imbalanced": {0: 1500, 1: 2000, 2: 2000},
}
# The kinds of window in each set's pool, and in its test part.
SETS = {
    "nips4bplus": (["recorded"], ["recorded"]),
    "sparse": (["sparse"], ["dense"]),
    "loud": (["sparse", "loud"], ["dense", "loud"]),
    "imbalanced": (["imbalanced"], ["imbalanced"]),
}


@cache
def get_label_names() -> list[str]:
    """The species in at least ten NIPS4Bplus files, commonest first."""
    files = Counter(
        label for clip in sources.load_nips4bplus() for label in sorted({event.label for event in clip.events})
    )
    return [label for label, count in files.most_common() if count >= MIN_FILES and label != "Unknown"]


def _read_samples(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples[:, 0], rate, RATE)


@cache
def _load_recorded_windows(fold: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each window of a fold's NIPS4Bplus clips, with its labels."""
    windows, grid = [], WindowGrid()
    for clip in sources.load_nips4bplus():
        if clip.fold != fold:
            continue
        samples = _read_samples(clip.path)
        duration_s = len(samples) / RATE
        for start_s, end_s in zip(grid.get_starts(duration_s), grid.get_ends(duration_s), strict=True):
            present = {
                label
                for first_s, last_s, label in clip.events
                if min(last_s, end_s) - max(first_s, start_s)
                >= min(0.25, (last_s - first_s) / 2, (end_s - start_s) / 2)
            }
            windows.append((samples[round(start_s * RATE) :][:WINDOW], np.isin(get_label_names(), list(present))))
    return windows


@cache
def _load_backgrounds(fold: int) -> list[np.ndarray]:
    # From 21:00 to 03:00, as by day the forest is full of birds that nobody labelled. A few still sing at dusk.
    night = [path for path in sources.list_forest_day_paths() if not 3 <= int(path.stem[-6:-4]) < 21]
    weather = [clip.path for clip in sources.load_esc10() if clip.label in BACKGROUNDS and ESC_FOLDS[clip.fold] == fold]
    empty = [clip.path for clip in sources.load_nips4bplus() if clip.fold == fold and not clip.events]
    sounds = map(_read_samples, night[fold :: sources.FOLDS] + weather + empty)
    return [samples for samples in sounds if len(samples) >= WINDOW]


def _cut_random_window(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return samples[rng.integers(max(1, len(samples) - WINDOW + 1)) :][:WINDOW]


def _generate_loud_windows(fold: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Dogs, chainsaws, helicopters and the like, far above the background, with no label."""
    loud_clips = [
        clip for clip in sources.load_esc10() if clip.label not in BACKGROUNDS and ESC_FOLDS[clip.fold] == fold
    ]
    sounds = [
        extract_event(_read_samples(clip.path), label=clip.label, sample_rate=RATE).samples for clip in loud_clips
    ]
    backgrounds = _load_backgrounds(fold)
    for _ in range(SIZES["loud"][fold]):
        background = _cut_random_window(backgrounds[rng.integers(len(backgrounds))], rng)
        event = Event(_cut_random_window(sounds[rng.integers(len(sounds))], rng), "")
        mixed = mix_events(background, [event], sample_rate=RATE, snr_db=(15, 30), rng=rng)
        yield mixed.samples, np.zeros(len(get_label_names()), bool)


def _draw_anuraset_calls(truth: np.ndarray, rng: np.random.Generator) -> Iterator[list[int]]:
    """Draw calls so that the n-th commonest label is as common as AnuraSet's n-th commonest species."""
    counts = sorted(
        (int(row["positive_clips"]) for row in sources.read_rows("anuraset-class-counts.csv")), reverse=True
    )
    probabilities = np.array(counts) / ANURASET_CLIPS / (1 - ANURASET_EMPTY)
    # Calls with the fewest other species in them disturb the counts least.
    species_counts = np.where(truth, truth.sum(axis=1, keepdims=True), np.inf)
    calls = [
        np.flatnonzero(present & (counts_per_call == counts_per_call.min()))
        for present, counts_per_call in zip(truth.T, species_counts.T, strict=True)
    ]
    while True:
        present_labels = (
            np.flatnonzero(rng.random(len(probabilities)) < probabilities) if rng.random() > ANURASET_EMPTY else []
        )
        yield [rng.choice(calls[label]) for label in present_labels if len(calls[label])]


def _generate_mixed_windows(kind: str, fold: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    calls = [
        (samples, labels) for samples, labels in _load_recorded_windows(fold) if labels.any() and len(samples) >= RATE
    ]
    truth = np.array([labels for _, labels in calls])
    backgrounds, imbalanced = _load_backgrounds(fold), _draw_anuraset_calls(truth, rng)
    for _ in range(SIZES[kind][fold]):
        drawn = (
            next(imbalanced) if kind == "imbalanced" else rng.choice(len(calls), rng.poisson(EVENTS_PER_WINDOW[kind]))
        )
        background = _cut_random_window(backgrounds[rng.integers(len(backgrounds))], rng)
        events = [Event(calls[index][0], "") for index in drawn]
        yield (
            mix_events(background, events, sample_rate=RATE, snr_db=(0, 15), rng=rng).samples,
            truth[drawn].any(axis=0),
        )


def _generate_windows(kind: str, fold: int) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng([zlib.crc32(kind.encode()), fold])
    if kind == "recorded":
        return _load_recorded_windows(fold)
    return _generate_loud_windows(fold, rng) if kind == "loud" else _generate_mixed_windows(kind, fold, rng)


def _load_embedded_fold(kind: str, fold: int) -> tuple[np.ndarray, np.ndarray]:
    path = CACHE_DIRECTORY / f"{kind}-{fold}.npz"
    if not path.exists():
        vectors, labels = [], []
        for samples, present in _generate_windows(kind, fold):
            vectors.append(sources.load_birdnet().embed(np.pad(samples, (0, WINDOW - len(samples)))[None])[0])
            labels.append(present)
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        np.savez(path, embeddings=np.array(vectors, np.float16), labels=np.array(labels))
    with np.load(path) as arrays:
        return arrays["embeddings"], arrays["labels"]


def load_dataset(name: str, *, tuning: bool = False) -> Dataset:
    """One of `SETS`, with BirdNET's prior for the species that it knows."""
    pool_kinds, test_kinds = SETS[name]
    pool = [_load_embedded_fold(kind, fold) for kind in pool_kinds for fold in ((1,) if tuning else (1, 2))]
    test = [_load_embedded_fold(kind, 2 if tuning else 0) for kind in test_kinds]
    embeddings, labels = (np.concatenate(arrays) for arrays in zip(*pool, *test, strict=True))
    tested = np.arange(len(labels)) >= sum(len(part[1]) for part in pool)
    sources.load_birdnet()
    return Dataset(embeddings, labels, get_label_names(), tested, load_birdnet_prior(sources.MODELS, get_label_names()))
