"""From one drawn box to a validated threshold and an occupancy table, in a browser."""

import numpy as np
from playwright.sync_api import expect

from tests.features.detections.helpers import RATE, WREN_HZ, get_detector_id, make_song_wav
from tests.support.browser import find_accessibility_violations
from tests.web.workspace.driver import SpectrogramDriver

WINDOWS = 40
WRENS = {
    "Ridge/20260514_060000": range(1, WINDOWS, 2),
    "Ridge/20260516_060000": range(0, WINDOWS, 2),
    "Marsh/20260514_060000": (),
}


def answer_page(page, wrens):
    """Answer yes to `wrens` by key, and no to the rest of the page at once."""
    expect(page.locator(".tile.current")).to_be_visible()
    for tile in page.locator(".tile").evaluate_all("(tiles) => tiles.map(({dataset}) => ({...dataset}))"):
        page.keyboard.press("y" if float(tile["start"]) / 3 in wrens[int(tile["recording"])] else "ArrowRight")
    page.keyboard.press("Shift+N")


def test_one_box_leads_to_a_validated_threshold_and_an_occupancy_table(server, open_page):
    ana = server.create_user()
    project = ana.create_project()
    for name in ("Marsh", "Ridge"):
        ana.post(f"/projects/{project}/sites", name=name, zone="UTC+1")
    wrens = {
        ana.upload(
            project, make_song_wav(WINDOWS, wren=windows, robin=range(0, WINDOWS, 5), seed=seed), name=f"{name}.wav"
        ): windows
        for seed, (name, windows) in enumerate(WRENS.items())
    }
    server.run_jobs()
    server.run_jobs_in_background("detections")
    first = min(wrens)

    workspace = open_page(server, ana, f"/recordings/{first}?start_s=0&end_s=10")
    plot = SpectrogramDriver(workspace)
    top, bottom = 1 - (WREN_HZ + np.array([500, -500])) / (RATE / 2)
    plot.drag(0.39, top, 0.51, bottom)
    plot.wait_until_saved()
    with workspace.context.expect_page() as opened:
        workspace.keyboard.press("Shift+F")
    page = opened.value
    page.on("pageerror", lambda error: workspace.errors.append(str(error)))

    expect(page.get_by_role("heading", name="Is “Wren” in the bright part?")).to_be_visible()
    answer_page(page, wrens)
    expect(page.locator('.tile[data-answer="yes"]')).to_have_count(12)
    page.keyboard.press("z")
    expect(page.locator('.tile[data-answer=""]')).to_have_count(1)
    page.keyboard.press("Space")
    expect(page.locator(".playing .playhead[transform]")).to_be_attached()
    assert find_accessibility_violations(page) == []
    page.keyboard.press("Enter")
    expect(page.get_by_text("Ranked with your 11 yes and 0 no")).to_be_visible()

    page.get_by_role("link", name="run the model over the project").click()
    newest = ana.items(f"/projects/{project}/models")[0]["id"]
    page.wait_for_load_state()
    page.get_by_role("button", name="Train a new version").click()
    expect(page.get_by_label("Model version")).not_to_have_value(str(newest))
    page.wait_for_load_state()
    page.get_by_role("button", name="Run on all recordings").click()
    page.get_by_role("link", name="Validate Wren").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Draw a sample").click()
    expect(page.get_by_text("Answer the clips to find the score")).to_be_visible()
    drawn = ana.get(f"/detectors/{get_detector_id(ana, project)}/validation", label="Wren")["drawn"]
    for done in range(0, drawn, 12):
        expect(page.locator('.tile[data-answer=""]')).to_have_count(min(12, drawn - done))
        answer_page(page, wrens)
        expect(page.locator("#evidence")).to_contain_text(f"{min(done + 12, drawn)} of {drawn} clips answered")
        page.keyboard.press("Enter")
    expect(page.get_by_text("drawn so far are answered")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_label("I want at least").fill("70")
    page.get_by_label("I want at least").blur()
    expect(page.locator("#evidence").get_by_role("status")).to_contain_text("A score of")
    page.get_by_role("button", name="Save this threshold").click()
    expect(page.get_by_text("Saved for model version")).to_be_visible()
    assert find_accessibility_violations(page) == []

    page.get_by_role("link", name="occupancy table").click()
    expect(page.get_by_label("What counts")).to_have_value("checked")
    expect(page.locator(".cells tbody tr > *")).to_have_text(["Marsh", "0", "NA", "NA", "Ridge", "1", "NA", "1"])
    with page.expect_download() as downloaded:
        page.get_by_role("link", name="Download for unmarked").click()
    rows = [line.split(",")[:4] for line in downloaded.value.path().read_text().splitlines()]
    assert rows == [["site", "y.1", "y.2", "y.3"], ["Marsh", "0", "NA", "NA"], ["Ridge", "1", "NA", "1"]]

    page.get_by_role("link", name="Activity").click()
    assert find_accessibility_violations(page) == []
    page.locator("svg a").last.click()
    expect(page.locator(".tile").first).to_contain_text("Ridge · 16 May 2026 06:0")
    workspace.reload()
    expect(workspace.get_by_text("They are the machine's, not annotations")).to_be_visible()


def test_an_answer_that_is_not_saved_comes_off_its_clip(server, open_page):
    ana = server.create_user()
    project = ana.create_project()
    recording = ana.upload(project, make_song_wav(4, wren=[0, 2]))
    server.run_jobs()
    server.run_jobs_in_background("detections")
    page = open_page(server, ana, f"/projects/{project}/search?recording_id={recording}&start_s=1&end_s=2&label=Wren")
    page.route("**/answers", lambda route: route.abort())
    page.get_by_role("button", name="Yes", exact=True).first.click()
    expect(page.get_by_text("That was not saved")).to_be_visible()
    expect(page.locator('.tile[data-answer=""]')).to_have_count(3)
    page.errors.clear()
