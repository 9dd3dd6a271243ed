"""The paper's protocol on public data: 50 one-minute mixes, 30 to fine-tune on and 20 to test."""

import json
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soxr

from benchmarks import sources
from callbox.audio import mixer
from callbox.audio.io.reader import open_file
from callbox.learning.maps.boxes import Box
from callbox.learning.maps.levels import FRAMES_PER_S, FrequencyScale, Levels, measure_levels
from callbox.learning.maps.targets import Excerpt

CACHE_DIRECTORY = sources.CACHE / "maps"
RATE = 22_050
SCALE = FrequencyScale(0, RATE / 2)
SECONDS = 60
TRAINING_FILES, TEST_FILES = 30, 20
LABELS = ("Baby cry", "Chainsaw", "Dog bark", "Helicopter", "Person sneeze", "Rooster")
_FADE = RATE // 2


@dataclass(frozen=True)
class AnnotatedFile:
    levels: Levels
    boxes: list[Box]

    def compute_overlaps(self) -> np.ndarray:
        """The seconds that each box shares with each second of the file."""
        edges = np.array([(box.start_s, box.end_s) for box in self.boxes]).reshape(-1, 2, 1)
        seconds = np.arange(len(self.levels) // FRAMES_PER_S)
        return (np.minimum(edges[:, 1], seconds + 1) - np.maximum(edges[:, 0], seconds)).clip(0)

    def to_excerpt(self, labels: list[int], *, reviewed: bool) -> Excerpt:
        touched, names = self.compute_overlaps() > 0, np.array([box.label for box in self.boxes])
        absent = np.column_stack([~touched[names == label].any(axis=0) for label in labels])
        return Excerpt(self.levels, absent if reviewed else None, self.boxes)


@cache
def _read_samples(path: Path) -> np.ndarray:
    with open_file(path) as audio:
        return soxr.resample(audio.read(0, audio.info.frames), audio.info.sample_rate, RATE)


@cache
def _load_event(sound: sources.EscClip) -> mixer.Event:
    return mixer.extract_event(_read_samples(sound.path), label=sound.label, sample_rate=RATE)


def _build_background(paths: list[Path], rng: np.random.Generator) -> np.ndarray:
    """Cross-fade seven different 10 s clips that follow each other through the day."""
    first = rng.integers(len(paths))
    samples = np.zeros(8 * 10 * RATE, np.float32)
    fade = np.sqrt(np.linspace(0, 1, _FADE))
    start = 0
    for index in range(first, first + 7):
        clip = _read_samples(paths[index % len(paths)])
        clip = clip - clip.mean()
        clip[:_FADE] *= fade
        clip[-_FADE:] *= fade[::-1]
        samples[start : start + len(clip)] += clip
        start += len(clip) - _FADE
    return samples[rng.integers(_FADE, 5 * RATE) :][: SECONDS * RATE]


def generate_mixes(backgrounds: str, seed: int):
    """Yield the 30 training mixes and then the 20 test mixes. The two share no background clip and no ESC-10 source."""
    rng = np.random.default_rng(seed)
    paths = sources.list_forest_day_paths()
    if backgrounds == "night":
        # Between the last song of the evening and the first of the morning.
        hours = {path: int(path.stem[-6:-4]) for path in paths}
        paths = [path for path in paths if hours[path] >= 22] + [path for path in paths if hours[path] < 5]
    tested = rng.permutation(len(paths)) < 0.4 * len(paths)
    test_fold = rng.choice(sorted({sound.fold for sound in sources.load_esc10()}))
    for test, files in ((False, TRAINING_FILES), (True, TEST_FILES)):
        background_paths = [path for path, is_test in zip(paths, tested, strict=True) if is_test == test]
        events = [
            _load_event(clip)
            for clip in sources.load_esc10()
            if clip.label in LABELS and (clip.fold == test_fold) == test
        ]
        for _ in range(files):
            drawn = mixer.draw_events(events, mean_count=4, rng=rng)
            yield mixer.mix_events(
                _build_background(background_paths, rng), drawn, sample_rate=RATE, snr_db=(0, 12), rng=rng
            )


def load_mixes(backgrounds: str, seed: int) -> tuple[list[AnnotatedFile], list[AnnotatedFile]]:
    path = CACHE_DIRECTORY / f"{backgrounds}-{seed}.npz"
    if not path.exists():
        levels, boxes = [], []
        for mix in generate_mixes(backgrounds, seed):
            levels.append(measure_levels(mix.samples, RATE, SCALE))
            boxes.append([(*astuple(box)[:4], LABELS.index(box.label)) for box in mix.boxes])
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        np.savez(path, levels=levels, boxes=json.dumps(boxes))
    with np.load(path) as stored:
        pairs = zip(stored["levels"], json.loads(str(stored["boxes"])), strict=True)
        files = [AnnotatedFile(levels, [Box(*box) for box in boxes]) for levels, boxes in pairs]
    return files[:TRAINING_FILES], files[TRAINING_FILES:]
