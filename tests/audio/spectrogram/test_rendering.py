from dataclasses import replace

import numpy as np
import pytest

from callbox.audio.errors import AudioError
from callbox.audio.measurements import measure_peak_frequency
from callbox.audio.spectrogram.rendering import SpectrogramView, render_spectrogram
from tests.audio.signals import add_tone, decode_lightness, make_noise

RATE = 32_000


@pytest.fixture
def tone(make_audio):
    return make_audio(add_tone(make_noise(10, RATE), RATE, hz=4000, start_s=3, end_s=4), RATE)


def find_bright_centre(image):
    rows, columns = np.nonzero(image > 0.9 * image.max())
    return (columns.mean() + 0.5) / image.shape[1], 1 - (rows.mean() + 0.5) / image.shape[0]


@pytest.mark.parametrize(
    ("view", "across", "up"),
    [
        (SpectrogramView(0, 10), 0.35, 0.25),
        (SpectrogramView(2.5, 4.5, low_hz=3000, high_hz=7000), 0.5, 0.25),
        (SpectrogramView(0, 10, low_hz=250, scale="log"), 0.35, 4 / 6),
        (SpectrogramView(0, 10, width=200, height=200, fft_size=8192), 0.35, 0.25),
        (SpectrogramView(0, 20, denoise=True, colour_map="viridis"), 0.175, 0.25),
    ],
)
def test_a_tone_is_drawn_at_its_time_and_frequency(tone, view, across, up):
    image = decode_lightness(render_spectrogram(tone, view))
    assert image.shape == (view.height, view.width)
    assert find_bright_centre(image) == pytest.approx((across, up), abs=0.006)


def test_a_quiet_recording_looks_like_a_loud_one(make_audio):
    samples = add_tone(make_noise(5, RATE), RATE, hz=4000, start_s=3, end_s=4)
    loud, quiet = (
        decode_lightness(render_spectrogram(make_audio(samples * gain, RATE), SpectrogramView(0, 5)))
        for gain in (1, 0.001)
    )
    assert np.abs(loud - quiet).mean() < 1


def test_brightness_contrast_and_grey_change_the_image(tone):
    def render_lightness(**settings):
        return decode_lightness(render_spectrogram(tone, replace(SpectrogramView(0, 10, 300, 200), **settings)))

    assert render_lightness(brightness=0.5).mean() > render_lightness().mean() + 30
    assert render_lightness(contrast=-1).std() < render_lightness().std() * 0.6
    assert render_lightness(colour_map="grey").mean() > 200


def test_noise_reduction_removes_a_hum_and_keeps_a_call(make_audio):
    samples = add_tone(make_noise(10, RATE), RATE, hz=8000, start_s=0, end_s=10)
    audio = make_audio(add_tone(samples, RATE, hz=4000, start_s=3, end_s=4), RATE)
    plain, cleaned = (
        decode_lightness(render_spectrogram(audio, SpectrogramView(0, 10, 100, 256, denoise=on)))
        for on in (False, True)
    )
    assert plain[128].mean() > 200
    assert cleaned[128].mean() < 20
    assert cleaned[192, 35] > 200


def test_each_channel_has_its_own_spectrogram(make_audio):
    left = add_tone(make_noise(2, RATE), RATE, hz=4000, start_s=0.5, end_s=1)
    right = add_tone(make_noise(2, RATE), RATE, hz=12_000, start_s=0.5, end_s=1)
    audio = make_audio(np.c_[left, right], RATE)
    heights = [
        find_bright_centre(decode_lightness(render_spectrogram(audio, SpectrogramView(0, 2, channel=c))))[1]
        for c in (0, 1)
    ]
    assert heights == pytest.approx([0.25, 0.75], abs=0.01)


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.full(RATE, np.nan), np.zeros(3)])
def test_silence_is_drawn_dark(make_audio, samples):
    assert decode_lightness(render_spectrogram(make_audio(samples, RATE), SpectrogramView(0, 1))).max() < 10


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"width": 10**6}, "image-size-out-of-range"),
        ({"height": 0}, "image-size-out-of-range"),
        ({"end_s": 1e12}, "span-outside-recording"),
        ({"end_s": 1e-9}, "span-too-short"),
        ({"end_s": float("nan")}, "span-reversed"),
        ({"end_s": float("inf")}, "span-reversed"),
        ({"start_s": -1}, "span-reversed"),
        ({"start_s": 11, "end_s": 12}, "span-outside-recording"),
        ({"low_hz": 20_000}, "band-outside-recording"),
        ({"low_hz": 500, "high_hz": 400}, "band-reversed"),
        ({"channel": 1}, "channel-out-of-range"),
        ({"fft_size": 2**24}, "fft-size-invalid"),
        ({"contrast": float("nan")}, "contrast-out-of-range"),
    ],
)
def test_an_invalid_view_is_rejected_with_its_code(tone, change, code):
    with pytest.raises(AudioError) as error:
        render_spectrogram(tone, replace(SpectrogramView(0, 10), **change))
    assert error.value.code == code


def test_the_peak_frequency_is_the_loudest_inside_the_box(make_audio):
    samples = add_tone(make_noise(3, RATE), RATE, hz=4321, start_s=1, end_s=2, level=0.05)
    audio = make_audio(add_tone(samples, RATE, hz=9000, start_s=1, end_s=2), RATE)
    assert measure_peak_frequency(audio, start_s=1, end_s=2) == pytest.approx(9000, abs=3)
    assert measure_peak_frequency(audio, start_s=1, end_s=2, low_hz=2000, high_hz=6000) == pytest.approx(4321, abs=3)
    assert measure_peak_frequency(audio, start_s=1.5, end_s=1.501, low_hz=4310, high_hz=4330) == pytest.approx(
        4321, abs=3
    )


def test_a_silent_box_has_no_peak_frequency(make_audio):
    assert measure_peak_frequency(make_audio(np.zeros(RATE), RATE), start_s=0, end_s=1) is None
