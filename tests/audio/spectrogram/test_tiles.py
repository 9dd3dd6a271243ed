import numpy as np
import pytest

from callbox.audio.errors import AudioError
from callbox.audio.spectrogram.rendering import SpectrogramView, render_spectrogram
from callbox.audio.spectrogram.tiles import TILE_COLUMNS, Tile, render_tile
from tests.audio.signals import add_tone, decode_lightness, make_noise

RATE = 32_000


def render_tile_row(audio, level, **settings):
    count = -(-audio.info.frames // (TILE_COLUMNS << level))
    return np.hstack([decode_lightness(render_tile(audio, Tile(level, index, **settings))) for index in range(count)])


@pytest.mark.parametrize("level", [4, 6, 8, 10])
def test_a_call_across_two_tiles_keeps_its_position_at_every_zoom(make_audio, level):
    seam_s = 2**17 / RATE
    audio = make_audio(add_tone(make_noise(5, RATE), RATE, hz=4000, start_s=seam_s - 0.128, end_s=seam_s + 0.128), RATE)
    image = render_tile_row(audio, level)
    assert image.shape == (257, -(-5 * RATE // 2**level))
    rows, columns = np.nonzero(image > image.max() - 12)
    assert (columns.mean() + 0.5) * 2**level == pytest.approx(2**17, abs=2**level)
    assert (256 - rows.mean()) * RATE / 512 == pytest.approx(4000, abs=20)
    assert np.ptp(columns) * 2**level == pytest.approx(0.256 * RATE, abs=2**level + 512)


def test_the_background_looks_the_same_beside_a_loud_call_and_at_every_zoom(make_audio):
    audio = make_audio(add_tone(make_noise(70, RATE), RATE, hz=4000, start_s=1, end_s=2, level=0.9), RATE)
    tiles = [Tile(8, 0), Tile(8, 5), Tile(12, 0), Tile(16, 0), Tile(16, 0, draft=True)]
    backgrounds = [np.median(decode_lightness(render_tile(audio, tile))[:100]) for tile in tiles]
    assert backgrounds[0] == pytest.approx(backgrounds[1], abs=1)
    assert np.ptp(backgrounds) <= 5


def test_a_five_millisecond_call_stays_visible_in_a_long_view_whose_overview_is_computed_once(make_audio):
    rate, cache = 8000, {}
    samples = make_noise(2200, rate)
    times_s = [100.3, 2097.15, 2199.9]  # the second spans two chunks of the overview
    for time_s in times_s:
        add_tone(samples, rate, hz=2000, start_s=time_s, end_s=time_s + 0.005)
    audio = make_audio(samples, rate, "PCM_16")

    def get_or_compute(name, compute):
        return cache[name] if name in cache else cache.setdefault(name, compute())

    image = decode_lightness(
        render_spectrogram(audio, SpectrogramView(0, 2200, 400, 128), get_or_compute=get_or_compute)
    )
    lit = np.flatnonzero(image[64] > np.median(image[64]) + 60)
    assert all(np.abs(lit + 0.5 - time_s / 5.5).min() <= 1 for time_s in times_s)
    assert len(lit) <= 4

    audio.read = None  # any further read would fail
    tile = decode_lightness(render_tile(audio, Tile(17, 0), get_or_compute=get_or_compute))
    assert tile[128, int(times_s[0] * rate) >> 17] > np.median(tile) + 40


@pytest.mark.parametrize("tile", [Tile(8, 1), Tile(8, -1), Tile(10**9, 0), Tile(-1, 0)])
def test_a_tile_off_the_grid_is_rejected(make_audio, tile):
    with pytest.raises(AudioError):
        render_tile(make_audio(make_noise(1, RATE), RATE), tile)
