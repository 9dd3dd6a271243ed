"""Split a recording into batches of windows, and embed each batch."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from callbox.audio.io.info import resolve_analysis_channel
from callbox.audio.io.reader import Audio
from callbox.learning.embedders.embedder import BATCH_WINDOWS, Embedder
from callbox.learning.embedders.resampling import resample_windows
from callbox.learning.windows import INPUT_DURATION_S, WindowGrid

# Limits a batch of ultrasonic or sped-up windows to 16 MB.
_BATCH_FRAMES = 4_000_000


@dataclass(frozen=True)
class SampleWindow:
    samples: Float[np.ndarray, "frames"]
    # The length of a whole window at this recording's rate. Its last one may be shorter.
    whole_frames: int


def split_windows(audio: Audio, grid: WindowGrid, windows: range) -> Iterator[range]:
    fitting = _BATCH_FRAMES // math.ceil(max(grid.length_s, grid.hop_s) * audio.info.sample_rate)
    size = max(1, min(BATCH_WINDOWS, fitting))
    return (windows[first : first + size] for first in range(0, len(windows), size))


def read_windows(audio: Audio, grid: WindowGrid, batch: range) -> list[SampleWindow]:
    frames = max(1, round(grid.length_s * audio.info.sample_rate))
    starts = [round(window * grid.hop_s * audio.info.sample_rate) for window in batch]
    span = audio.read(
        starts[0], starts[-1] + frames, channel=resolve_analysis_channel(grid.channel, audio.info.channels)
    )
    return [SampleWindow(span[start - starts[0] :][:frames], frames) for start in starts]


def embed_windows(windows: Sequence[SampleWindow], embedder: Embedder) -> Float[np.ndarray, "windows dimensions"]:
    """Return one vector per window. It depends only on that window's samples, not on the batch."""
    samples = round(INPUT_DURATION_S * embedder.sample_rate)
    rows_by_length = defaultdict(list)
    for row, window in enumerate(windows):
        rows_by_length[len(window.samples), round(len(window.samples) * samples / window.whole_frames)].append(row)
    if len(windows) <= BATCH_WINDOWS and [length for _, length in rows_by_length] == [samples]:
        return embedder.embed(resample_windows(np.stack([window.samples for window in windows]), samples))
    # A short window is resampled first and padded after, so that the padding stays silent.
    inputs = np.zeros((len(windows), samples), np.float32)
    for (_, length), rows in rows_by_length.items():
        for first in range(0, len(rows), BATCH_WINDOWS):
            batch_rows = rows[first : first + BATCH_WINDOWS]
            inputs[batch_rows, :length] = resample_windows(
                np.stack([windows[row].samples for row in batch_rows]), length
            )
    return embedder.embed(inputs) if windows else np.empty((0, embedder.dimensions), np.float32)
