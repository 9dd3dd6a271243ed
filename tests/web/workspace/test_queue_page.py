import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.audio import encode_wav, synthesize_tones
from tests.support.browser import delay_requests, send_second_click
from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests

# Chromium takes two taps within 400 ms for one double tap, whose second half the page ignores.
DOUBLE_TAP_MS = 600


def get_current_clip(page):
    return json.loads(page.locator(".clip:visible").get_attribute("data-clip"))


def wait_for_answer_count(page, count):
    expect(page.locator(".answer-count")).to_contain_text(f"answered {count} clip")


def get_label_button(page, name):
    return page.locator(".clip:visible .label-list").get_by_role("button", name=name)


def test_clips_are_answered_skipped_and_undone_by_key_until_none_is_left(workspace, open_page):
    workspace.ana.post(f"/projects/{workspace.project_id}/labels", names=["Tit, great"])
    page = open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/queue")
    expect(page.get_by_role("heading", name="Recordings are being prepared")).to_be_visible()
    workspace.server.run_jobs()
    plot = SpectrogramDriver(page)
    first = get_current_clip(page)
    expect(page.locator(".clip .spectrogram-plot[aria-busy=false]")).to_have_count(2)

    plot.press("1", "3", "Shift+2", "Enter")
    assert get_current_clip(page)["id"] != first["id"]
    wait_for_answer_count(page, 1)
    annotations = workspace.ana.items(f"{workspace.path}/annotations")
    assert {(box["label"], box["sure"], box["start_s"]) for box in annotations} == {
        ("Wren", True, first["start_s"]),
        ("Tit, great", True, first["start_s"]),
        ("Robin", False, first["start_s"]),
    }

    plot.press("z")
    wait_for_answer_count(page, 0)
    assert get_current_clip(page)["id"] == first["id"]
    expect(get_label_button(page, "Robin")).to_have_attribute("aria-pressed", "mixed")
    assert workspace.ana.items(f"{workspace.path}/annotations") == []

    for key in "nsnn":
        expect(page.locator(".clip:visible")).to_have_count(1)
        plot.wait_until_painted()
        plot.press(key)
    expect(page.get_by_role("heading", name="No clip is left")).to_be_visible()
    assert len({review["start_s"] for review in workspace.ana.items(f"{workspace.path}/reviews")}) == 3
    assert workspace.ana.items(f"{workspace.path}/annotations") == []


def test_on_a_tablet_a_failed_answer_comes_back_with_its_ticks(workspace, open_page):
    workspace.server.run_jobs()
    tablet = {"viewport": {"width": 820, "height": 1180}, "has_touch": True}
    page = open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/queue", **tablet)
    first = get_current_clip(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 820
    page.route(re.compile(r"/queue/\d+$"), lambda route: route.abort(), times=1)
    get_label_button(page, "Robin").tap()
    page.get_by_role("button", name="Save").tap()
    expect(page.locator("#notices")).to_contain_text("may or may not be saved")
    expect(get_label_button(page, "Robin")).to_have_attribute("aria-pressed", "true")
    assert get_current_clip(page)["id"] == first["id"]

    page.wait_for_timeout(DOUBLE_TAP_MS)
    page.get_by_role("button", name="Save").tap()
    wait_for_answer_count(page, 1)
    assert [box["label"] for box in workspace.ana.items(f"{workspace.path}/annotations")] == ["Robin"]
    page.errors[:] = [error for error in page.errors if "Failed to fetch" not in error]
    ignore_failed_requests(page)


def test_a_box_can_be_drawn_in_the_queue_and_its_clip_opens_in_the_recording(workspace, open_page):
    ben = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    workspace.server.run_jobs()
    ben.post(f"{workspace.path}/annotations", start_s=0, end_s=12, label="Wren", sure=False)
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/queue"))
    page, clip = plot.page, get_current_clip(plot.page)
    plot.drag(0.45, 0.2, 0.55, 0.4)
    plot.press("2")
    plot.wait_until_saved()
    expect(get_label_button(page, "Robin")).to_have_attribute("aria-pressed", "true")
    assert plot.evaluate_script("boxes.reload().then(() => boxes.all.map((box) => box.author))") == ["ana"]
    box = workspace.ana.items(f"{workspace.path}/annotations")[-1]
    assert (box["label"], box["origin"], box["extent"]) == ("Robin", "queue", "event")
    assert clip["start_s"] < box["start_s"] < box["end_s"] < clip["end_s"]

    view = plot.evaluate_script("spectrogram.view")
    page.get_by_role("link", name="Open in its recording").click()
    expect(page.locator(".box-table tbody th")).to_have_text(["Wren?", "Robin"])
    assert plot.evaluate_script("spectrogram.view") == pytest.approx(view)


def test_a_box_and_its_tick_are_unsure_together(workspace, open_page):
    workspace.server.run_jobs()
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/queue"))

    def assert_wren_state(*, sure):
        expect(get_label_button(plot.page, "Wren")).to_have_attribute("aria-pressed", "true" if sure else "mixed")
        assert plot.evaluate_script("boxes.all.map((box) => box.sure)") == [sure]

    plot.press("Shift+1")
    plot.drag(0.45, 0.2, 0.55, 0.4)
    assert_wren_state(sure=False)
    for keys, sure in [(["u"], True), (["Shift+1"], False), (["Control+z"], True), (["Escape", "u"], False)]:
        plot.press(*keys)
        assert_wren_state(sure=sure)
    plot.press("Enter")
    wait_for_answer_count(plot.page, 1)
    plot.wait_until_saved()
    assert [box["sure"] for box in workspace.ana.items(f"{workspace.path}/annotations")] == [False, False]


def test_no_clip_is_answered_unseen_or_on_another_channel(server, open_page):
    ana = server.create_user()
    project_id = ana.create_project()
    ana.upload(project_id, encode_wav(np.stack([synthesize_tones(12), synthesize_tones(12, seed=1)], axis=1)))
    server.run_jobs()
    page = open_page(server, ana)
    with delay_requests(page, "**/tiles/**", then=lambda route: route.abort()):
        page.goto(f"/projects/{project_id}/queue")
        first = get_current_clip(page)
        page.keyboard.press("n")
        expect(page.locator("#notices")).to_contain_text("picture has not been shown yet")
        assert get_current_clip(page) == first
    assert first["recording"]["channels"] == 2
    expect(page.locator(".clip.current [name=channel]")).to_be_disabled()

    expect(page.locator(".spectrogram-problem:not([hidden])")).to_have_count(2)
    page.get_by_role("button", name="None of these").click()
    second = get_current_clip(page)
    send_second_click(page)
    assert get_current_clip(page) == second != first
    wait_for_answer_count(page, 1)
    ignore_failed_requests(page)


def test_an_undo_reverses_only_the_answer_before_it_and_no_clip_takes_keys_meanwhile(workspace, open_page):
    workspace.server.run_jobs()
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/queue"))
    page, first = plot.page, get_current_clip(plot.page)
    plot.press("1", "Enter")
    wait_for_answer_count(page, 1)
    second = get_current_clip(page)
    with delay_requests(page, re.compile(r"/queue/\d+$"), then=lambda route: route.abort()):
        plot.press("2", "Enter", "z")
    expect(get_label_button(page, "Robin")).to_have_attribute("aria-pressed", "true")

    with delay_requests(page, "**/queue/undo"):
        plot.press("z", "1", "Enter")
    wait_for_answer_count(page, 0)
    assert get_current_clip(page)["id"] == first["id"]
    expect(page.locator("#notices")).to_contain_text("may or may not be saved")
    page.unroute_all()
    plot.press("s")
    assert get_current_clip(page)["id"] == second["id"]
    expect(get_label_button(page, "Wren")).to_have_attribute("aria-pressed", "false")
    expect(get_label_button(page, "Robin")).to_have_attribute("aria-pressed", "true")
    page.errors[:] = [error for error in page.errors if "Failed to fetch" not in error]
    ignore_failed_requests(page)


def test_only_the_labels_that_the_page_showed_count_as_reviewed(server):
    ana = server.create_user()
    project_id = ana.create_project(["Owl", "Wren"])
    recording_id = ana.upload(project_id)
    server.run_jobs()
    _, wren = ana.items(f"/projects/{project_id}/labels")
    clip = ana.post(f"/projects/{project_id}/queue/next")
    ana.http.post(f"{server.url}/queue/{clip['id']}", data={"action": "answer", "shown": f"[{wren['id']}]"})

    assert [review["labels"] for review in ana.items(f"/recordings/{recording_id}/reviews")] == [["Wren"]]
