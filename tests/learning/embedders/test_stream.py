import numpy as np
import pytest
import scipy.signal
import soundfile

from callbox.audio.io.reader import open_file
from callbox.learning.embedders.resampling import resample_windows
from callbox.learning.windows import WindowGrid
from tests.learning.embedders.similarity import compute_cosines
from tests.support.audio import synthesize_tones
from tests.support.vectors import embed_audio


class IdentityEmbedder:
    """Returns its input, so that tests can inspect the windows."""

    sample_rate, dimensions, threads = 1000, 3000, 3

    def embed(self, samples):
        assert samples.dtype == np.float32
        return samples


@pytest.fixture
def embed(tmp_path):
    def embed_samples(samples, sample_rate, embedder=None, grid=None, windows=slice(None)):
        soundfile.write(tmp_path / "a.wav", samples, sample_rate, "FLOAT")
        with open_file(tmp_path / "a.wav") as audio:
            return embed_audio(audio, embedder or IdentityEmbedder(), grid or WindowGrid(), windows)

    return embed_samples


@pytest.mark.parametrize(("frames", "samples"), [(1323, 1440), (960, 1440), (7500, 1440), (7501, 1441), (2, 3), (1, 1)])
def test_windows_are_resampled_as_birdnets_authors_do(frames, samples):
    windows = np.random.default_rng(0).normal(size=(5, frames)).astype(np.float32)
    np.testing.assert_allclose(
        resample_windows(windows, samples), scipy.signal.resample(windows, samples, axis=1), atol=1e-5
    )


@pytest.mark.parametrize("sample_rate", [16_000, 22_050, 32_000, 44_100, 44_099, 96_000, 250_000])
@pytest.mark.parametrize("duration_s", [0.7123, 2.9991])
def test_birdnet_vectors_match_for_a_window_of_slow_fft_length(birdnet, sample_rate, duration_s):
    window = synthesize_tones(
        duration_s, (0.1, 0.5, 3000), (0.4, duration_s, 7000), sample_rate=sample_rate
    ) + np.float32(0.05)
    samples = round(len(window) * 48_000 / sample_rate)

    both = np.stack([resample_windows(window[None], samples)[0], scipy.signal.resample(window, samples)])

    assert np.abs(both[0] - both[1]).max() < 2e-3
    assert compute_cosines(*birdnet.embed(np.pad(both, ((0, 0), (0, 144_000 - samples))))) > 0.99999


@pytest.mark.parametrize("below_hz", [0, 20, 150])
def test_a_loud_tone_at_the_nyquist_frequency_leaves_no_clicks_in_such_a_window(below_hz):
    window = synthesize_tones(2.0039, sample_rate=44_100)
    window += 0.5 * np.cos(2 * np.pi * (22_050 - below_hz) / 44_100 * np.arange(len(window)))
    np.testing.assert_allclose(
        resample_windows(window[None], 96_187)[0], scipy.signal.resample(window, 96_187), atol=1e-5
    )


@pytest.mark.parametrize("duration_s", [0.1, 3, 3.001, 6, 100.7])
@pytest.mark.parametrize("overlap", [0, 0.5, 0.9])
def test_each_window_holds_its_own_span_and_the_last_is_padded_with_zeros(embed, duration_s, overlap):
    samples, grid = synthesize_tones(duration_s, sample_rate=1000), WindowGrid.from_settings(overlap=overlap)
    padded = np.pad(samples, (0, 3000))

    expected = [padded[round(start_s * 1000) :][:3000] for start_s in grid.get_starts(duration_s)]

    np.testing.assert_array_equal(embed(samples, 1000, grid=grid), expected)


def test_a_last_window_is_resampled_before_it_is_padded(embed):
    samples = synthesize_tones(4, (2, 4, 100), sample_rate=2205)
    last = embed(samples, 2205)[-1]
    np.testing.assert_allclose(last[:1000], scipy.signal.resample(samples[6615:], 1000), atol=1e-6)
    assert not last[1000:].any()


def test_a_last_window_of_one_frame_is_silence(embed):
    assert not embed(np.full(3 * 96_000 + 1, 0.5), 96_000)[1].any()


@pytest.mark.parametrize(
    ("sample_rate", "speed", "hz", "heard_hz"),
    [(16_000, 1, 200, 200), (250_000, 0.01, 40_000, 400), (2000, 5, 20, 100)],
)
def test_sound_is_resampled_and_the_speed_factor_shifts_its_pitch(embed, sample_rate, speed, hz, heard_hz):
    samples = synthesize_tones(9 * speed, (3 * speed, 6 * speed, hz), sample_rate=sample_rate)

    inputs = embed(samples, sample_rate, grid=WindowGrid.from_settings(speed=speed))

    assert inputs.std(axis=1) == pytest.approx([0, 0.3 / np.sqrt(2), 0], abs=0.005)
    assert np.abs(np.fft.rfft(inputs[1])).argmax() / 3 == heard_hz


def test_the_grid_chooses_the_channel_or_the_last_of_fewer(embed):
    stereo = np.stack([synthesize_tones(3, sample_rate=1000, seed=seed) for seed in (1, 2)], axis=1)
    np.testing.assert_array_equal(embed(stereo, 1000, grid=WindowGrid(channel=1))[0], stereo[:, 1])
    np.testing.assert_array_equal(embed(stereo, 1000, grid=WindowGrid(channel=2))[0], stereo[:, 1])


@pytest.mark.parametrize("name", ["birdnet", "spectral"])
def test_chunks_give_the_same_vectors_as_the_whole(request, embed, name):
    embedder, samples = request.getfixturevalue(name), synthesize_tones(28.5, (1, 2, 2000), (14, 20, 5000))

    whole = embed(samples, 22_050, embedder)
    slices = [embed(samples, 22_050, embedder, windows=slice(a, b)) for a, b in [(0, 1), (1, 7), (7, 99)]]

    assert whole.shape == (10, embedder.dimensions)
    assert whole.dtype == np.float32
    assert compute_cosines(np.concatenate(slices), whole).min() > 0.999999


@pytest.mark.parametrize("name", ["birdnet", "spectral"])
@pytest.mark.parametrize("fault", [0, 1e-42, np.nan, np.inf, 3e38])
def test_silence_and_impossible_samples_give_finite_vectors(request, embed, name, fault):
    samples = synthesize_tones(6.01, sample_rate=8000)
    samples[:24_000] = fault
    samples[30_000:30_003] = fault, -fault, fault

    assert np.isfinite(embed(samples, 8000, request.getfixturevalue(name)).astype(np.float16)).all()
