import numpy as np
import pytest

from callbox.audio.mixer import extract_event, mix_events
from tests.support.audio import synthesize_tones

RATE = 22_050


def test_an_event_lies_in_its_box_at_the_level_asked_for():
    event = extract_event(synthesize_tones(2, (0.5, 1.0, 3000)), label="Tone", sample_rate=RATE)
    background = synthesize_tones(10, seed=1)
    mixed = mix_events(background, [event], sample_rate=RATE, snr_db=(12, 12), rng=np.random.default_rng(0))

    [box] = mixed.boxes
    added = mixed.samples - background
    inside = slice(round(box.start_s * RATE), round(box.end_s * RATE))
    assert box.end_s - box.start_s == pytest.approx(0.5, abs=0.02)
    assert 2900 < box.low_hz < 3000 < box.high_hz < 3100
    assert 20 * np.log10(added[inside].std() / background.std()) == pytest.approx(12, abs=0.1)
    assert np.count_nonzero(added) == np.count_nonzero(added[inside])
