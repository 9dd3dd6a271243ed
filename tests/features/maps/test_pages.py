import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import find_accessibility_violations
from tests.web.workspace.driver import SpectrogramDriver, hold_request, ignore_failed_requests, rename_label


def locate_points(map_project, page, model, seconds):
    """Return the screen positions of the points of `seconds`: each axis is fitted to the canvas, less a margin."""
    dots = map_project.ana.items(f"/recordings/{map_project.second}/map", model=model)
    box = page.locator(f"[data-model={model}] canvas").bounding_box()

    def to_screen_position(axis, second, first, length):
        low, high = min(dot[axis] for dot in dots), max(dot[axis] for dot in dots)
        offset = (2 * dots[second][axis] - low - high) / max(high - low, 1) * (length / 2 - 16)
        return first + length / 2 + (offset if axis == "x" else -offset)

    return [
        (
            to_screen_position("x", second, box["x"], box["width"]),
            to_screen_position("y", second, box["y"], box["height"]),
        )
        for second in seconds
    ]


def draw_lasso(page, points):
    (left, right), (top, bottom) = ((min(axis) - 6, max(axis) + 6) for axis in zip(*points, strict=True))
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom)):
        page.mouse.move(*corner)
    page.mouse.up()


def test_a_person_fine_tunes_lassos_an_animal_and_boxes_it_in_one_undoable_step(map_project, open_page):
    map_project.run_training()
    map_project.draw_boxes()
    page = open_page(map_project.site, map_project.ana, f"/recordings/{map_project.second}", reduced_motion="reduce")
    page.get_by_role("button", name="Show both").click()
    page.get_by_label("epochs").fill("50")
    page.get_by_role("button", name="Fine-tune").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    map_project.run_training()
    expect(page.locator(".map-state")).to_contain_text("Fine-tuned on 7 boxes")
    assert len(page.locator(".map-loss polyline").get_attribute("points").split()) == 50
    page.get_by_label("Colour by").select_option("prediction")
    expect(page.locator(".map-legend button")).to_have_text(["Dove", "Wren"])

    wrens = map_project.second_boxes[1::2]
    points = locate_points(
        map_project, page, "finetuned", [second for box in wrens for second in box.get_covered_seconds()]
    )
    page.mouse.move(*points[0])
    expect(page.locator(".map-preview")).to_contain_text("Predicted: Wren")
    expect(page.locator(".map-preview img")).to_have_js_property("naturalWidth", 200)
    with page.expect_response(re.compile("/audio")) as sound:
        page.mouse.click(*points[0])
    assert sound.value.ok
    draw_lasso(page, points)
    expect(page.locator(".map-times li")).to_have_count(len(wrens))
    assert find_accessibility_violations(page) == []

    page.keyboard.press("2")
    page.get_by_role("button", name="Box as Wren").click()
    expect(page.locator(".box-table tbody tr")).to_have_count(len(wrens))
    for made, true in zip(map_project.list_annotations(), wrens, strict=True):
        assert (made["start_s"], made["end_s"]) == pytest.approx((true.start_s, true.end_s), abs=0.16)
        assert 4000 < made["low_hz"] < 4500 < made["high_hz"] < 5000
    page.keyboard.press("Control+z")
    expect(page.locator(".box-table tbody tr")).to_have_count(0)
    assert map_project.list_annotations() == []

    page.mouse.move(*points[0])
    page.mouse.wheel(0, -300)
    expect(page.get_by_role("button", name="Show all")).to_be_visible()
    page.get_by_role("button", name="Reset", exact=True).click()
    expect(page.locator(".map-legend")).to_contain_text("predicts no label")


def test_suggestions_are_accepted_relabelled_rejected_and_moved_by_key_and_mouse(map_project, open_page):
    offered = map_project.request_proposals(20)
    page = open_page(map_project.site, map_project.ana, f"/recordings/{map_project.second}")
    counter = page.locator(".proposal-about")
    expect(page.locator(".spectrogram-plot")).to_have_attribute("aria-busy", "false")
    for key, left in (("g", 7), ("a", 6), ("2", 5), ("x", 4), ("Control+z", 5), ("x", 4)):
        page.keyboard.press(key)
        expect(counter).to_have_text(f"1 of {left}")
    page.keyboard.press("g")
    expect(counter).to_have_text("2 of 4")

    page.keyboard.press("z")
    plot = page.locator(".spectrogram-plot").bounding_box()
    middle_hz = (offered[4]["low_hz"] + offered[4]["high_hz"]) / 2
    x, y = plot["x"] + plot["width"] / 2, plot["y"] + plot["height"] * (1 - middle_hz / 8000)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + plot["width"] / 10, y, steps=3)
    page.mouse.up()
    expect(page.locator(".box-table tbody tr")).to_have_count(3)

    first, second, moved = map_project.list_annotations()
    assert [(annotation["start_s"], annotation["label"]) for annotation in (first, second)] == [
        (offered[0]["start_s"], "Dove"),
        (offered[1]["start_s"], "Wren"),
    ]
    assert moved["start_s"] - offered[4]["start_s"] == pytest.approx(
        0.2 * (moved["end_s"] - moved["start_s"]), abs=0.05
    )
    assert map_project.request_proposals(20) == [offered[3], *offered[5:]]


def test_undo_takes_the_lasso_or_proposal_before_its_reply_and_after_a_reload(map_project, open_page):
    map_project.run_training()
    page = open_page(map_project.site, map_project.ana, f"/recordings/{map_project.second}", reduced_motion="reduce")
    plot, counter = SpectrogramDriver(page), page.locator(".proposal-about")
    rows, redo = page.locator(".box-table tbody tr"), page.locator("[data-action=redo]")
    plot.drag(0.01, 0.05, 0.03, 0.1)
    plot.wait_until_saved()
    rename_label(map_project.ana, map_project.project, "Dove", "Stock Dove")

    def list_stored_boxes():
        return {(box["origin"], box["label"]) for box in map_project.list_annotations()}

    def undo_early_then_redo_and_undo_after_a_reload(key, url, origin):
        with hold_request(page, url):
            plot.press(key, "Control+z")
        expect(redo).to_be_enabled()
        assert list_stored_boxes() == {("drawn", "Stock Dove")}
        plot.press("Control+y")
        expect(redo).to_be_disabled()
        assert list_stored_boxes() == {("drawn", "Stock Dove"), (origin, "Stock Dove")}
        page.reload()
        expect(rows.nth(1)).to_be_attached()
        plot.press("Control+z")
        expect(redo).to_be_enabled()
        assert list_stored_boxes() == {("drawn", "Stock Dove")}

    plot.press("m")
    expect(page.locator(".map-message")).to_be_hidden()
    draw_lasso(page, locate_points(map_project, page, "pretrained", map_project.second_boxes[0].get_covered_seconds()))
    undo_early_then_redo_and_undo_after_a_reload("Shift+A", "**/map/boxes", "lasso")

    rename_label(map_project.ana, map_project.project, "Stock Dove", "Dove")
    plot.evaluate_script("labels.reload()")
    rename_label(map_project.ana, map_project.project, "Dove", "Stock Dove")
    plot.press("g")
    expect(counter).to_contain_text("1 of")
    with hold_request(page, "**/accept", status=503, json={"detail": "Not now."}):
        plot.press("a", "Control+z")
    expect(page.locator("#notices")).to_contain_text("Not now.")
    expect(page.locator("[data-action=undo]")).to_have_attribute("title", "Undo: Draw")
    undo_early_then_redo_and_undo_after_a_reload("a", "**/accept", "proposal")
    expect(counter).to_have_text("1 of 1")
    ignore_failed_requests(page)


def test_the_project_map_labels_only_the_sounds_left_ticked(map_project, open_page):
    map_project.draw_boxes()
    map_project.run_training()
    map_project.site.run_jobs_in_background("maps")
    page = open_page(map_project.site, map_project.ana, f"/projects/{map_project.project}/map")
    expect(page.locator(".map-extent")).to_have_text("64 dots from 2 recordings")
    page.get_by_label("Colour by").select_option("prediction")
    page.locator(".map-legend").get_by_role("button", name="Wren").click()
    expect(page.locator(".map-thumbnails li")).to_have_count(6)
    expect(page.locator(".map-thumbnails img").last).to_have_js_property("naturalWidth", 200)
    assert find_accessibility_violations(page) == []

    page.locator(".map-thumbnails input").last.uncheck()
    page.get_by_role("combobox", name="Label", exact=True).fill("Wren")
    rename_label(map_project.ana, map_project.project, "Wren", "Winter Wren")
    page.get_by_role("button", name="Label these 5").click()
    expect(page.locator("#notices")).to_contain_text("Made 2 boxes. 3 sounds had one already.")
    starts = [box.start_s for box in map_project.second_boxes[1:4:2]]
    assert [box["start_s"] for box in map_project.list_annotations()] == pytest.approx(starts, abs=0.16)

    page.locator(".map-legend").get_by_role("button", name="Winter Wren").click()
    expect(page.get_by_role("combobox", name="Label", exact=True)).to_have_value("Winter Wren")
    with hold_request(page, "**/map/boxes"):
        page.get_by_role("button", name="Label these 6").click()
        page.keyboard.press("Control+z")
    expect(page.locator("#notices")).to_contain_text("taken back")
    assert [box["start_s"] for box in map_project.list_annotations()] == pytest.approx(starts, abs=0.16)


def test_the_map_of_an_empty_project_says_what_to_do(server, open_page):
    ana = server.create_user()
    page = open_page(server, ana, f"/projects/{ana.create_project()}/map")
    expect(page.get_by_role("link", name="Add recordings")).to_be_visible()
