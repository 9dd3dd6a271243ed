"""Open pages follow a merge of labels, and store what a later separation needs."""

import re

from playwright.sync_api import expect

from tests.web.workspace.driver import SpectrogramDriver


def get_label_id(workspace, name):
    return next(
        label["id"]
        for label in workspace.ana.items(f"/projects/{workspace.project_id}/labels")
        if label["name"] == name
    )


def list_box_labels(workspace):
    return [box["label"] for box in workspace.ana.items(f"{workspace.path}/annotations")]


def test_box_gets_the_merge_target_of_the_selected_label_until_they_are_separated(workspace, plot):
    page, robin_id = plot.page, get_label_id(workspace, "Robin")
    plot.press("2")
    workspace.ana.post(f"/labels/{robin_id}/merge", into="Wren")
    plot.drag(0.1, 0.2, 0.2, 0.4)
    expect(page.locator(".label-hint")).to_contain_text("Robin, now merged into Wren")
    plot.drag(0.3, 0.2, 0.4, 0.4)
    plot.wait_until_saved()
    page.reload()
    plot.wait_until_painted()
    plot.drag(0.5, 0.2, 0.6, 0.4)
    plot.drag(0.7, 0.2, 0.8, 0.4)
    plot.wait_until_saved()
    plot.press("Control+z")
    expect(page.locator(".box-table tbody th")).to_have_text(["Wren"] * 3)
    plot.wait_until_saved()
    assert list_box_labels(workspace) == ["Wren"] * 3

    page.get_by_label("What the review covers").select_option("current")
    plot.review_view()
    expect(page.locator("#notices")).to_contain_text("Not marked as reviewed. Your label was merged into “Wren”")
    workspace.ana.post(f"/labels/{robin_id}/separate")
    assert list_box_labels(workspace) == ["Robin"] * 3


def test_tick_and_new_boxes_in_the_queue_follow_a_merge(workspace, open_page):
    workspace.server.run_jobs()
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/queue"))
    robin_id = get_label_id(workspace, "Robin")
    plot.press("2")
    workspace.ana.post(f"/labels/{robin_id}/merge", into="Wren")
    plot.drag(0.42, 0.2, 0.48, 0.4)
    expect(plot.page.locator(".label-list button:visible")).to_have_count(1)
    expect(plot.page.locator(".label-list button:visible")).to_have_attribute("aria-pressed", "true")
    plot.drag(0.52, 0.2, 0.58, 0.4)
    plot.wait_until_saved()
    with plot.page.expect_response(re.compile(r"/queue/\d+$")):
        plot.press("Enter")
    assert list_box_labels(workspace) == ["Wren"] * 3
    workspace.ana.post(f"/labels/{robin_id}/separate")
    assert list_box_labels(workspace) == ["Robin"] * 3


def test_undoing_a_relabel_restores_the_merged_label(workspace, open_page):
    workspace.ana.post(f"{workspace.path}/annotations", start_s=1, end_s=2, label="Robin")
    robin_id = get_label_id(workspace, "Robin")
    workspace.ana.post(f"/labels/{robin_id}/merge", into="Wren")
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, workspace.path))
    label_cell = plot.page.locator(".box-table tbody th")
    label_cell.click()
    plot.page.locator(".label-list").get_by_role("button", name="No label").click()
    expect(label_cell).to_have_text("No label")
    plot.wait_until_saved()
    plot.press("Control+z")
    expect(label_cell).to_have_text("Wren")
    plot.wait_until_saved()
    workspace.ana.post(f"/labels/{robin_id}/separate")
    assert list_box_labels(workspace) == ["Robin"]


def test_merge_dialog_suggests_the_other_labels_by_their_current_names(workspace, open_page):
    page = open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/labels")
    page.get_by_label("Name of Wren").fill("Eurasian Wren")
    page.get_by_role("button", name="Merge Robin").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    suggestions = page.get_by_label("Into").evaluate("(field) => [...field.list.options].map(({value}) => value)")
    assert suggestions == ["Eurasian Wren"]
    expect(page.get_by_label("Name of Eurasian Wren")).to_have_value("Eurasian Wren")
