import io
import math
import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.audio.signals import measure_level_db
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.browser import find_accessibility_violations
from tests.web.workspace.driver import SpectrogramDriver

VIEWS = ["start_s=0&end_s=4.5", "start_s=1.9&end_s=2.8&low_hz=1000&high_hz=4000", "start_s=0.5&end_s=4&scale=log"]


@pytest.mark.parametrize("density", [1, 2])
def test_a_box_drawn_round_a_tone_is_stored_at_its_time_and_frequency(workspace, open_page, density):
    page = open_page(workspace.server, workspace.ana, device_scale_factor=density)
    for index, view in enumerate([*VIEWS, None]):
        if view:
            page.goto(f"{workspace.path}?{view}")
        plot = SpectrogramDriver(page)
        if not view:
            page.mouse.move(*plot.to_page_point(0.5, 0.4))
            page.mouse.wheel(0, -400)
            page.mouse.wheel(60, 0)
            page.mouse.move(0, 0)
            plot.press("Delete")
        left, middle, right = plot.find_brightest_region()
        plot.drag(left, middle - 0.03, right, middle + 0.03)
        plot.wait_until_saved()

        [box] = workspace.ana.items(f"{workspace.path}/annotations")
        assert (box["start_s"], box["end_s"]) == pytest.approx((2.0, 2.6), abs=0.02), view
        is_log = index >= 2
        centre_hz = math.sqrt(box["low_hz"] * box["high_hz"]) if is_log else (box["low_hz"] + box["high_hz"]) / 2
        assert centre_hz == pytest.approx(2000, abs=30), view
        plot.press("Delete")
        plot.wait_until_saved()
        page.mouse.move(0, 0)


def test_a_bat_pulse_in_the_last_partial_tile_can_be_boxed_to_a_fraction_of_a_millisecond(workspace, open_page):
    rate = 384_000
    audio = encode_wav(synthesize_tones(1.003, (0.996, 1.0, 45_000), sample_rate=rate), rate)
    path = f"/recordings/{workspace.ana.upload(workspace.project_id, audio, name='bat.wav')}"
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{path}?start_s=0.99&end_s=1.003"))
    left, middle, right = plot.find_brightest_region()
    plot.drag(left, middle - 0.05, right, middle + 0.05)
    plot.wait_until_saved()

    [box] = workspace.ana.items(f"{path}/annotations")
    assert (box["start_s"], box["end_s"]) == pytest.approx((0.996, 1.0), abs=0.0004)
    assert (box["low_hz"] + box["high_hz"]) / 2 == pytest.approx(45_000, abs=500)
    expect(plot.page.locator(".box-table tbody td").nth(5)).to_have_text(re.compile(r"4(4\.9|5\.0)\d kHz"))


def test_display_settings_change_the_spectrogram_and_are_remembered_and_the_view_has_an_address(workspace, plot):
    page = plot.page
    dark = plot.capture_pixels().mean()
    page.get_by_text("Display").click()
    page.get_by_label("Colours").select_option("grey")
    page.get_by_label("FFT size").select_option("2048")
    page.get_by_label("To (Hz)").fill("4000")
    page.get_by_label("Reduce noise").check()
    plot.press("Escape", "+", "ArrowRight")
    expect(page).to_have_url(re.compile(r"start_s=3\.75&end_s=9\.75&low_hz=0&high_hz=4000"))

    page.reload()
    assert plot.evaluate_script("spectrogram.view") == {"start_s": 3.75, "end_s": 9.75, "low_hz": 0, "high_hz": 4000}
    with page.expect_request(re.compile("fft_size=2048&denoise=true")):
        page.goto(workspace.path)
    assert plot.capture_pixels().mean() > dark + 150
    assert plot.evaluate_script("spectrogram.view.high_hz") == 4000


def test_the_pointer_shows_time_clock_time_and_frequency(workspace, open_page):
    recording_id = workspace.ana.upload(workspace.project_id, name="20240503_051500.wav")
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"/recordings/{recording_id}"))
    plot.page.mouse.move(*plot.to_page_point(0.55, 0.5))
    expect(plot.page.locator(".spectrogram-readout")).to_have_text(
        re.compile(r"0:06\.(59|60)\d\s+·\s+5\.5\d kHz\s+·\s+2024-05-03 05:15:06")
    )


def test_a_box_plays_band_passed_under_a_moving_playhead(workspace, open_page):
    audio = encode_wav(synthesize_tones(4, (1, 3, 2000), (1, 3, 7000)))
    plot = SpectrogramDriver(
        open_page(
            workspace.server,
            workspace.ana,
            f"/recordings/{workspace.ana.upload(workspace.project_id, audio, name='b.wav')}",
        )
    )
    plot.drag(0.3, 0.25, 0.7, 0.5)
    plot.evaluate_script("(window.heard = [], spectrogram.on('playhead', (time_s) => heard.push(time_s)), 0)")
    with plot.page.expect_response(re.compile("/audio")) as fetched:
        plot.press("Space")
    samples, rate = soundfile.read(io.BytesIO(fetched.value.body()))
    assert measure_level_db(samples, rate, 7000) > -12
    assert measure_level_db(samples, rate, 2000) < -80

    expect(plot.page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    *times_s, last = plot.page.evaluate("heard")
    assert last is None
    assert times_s == sorted(times_s)
    assert 1.19 < times_s[0] < times_s[-1] < 2.81


def test_playing_a_long_recording_fetches_only_the_next_few_seconds(workspace, open_page):
    audio = encode_wav(np.zeros(3600 * 2000, np.int16), 2000)
    plot = SpectrogramDriver(
        open_page(
            workspace.server,
            workspace.ana,
            f"/recordings/{workspace.ana.upload(workspace.project_id, audio, name='h.wav')}",
        )
    )
    requested_urls = []
    plot.page.on("request", lambda request: "/audio" in request.url and requested_urls.append(request.url))
    plot.click(0.5, 0.5)
    with plot.page.expect_response(re.compile("/audio.*speed=2")) as fetched:
        plot.press(">", "Space")
    expect(plot.page.locator(".spectrogram-playhead")).to_be_visible()
    plot.press("Space")
    expect(plot.page.locator(".spectrogram-playhead")).to_be_hidden()
    assert soundfile.info(io.BytesIO(fetched.value.body())).duration == pytest.approx(8)
    assert len(requested_urls) <= 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_pages_are_accessible_and_fit_the_window(workspace, open_page, scheme):
    workspace.server.run_jobs()
    page = open_page(workspace.server, workspace.ana, workspace.path, color_scheme=scheme)
    plot = SpectrogramDriver(page)
    plot.press("f")
    plot.drag(0.1, 0.1, 0.2, 0.2)
    page.get_by_text("Display").click()
    for path in [None, f"/projects/{workspace.project_id}/queue", f"/projects/{workspace.project_id}/labels"]:
        if path:
            page.goto(path)
        assert find_accessibility_violations(page) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
