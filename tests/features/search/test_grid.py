"""A grid of clips in a browser, while responses are slow or fail, and while a colleague renames its label."""

import re

import pytest
from playwright.sync_api import expect

from tests.features.detections.helpers import get_detector_id, import_results, make_song_wav
from tests.web.workspace.driver import hold_request, ignore_failed_requests, rename_label


@pytest.mark.parametrize("label", ["Wren", "A new one"])
def test_a_search_ignores_keys_while_it_loads_and_follows_a_renamed_label(server, open_page, label):
    ana = server.create_user()
    project = ana.create_project(["Wren"])
    recording = ana.upload(project, make_song_wav(4, wren=[0, 2]))
    server.run_jobs()
    server.run_jobs_in_background("detections")
    page = open_page(
        server, ana, f"/projects/{project}/search?recording_id={recording}&start_s=1&end_s=2&label={label}"
    )
    expect(page.locator(".tile.current")).to_be_visible()
    with page.expect_response("**/answers"):
        page.keyboard.press("n")
    rename_label(ana, project, label, "Renamed")
    page.keyboard.press("n")

    with hold_request(page, re.compile("/search/clips"), status=204):
        for key in ("Enter", "y", "z"):
            page.keyboard.press(key)
        expect(page.get_by_role("button", name="Loading…")).to_be_visible()
    expect(page.get_by_role("button", name="Next page")).to_be_visible()
    assert page.locator(".tile").evaluate_all("(all) => all.map((tile) => tile.dataset.answer)") == ["no", "no", ""]

    page.keyboard.press("Enter")
    expect(page.get_by_text("Ranked with your 0 yes and 2 no")).to_be_visible()
    expect(page.get_by_role("heading", name="Is “Renamed” in the bright part?")).to_be_visible()

    field, search = page.get_by_role("combobox", name="Label"), page.get_by_role("button", name="Search")
    search.click()
    expect(field).to_have_value("Renamed")
    field.fill("Another")
    search.click()
    expect(page.get_by_role("heading", name="Is “Another” in the bright part?")).to_be_visible()


def import_thirteen_wrens(server):
    """Import one more detection than a page holds."""
    ana = server.create_user()
    project = ana.create_project(["Wren"])
    recording = ana.upload(project, make_song_wav(26))
    import_results(ana, project, recording, *((6 * index, 0.9) for index in range(13)))
    return ana, project, recording


def test_a_validation_follows_a_renamed_label(server, open_page):
    ana, project, _ = import_thirteen_wrens(server)
    page = open_page(server, ana, f"/detectors/{get_detector_id(ana, project)}/validate?label=Wren")
    rename_label(ana, project, "Wren", "Wrenus")
    page.get_by_role("button", name="Draw a sample").click()
    expect(page.locator(".tile.current")).to_be_visible()
    rename_label(ana, project, "Wrenus", "Wren")
    page.keyboard.press("Shift+Y")
    expect(page.locator("#evidence h2")).to_contain_text("12 of 13")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Is “Wren” in the bright part?")).to_be_visible()


def test_a_rejected_answer_stops_the_next_page_once(server, open_page):
    ana, project, recording = import_thirteen_wrens(server)
    cell = f"label=Wren&basis=machine&detector_id={get_detector_id(ana, project)}&min_score=0.5"
    page = open_page(server, ana, f"/projects/{project}/clips?{cell}")
    expect(page.locator(".tile")).to_have_count(12)
    rename_label(ana, project, "Wren", "Wrenus")
    with hold_request(page, "**/answers", status=507, json={"detail": "The disk is full."}):
        for key in ("Shift+N", "Enter", "Enter"):
            page.keyboard.press(key)
    expect(page.locator(".tile").first).to_be_focused()
    expect(page.locator("#notices")).to_contain_text("That was not saved. The disk is full.")
    expect(page.locator('.tile[data-answer=""]')).to_have_count(12)

    with page.expect_response("**/answers"):
        page.keyboard.press("y")
    assert [box["label"] for box in ana.items(f"/recordings/{recording}/annotations")] == ["Wrenus"]
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(1)
    ignore_failed_requests(page)
