import io

import numpy as np
import pytest
import soundfile

from callbox.audio.errors import AudioError
from callbox.audio.playback import render_audio
from tests.audio.signals import add_tone, make_noise, measure_level_db


def render_samples(audio, **request):
    return soundfile.read(io.BytesIO(render_audio(audio, **request)))


def make_two_tones(rate, low_hz, high_hz, duration_s=2):
    samples = add_tone(np.zeros(duration_s * rate), rate, hz=low_hz, start_s=0, end_s=duration_s)
    return add_tone(samples, rate, hz=high_hz, start_s=0, end_s=duration_s)


def test_plain_playback_gives_the_recorded_samples(make_audio):
    audio = make_audio(make_noise(2, 44_100, 0.1), 44_100, "PCM_16")
    samples, rate = render_samples(audio, start_s=0.5, end_s=99)
    assert rate == 44_100
    np.testing.assert_array_equal(samples, audio.read(22_050, 88_200))


@pytest.mark.parametrize(
    ("band", "passed_hz", "rejected_hz"),
    [({"low_hz": 2500, "high_hz": 3500}, 3000, 3700), ({"low_hz": 3400}, 3700, 3000), ({"high_hz": 3200}, 3000, 3700)],
)
def test_a_band_keeps_its_tone_and_loses_the_other(make_audio, band, passed_hz, rejected_hz):
    samples, rate = render_samples(
        make_audio(make_two_tones(32_000, 3000, 3700), 32_000), start_s=0.5, end_s=1.5, **band
    )
    assert measure_level_db(samples, rate, passed_hz) == pytest.approx(-14, abs=0.2)
    assert measure_level_db(samples, rate, rejected_hz) < -90


@pytest.mark.parametrize(("rate", "hz", "speed"), [(384_000, 60_000, 0.05), (500_000, 45_000, 0.25), (2000, 30, 4)])
def test_speed_makes_bats_and_whales_audible(make_audio, rate, hz, speed):
    audio = make_audio(add_tone(np.zeros(2 * rate), rate, hz=hz, start_s=0, end_s=2), rate)
    samples, played_rate = render_samples(audio, start_s=0.5, end_s=1.5, speed=speed)
    assert 8000 <= played_rate <= 96_000
    assert len(samples) / played_rate == pytest.approx(1 / speed)
    assert measure_level_db(samples, played_rate, hz * speed) == pytest.approx(-14, abs=0.2)


def test_ultrasound_does_not_fold_into_the_audible_band(make_audio):
    samples, _ = render_samples(make_audio(make_two_tones(250_000, 40_000, 55_000), 250_000), start_s=0.5, end_s=1.5)
    assert np.abs(samples).max() < 1e-4


@pytest.mark.parametrize("speed", [1, 0.3])
def test_consecutive_chunks_join_into_the_whole(make_audio, speed):
    audio = make_audio(make_two_tones(44_100, 3000, 6000), 44_100)
    request = {"low_hz": 2000, "high_hz": 4000, "speed": speed, "sample_rate": 48_000}
    whole, _ = render_samples(audio, start_s=0.1, end_s=1.9, **request)
    chunks = [
        render_samples(audio, start_s=start, end_s=end, **request)[0] for start, end in [(0.1, 0.7771), (0.7771, 1.9)]
    ]
    np.testing.assert_allclose(np.concatenate(chunks), whole, atol=2e-4)


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"speed": 0}, "speed-out-of-range"),
        ({"speed": float("nan")}, "speed-out-of-range"),
        ({"speed": 0.05}, "span-too-long"),
        ({"sample_rate": 10**9}, "sample-rate-unsupported"),
        ({"low_hz": 5000}, "band-outside-recording"),
        ({"end_s": 0}, "span-reversed"),
    ],
)
def test_an_invalid_request_is_rejected_with_its_code(make_audio, request_, code):
    with pytest.raises(AudioError) as error:
        render_audio(make_audio(np.zeros(8000 * 40), 8000), **{"start_s": 0, "end_s": 40} | request_)
    assert error.value.code == code
