"""Soundscapes with ground truth: events mixed into a background, for the demo and the benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

_PEAK = 0.99
_FRAME_S = 0.01


@dataclass(frozen=True)
class Event:
    samples: Float[np.ndarray, "samples"]
    label: str
    low_hz: float | None = None
    high_hz: float | None = None


@dataclass(frozen=True)
class TrueBox:
    start_s: float
    end_s: float
    low_hz: float | None
    high_hz: float | None
    label: str


@dataclass(frozen=True)
class Mix:
    samples: Float[np.ndarray, "samples"]
    boxes: list[TrueBox]


def extract_event(
    samples: Float[np.ndarray, "samples"], *, label: str, sample_rate: int, range_db: float = 30
) -> Event:
    """Trim a clean clip to within `range_db` of its peak. The event's band holds 98% of its energy."""
    frame = round(_FRAME_S * sample_rate)
    power = np.add.reduceat(np.square(samples), np.arange(0, len(samples), frame))
    loud = np.flatnonzero(power >= power.max() * 10 ** (-range_db / 10))
    trimmed = samples[loud[0] * frame : (loud[-1] + 1) * frame]
    energy = np.cumsum(np.abs(np.fft.rfft(trimmed)) ** 2)
    low_hz, high_hz = np.searchsorted(energy, energy[-1] * np.array([0.01, 0.99])) * sample_rate / len(trimmed)
    return Event(trimmed, label, float(low_hz), float(high_hz))


def draw_events(catalogue: Sequence[Event], *, mean_count: float, rng: np.random.Generator) -> list[Event]:
    """Draw a Poisson number of events, with replacement."""
    return [catalogue[index] for index in rng.integers(len(catalogue), size=rng.poisson(mean_count))]


def mix_events(
    background: Float[np.ndarray, "samples"],
    events: Sequence[Event],
    *,
    sample_rate: int,
    snr_db: tuple[float, float],
    rng: np.random.Generator,
) -> Mix:
    """Add each event at a uniform time, with its RMS a uniform `snr_db` above the background's. They may overlap."""
    samples = background.astype(np.float32)
    background_rms = _compute_rms(samples)
    boxes = []
    for event in events:
        event_samples = event.samples[: len(samples)]
        start = int(rng.integers(len(samples) - len(event_samples) + 1))
        end = start + len(event_samples)
        samples[start:end] += event_samples * (
            background_rms * 10 ** (rng.uniform(*snr_db) / 20) / _compute_rms(event_samples)
        )
        boxes.append(TrueBox(start / sample_rate, end / sample_rate, event.low_hz, event.high_hz, event.label))
    samples *= _PEAK / max(_PEAK, float(np.abs(samples).max()))
    return Mix(samples, sorted(boxes, key=lambda box: box.start_s))


def _compute_rms(samples: Float[np.ndarray, "samples"]) -> float:
    return max(float(np.sqrt(np.mean(np.square(samples)))), 1e-9)
