import numpy as np
import pytest
import soundfile

from callbox.audio.io.reader import open_file
from callbox.learning.maps.box_refinement import convert_points_to_boxes
from callbox.learning.maps.boxes import Box, compute_iou
from callbox.learning.maps.features import BANDS_PER_ZONE, extract_features
from callbox.learning.maps.levels import BANDS, FRAMES_PER_S, FrequencyScale, measure_levels, read_minute, to_decibels
from callbox.learning.proposals.regions import find_salient_regions
from tests.learning.maps.scenes import RATE, synthesize_calls

SCALE = FrequencyScale(0, RATE / 2)


def make_levels(*calls, duration_s=20):
    return measure_levels(synthesize_calls(duration_s, *calls), RATE, SCALE)


def get_zone(hz):
    return int(SCALE.to_band_position(hz)) // BANDS_PER_ZONE


def is_tight_box(box, start_s, end_s, hz):
    in_time = (box.start_s, box.end_s) == pytest.approx((start_s, end_s), abs=0.11)
    return in_time and box.low_hz <= hz <= box.high_hz and box.high_hz - box.low_hz < max(100, 0.2 * hz)


@pytest.mark.parametrize(("rate", "hz"), [(2000, 300), (22_050, 3000), (384_000, 52_000)])
def test_a_call_stands_out_at_its_time_and_frequency_at_any_sample_rate(rate, hz):
    scale = FrequencyScale(0, rate / 2)
    levels = measure_levels(synthesize_calls(5, (3.2, 3.7, hz), sample_rate=rate), rate, scale)
    assert is_tight_box(*convert_points_to_boxes(levels, scale, [(3, None)]), 3.2, 3.7, hz)


def test_a_two_millisecond_pulse_stands_out_wherever_it_falls():
    rate, scale = 250_000, FrequencyScale(0, 125_000)
    starts = np.arange(10) * 0.305 + 0.2
    pulses = synthesize_calls(4, *[(start, start + 0.002, 45_000) for start in starts], sample_rate=rate)
    levels = to_decibels(measure_levels(pulses, rate, scale)).max(axis=1)
    peaks = [levels[int(start * FRAMES_PER_S) - 1 :][:3].max() for start in starts]
    assert min(peaks) > 12


def test_gain_does_not_change_the_levels():
    samples = synthesize_calls(10, (2, 3, 2000))
    assert (
        np.abs(
            to_decibels(measure_levels(samples, RATE, SCALE)) - to_decibels(measure_levels(samples / 100, RATE, SCALE))
        ).max()
        <= 0.25
    )


@pytest.mark.parametrize("count", [1, 30, RATE // 3, RATE, RATE + 1])
@pytest.mark.parametrize("value", [0.0, 0.5])
def test_silence_of_any_length_is_whole_seconds_of_background(count, value):
    levels = measure_levels(np.full(count, value, np.float32), RATE, SCALE)
    assert levels.shape == (-(-count // RATE) * FRAMES_PER_S, BANDS)
    assert not extract_features(levels).any()


def test_bands_above_a_recordings_highest_frequency_are_background():
    scale = FrequencyScale(0, 24_000)
    assert not measure_levels(synthesize_calls(5, (1, 2, 3000)), RATE, scale)[
        :, int(scale.to_band_position(RATE / 2)) + 1 :
    ].any()


def test_a_call_that_fills_a_short_last_minute_is_not_its_own_background(tmp_path):
    soundfile.write(tmp_path / "a.wav", synthesize_calls(62.5, (60, 62.5, 2000)), RATE)
    with open_file(tmp_path / "a.wav") as audio:
        levels = read_minute(audio, SCALE, 1)
    assert len(levels) == 3 * FRAMES_PER_S
    assert is_tight_box(*convert_points_to_boxes(levels, SCALE, [(0, None), (1, None), (2, None)]), 0, 2.5, 2000)


def test_adjacent_seconds_become_one_box_and_others_their_own():
    levels = make_levels((2.3, 4.6, 2000), (9.1, 9.6, 5000))
    first, second = convert_points_to_boxes(levels, SCALE, [(9, None), (3, None), (2, None), (4, None)])
    assert is_tight_box(first, 2.3, 4.6, 2000)
    assert is_tight_box(second, 9.1, 9.6, 5000)


def test_a_box_follows_its_sound_a_little_past_the_selection():
    assert is_tight_box(*convert_points_to_boxes(make_levels((4.8, 6.2, 2000)), SCALE, [(5, None)]), 4.8, 6.2, 2000)


def test_a_point_in_one_band_leaves_out_the_animal_that_calls_above_it():
    levels = make_levels((5.1, 5.9, 1000), (5.1, 5.9, 5000))
    assert is_tight_box(*convert_points_to_boxes(levels, SCALE, [(5, get_zone(1000))]), 5.1, 5.9, 1000)
    assert is_tight_box(*convert_points_to_boxes(levels, SCALE, [(5, get_zone(5000))]), 5.1, 5.9, 5000)


def test_a_selection_with_nothing_in_it_stays_as_it_is():
    silence = np.zeros((10 * FRAMES_PER_S, BANDS), np.uint8)
    assert convert_points_to_boxes(silence, SCALE, [(4, None)]) == [Box(4, 5, 0, RATE / 2)]


def test_the_calls_are_what_stands_out_longest_first():
    long, short = find_salient_regions(make_levels((12, 12.6, 5000), (2, 4, 2000)), SCALE)
    assert compute_iou([long, short], [Box(2, 4, 1800, 2200), Box(12, 12.6, 4700, 5300)]).diagonal().min() > 0.3


@pytest.mark.parametrize(
    ("start_s", "end_s", "seconds"),
    [(2.0, 3.0, [2]), (1.8, 3.2, [2]), (1.75, 3.25, [1, 2, 3]), (2.9, 3.02, [2]), (3.0, 3.0, [3])],
)
def test_a_second_holds_a_box_with_a_quarter_second_or_half_of_it(start_s, end_s, seconds):
    assert list(Box(start_s, end_s, 0, 1).get_covered_seconds()) == seconds
