"""Synthetic calls and backgrounds, so that the demo needs no recordings."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from callbox.audio.mixer import Event, Mix, extract_event, mix_events

SAMPLE_RATE = 32_000

Samples = Float[np.ndarray, "samples"]


def synthesize_soundscape(duration_s: float, rng: np.random.Generator) -> Mix:
    """Mix calls of every type over wind, some types common and some rare."""
    events = [
        synthesize_call(label, rng)
        for label, (_, per_minute) in CALL_TYPES.items()
        for _ in range(rng.poisson(per_minute * duration_s / 60))
    ]
    return mix_events(_synthesize_wind(duration_s, rng), events, sample_rate=SAMPLE_RATE, snr_db=(-10, 4), rng=rng)


def synthesize_call(label: str, rng: np.random.Generator) -> Event:
    """Synthesize one call of type `label`, with a random pitch and pace."""
    synthesize, _ = CALL_TYPES[label]
    samples = synthesize(rng.uniform(0.9, 1.1), rng.uniform(0.85, 1.15)).astype(np.float32)
    event = extract_event(samples, label=label, sample_rate=SAMPLE_RATE)
    # A box round a pure tone would be too thin to see.
    low_hz, high_hz = event.low_hz or 0.0, event.high_hz or 0.0
    return Event(event.samples, label, round(max(0, 0.95 * low_hz - 120)), round(1.05 * high_hz + 120))


def _synthesize_note(length_s: float, contour_hz: list[float], *, harmonics: int = 1, pause_s: float = 0) -> Samples:
    """Synthesize a sweep through `contour_hz` with a fade in and out, followed by `pause_s` of silence."""
    progress = np.linspace(0, 1, round(length_s * SAMPLE_RATE))
    hz = np.interp(progress, np.linspace(0, 1, len(contour_hz)), contour_hz)
    phase = 2 * np.pi * np.cumsum(hz) / SAMPLE_RATE
    waveform = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, harmonics + 1))
    return np.pad(waveform * np.sin(np.pi * progress) ** 2, (0, round(pause_s * SAMPLE_RATE)))


def _synthesize_whistle(pitch: float, pace: float) -> Samples:
    return np.tile(_synthesize_note(0.5 * pace, [2100 * pitch, 2500 * pitch, 3900 * pitch], pause_s=0.1), 2)


def _synthesize_trill(pitch: float, pace: float) -> Samples:
    return np.tile(_synthesize_note(0.05 * pace, [6800 * pitch, 4600 * pitch], pause_s=0.03 * pace), 16)


def _synthesize_two_notes(pitch: float, pace: float) -> Samples:
    high, low = (_synthesize_note(0.18 * pace, [hz * pitch, 0.96 * hz * pitch], pause_s=0.06) for hz in (4700, 3400))
    return np.tile(np.concatenate([high, low]), 3)


def _synthesize_croak(pitch: float, pace: float) -> Samples:
    pulse = _synthesize_note(0.03 * pace, [480 * pitch, 420 * pitch], harmonics=4, pause_s=0.012)
    return np.tile(np.pad(np.tile(pulse, 7), (0, SAMPLE_RATE // 6)), 2)


def _synthesize_buzz(pitch: float, pace: float) -> Samples:
    return np.tile(_synthesize_note(0.012, [9200 * pitch, 10_800 * pitch], pause_s=0.006), round(110 * pace))


def _synthesize_hoot(pitch: float, pace: float) -> Samples:
    contour = [620 * pitch, 760 * pitch, 680 * pitch]
    return np.concatenate([_synthesize_note(length_s * pace, contour, pause_s=0.15) for length_s in (0.3, 0.2, 0.8)])


def _synthesize_wind(duration_s: float, rng: np.random.Generator) -> Samples:
    """Synthesize pink noise with a slowly varying amplitude."""
    count = round(duration_s * SAMPLE_RATE)
    hz = np.fft.rfftfreq(count, 1 / SAMPLE_RATE)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=count)) / np.sqrt(np.maximum(hz, 60)), count)
    gusts = np.interp(np.arange(count), np.linspace(0, count, 12), rng.uniform(0.7, 1.3, 12))
    wind: Samples = 0.03 * gusts * noise / noise.std()
    return wind


# Each type's synthesizer, which takes pitch and pace factors around 1, and its mean calls per minute.
CALL_TYPES: dict[str, tuple[Callable[[float, float], Samples], float]] = {
    "Rising whistle": (_synthesize_whistle, 5),
    "Fast trill": (_synthesize_trill, 4),
    "Two-note song": (_synthesize_two_notes, 3),
    "Low croak": (_synthesize_croak, 3),
    "Insect buzz": (_synthesize_buzz, 1.5),
    "Soft hoot": (_synthesize_hoot, 0.8),
}
