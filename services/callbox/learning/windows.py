"""The grid that cuts a recording into windows. Every time here is in real seconds, whatever the speed factor."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from callbox.intervals import Span

# The duration of an embedder's input.
INPUT_DURATION_S = 3.0
# Keeps rounding in a duration from adding a window that holds nothing.
_ROUNDING_S = 1e-6


@dataclass(frozen=True)
class WindowGrid:
    length_s: float = INPUT_DURATION_S
    hop_s: float = INPUT_DURATION_S
    # Playback speed for the embedder: 0.1 stretches 0.3 s to 3 s, and shifts a 50 kHz bat call to 5 kHz.
    speed: float = 1.0
    channel: int = 0

    @classmethod
    def from_settings(cls, *, speed: float = 1.0, overlap: float = 0.0, channel: int = 0) -> "WindowGrid":
        """Build the grid for `speed` and `overlap`, the fraction of each window that the next one repeats."""
        length_s = round(INPUT_DURATION_S * speed, 9)
        return cls(length_s, round(length_s * (1 - overlap), 9), speed, channel)

    def count_windows(self, duration_s: float) -> int:
        """Count the windows of a recording: the last one is the first to reach its end."""
        return max(0, math.ceil((duration_s - self.length_s - _ROUNDING_S) / self.hop_s)) + 1

    def get_starts(self, duration_s: float) -> Float[np.ndarray, "windows"]:
        return np.round(np.arange(self.count_windows(duration_s)) * self.hop_s, 9)

    def get_ends(self, duration_s: float) -> Float[np.ndarray, "windows"]:
        """Return each window's end, clipped to `duration_s`."""
        ends: np.ndarray = np.minimum(np.round(self.get_starts(duration_s) + self.length_s, 9), duration_s)
        return ends

    def find_overlapping(self, spans: Iterable[Span], duration_s: float) -> Bool[np.ndarray, "windows"]:
        """Return a mask of the windows that overlap any of `spans`."""
        starts, ends = self.get_starts(duration_s), self.get_ends(duration_s)
        touched = np.zeros(len(starts), bool)
        for start_s, end_s in spans:
            touched[ends.searchsorted(start_s, "right") : starts.searchsorted(end_s)] = True
        return touched

    def get_span(self, window: int, duration_s: float) -> Span:
        """Return the start and end of `window`, equal to those from `get_starts` and `get_ends`."""
        start_s = float(np.round(window * self.hop_s, 9))
        return start_s, min(float(np.round(start_s + self.length_s, 9)), duration_s)
