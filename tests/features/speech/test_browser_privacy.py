"""What a browser caches or keeps on an open page, under the default privacy settings."""

import io
import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.features.detections.helpers import get_detector_id, import_results
from tests.support.api_user import PASSWORD
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.playback import record_scheduled_audio, wait_for_scheduled_peak
from tests.support.servers import wait_until
from tests.support.speech import synthesize_speech
from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests

# The standard deviation of grey values in a spectrogram of silence stays below this, and that of noise far above.
BLANK_DEVIATION = 2


@pytest.fixture
def team(server, silero_path):
    """A project whose 12 s recording holds a tone that screening does not mute."""
    owner = server.create_user("ana")
    project_id = owner.create_project()
    recording_id = owner.upload(project_id, encode_wav(synthesize_tones(12, (0, 12, 3000))))
    annotator = owner.add_member(project_id, server.create_user("bo"))
    server.run_jobs()
    return SimpleNamespace(owner=owner, annotator=annotator, project_id=project_id, recording_id=recording_id)


def mute_recording(team):
    team.owner.post(f"/recordings/{team.recording_id}/speech", start_s=0, end_s=12)


def log_in(page, name):
    page.locator("[name=name]").fill(name)
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/login" not in url)


def log_out(page):
    page.goto("/account")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")


def measure_deviation(element):
    """Return the standard deviation of the grey values in the lower middle of `element`, clear of any overlay."""
    pixels = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("L"), float)
    height, width = pixels.shape
    return pixels[height * 6 // 10 : -height // 10, width * 2 // 5 : width * 3 // 5].std()


def wait_until_blank(element):
    wait_until(lambda: measure_deviation(element) < BLANK_DEVIATION, "a blank spectrogram", timeout_s=60)


def test_a_viewer_gets_nothing_that_a_reviewer_loaded_in_the_same_browser_profile(server, silero_path, open_page):
    owner = server.create_user("ana")
    project_id = owner.create_project()
    owner.post(f"/projects/{project_id}/sites", name="Marsh", latitude=51.7391, longitude=-1.3462)
    path = f"/recordings/{owner.upload(project_id, encode_wav(synthesize_speech()))}?start_s=6&end_s=9"
    owner.add_member(project_id, server.create_user("rita"), "reviewer")
    owner.add_member(project_id, server.create_user("vic"), "viewer")
    server.run_jobs()
    page = open_page(server, path="/login")
    fetch_bytes = "(url) => fetch(url).then((response) => response.arrayBuffer()).then((bytes) => bytes.byteLength)"

    log_in(page, "rita")
    with page.expect_response(re.compile("/tiles/")) as reviewer_tile:
        page.goto(path)
    assert "immutable" in reviewer_tile.value.headers["cache-control"]
    assert measure_deviation(SpectrogramDriver(page).element) > 5 * BLANK_DEVIATION
    reviewer_tile_size = page.evaluate(fetch_bytes, reviewer_tile.value.url)
    page.goto(f"/projects/{project_id}/recordings/sites")
    assert "51.7391" in page.content()
    log_out(page)
    for _ in range(2):
        page.go_back()
        expect(page.get_by_role("button", name="Log in")).to_be_visible()
        assert "51.7391" not in page.content()

    log_in(page, "vic")
    with page.expect_response(re.compile("/tiles/")) as viewer_tile:
        page.goto(path)
    assert "immutable" in viewer_tile.value.headers["cache-control"]
    assert measure_deviation(SpectrogramDriver(page).element) < BLANK_DEVIATION
    assert page.evaluate(fetch_bytes, reviewer_tile.value.url) < reviewer_tile_size


def test_back_shows_the_current_occupancy_table(server, team, open_page):
    page = open_page(server, team.owner, f"/projects/{team.project_id}/occupancy")
    page.goto("/account")
    team.owner.patch(f"/projects/{team.project_id}", name="Renamed")
    page.go_back()
    expect(page.locator(".project-name")).to_have_text("Renamed")
    assert "/occupancy" in page.url

    team.owner.patch(f"/projects/{team.project_id}", name="Restored from the back/forward cache")
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
    expect(page.locator(".project-name")).to_have_text("Restored from the back/forward cache")


@pytest.mark.parametrize("path", ["/recordings/{recording_id}", "/projects/{project_id}/queue"])
def test_an_open_spectrogram_drops_the_tiles_and_audio_that_are_muted(server, team, open_page, path):
    page = open_page(server, team.annotator, path.format_map(vars(team)))
    plot = SpectrogramDriver(page)
    record_scheduled_audio(page)
    plot.evaluate_script("spectrogram.settings.set({loop: true})")
    plot.evaluate_script("spectrogram.player.play({start_s: 0, end_s: 3, low_hz: null, high_hz: null})")
    wait_for_scheduled_peak(page, "peak > 0.2")
    assert measure_deviation(plot.element) > BLANK_DEVIATION

    mute_recording(team)
    wait_for_scheduled_peak(page, "peak === 0")
    plot.evaluate_script("spectrogram.player.stop()")
    wait_until_blank(plot.element)
    if "queue" not in path:
        page.reload()
        assert measure_deviation(SpectrogramDriver(page).element) < BLANK_DEVIATION


def test_an_open_spectrogram_is_cleared_by_a_logout_in_another_tab(server, team, open_page):
    plot = SpectrogramDriver(open_page(server, team.owner, f"/recordings/{team.recording_id}"))
    log_out(plot.page.context.new_page())
    plot.page.bring_to_front()
    wait_until_blank(plot.element)
    ignore_failed_requests(plot.page)


def test_an_open_grid_drops_the_images_and_audio_that_are_muted(server, team, open_page):
    import_results(team.owner, team.project_id, team.recording_id, (3, 0.9))
    query = f"label=Wren&basis=machine&detector_id={get_detector_id(team.owner, team.project_id)}&min_score=0.5"
    page = open_page(server, team.annotator)
    # Looping keeps the 3 s clip playing until the page stops it.
    page.add_init_script("window.Audio = class extends Audio { loop = (super.loop = true) }")
    with page.expect_response(re.compile("/media-keys")):
        page.goto(f"/projects/{team.project_id}/clips?{query}")
    thumbnail = page.locator(".picture")
    assert measure_deviation(thumbnail) > BLANK_DEVIATION
    thumbnail.click()
    expect(thumbnail).to_have_class(re.compile("playing"))

    mute_recording(team)
    expect(thumbnail).not_to_have_class(re.compile("playing"))
    wait_until_blank(thumbnail)
