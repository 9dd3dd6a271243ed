"""Find human speech in BirdNET's vectors."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from callbox.learning.embedders.birdnet.species import list_species, load_species_head, match_species

# At a lower threshold, dogs and roosters are muted about as often as people.
THRESHOLD = 0.03
# Below this score, the voice activity detector decides.
CONFIDENT = 0.5
# Muted on both sides, for the first and last words that barely reach into a neighbouring window.
MARGIN_S = 1.0


class SpeechSpan(NamedTuple):
    start_s: float
    end_s: float
    score: float


def compute_speech_scores(
    vectors: Float[np.ndarray, "windows dimensions"], models_dir: Path
) -> Float[np.ndarray, "windows"]:
    weights, bias = _load_speech_weights(models_dir)
    scores: np.ndarray = np.exp(-np.logaddexp(0, -(vectors.astype(np.float32) @ weights + bias)))
    return scores


@cache
def _load_speech_weights(models_dir: Path) -> tuple[Float[np.ndarray, "dimensions"], float]:
    head, column = load_species_head(models_dir), match_species(list_species(models_dir), "Human vocal")
    return np.array(head.weights[:, column]), float(head.bias[column])


def merge_speech_windows(
    scores: Float[np.ndarray, "windows"],
    starts: Float[np.ndarray, "windows"],
    ends: Float[np.ndarray, "windows"],
    *,
    threshold: float = THRESHOLD,
) -> list[SpeechSpan]:
    """Merge the windows that reach `threshold` into spans, each with its highest score."""
    spans: list[SpeechSpan] = []
    for window in np.flatnonzero(scores >= threshold):
        start_s, end_s = max(float(starts[window]) - MARGIN_S, 0.0), float(min(ends[window] + MARGIN_S, ends[-1]))
        score = float(scores[window])
        if spans and start_s <= spans[-1].end_s:
            start_s, _, earlier = spans.pop()
            score = max(score, earlier)
        spans.append(SpeechSpan(start_s, end_s, score))
    return spans
