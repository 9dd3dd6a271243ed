"""Keys and drags change only what is in view, and only the limits that were dragged."""

import pytest
from playwright.sync_api import expect

from tests.web.workspace.driver import SpectrogramDriver


def test_keys_leave_selected_boxes_that_are_out_of_view_unchanged(workspace, open_page):
    first_box, _ = (
        workspace.ana.post(
            f"{workspace.path}/annotations", start_s=start_s, end_s=start_s + 1, label="Wren", high_hz=3000
        )
        for start_s in (0.5, 2.5)
    )
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{workspace.path}?start_s=0&end_s=4"))
    expect(plot.page.locator(".box-table tbody tr")).to_have_count(2)
    plot.press("Control+a", "PageDown", "2", "u", "Control+ArrowRight", "Delete")
    expect(plot.page.locator("#notices")).to_contain_text("2 selected boxes are out of view")
    expect(plot.page.locator(".label-hint")).to_have_text("for new boxes")
    assert plot.evaluate_script("labels.current.name") == "Robin"

    plot.evaluate_script("spectrogram.setView({start_s: 2, end_s: 6})")
    plot.press("2", "Control+ArrowRight")
    expect(plot.page.locator("#notices")).to_contain_text("1 selected box is out of view")
    plot.evaluate_script("spectrogram.setView({low_hz: 5000})")
    plot.press("Delete")
    plot.wait_until_saved()
    unchanged_box, changed_box = workspace.ana.items(f"{workspace.path}/annotations")
    assert unchanged_box == first_box
    assert (changed_box["label"], changed_box["sure"], changed_box["version"]) == ("Robin", True, 3)


def test_dragging_on_the_log_scale_changes_only_the_dragged_limits(workspace, open_page):
    workspace.ana.post(f"{workspace.path}/annotations", start_s=1, end_s=3, low_hz=0, high_hz=600.123, label="Wren")
    plot = SpectrogramDriver(
        open_page(workspace.server, workspace.ana, f"{workspace.path}?start_s=0&end_s=10&scale=log")
    )
    expect(plot.page.locator(".box-table tbody tr")).to_have_count(1)
    plot.press("]")

    def move_box(*coordinates):
        plot.drag(*coordinates)
        plot.wait_until_saved()
        [box] = workspace.ana.items(f"{workspace.path}/annotations")
        return box["start_s"], box["low_hz"], box["high_hz"]

    start_s, *band = move_box(0.2, 0.8, 0.4, 0.796)
    assert (start_s, band) == (pytest.approx(3, abs=0.02), [0, 600.123])
    # The plot spans about eight octaves.
    assert move_box(0.4, 0.8, 0.402, 0.8 - 1 / 8) == (start_s, pytest.approx(43, abs=2), pytest.approx(1243, rel=0.02))
