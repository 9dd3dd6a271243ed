from playwright.sync_api import expect

from tests.web.workspace.driver import SpectrogramDriver


def test_open_page_shows_a_box_as_contested_and_then_overruled_and_stops_counting_it(workspace, open_page):
    ben, rita = (
        workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user(name), role)
        for name, role in [("ben", "annotator"), ("rita", "reviewer")]
    )
    for start_s in (1, 9.5):
        workspace.ana.post(
            f"{workspace.path}/annotations", start_s=start_s, end_s=start_s + 1, label="Wren", high_hz=4000
        )
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, workspace.path))
    page = plot.page
    status_cells = page.locator(".box-table .box-status")
    expect(status_cells).to_have_text(["accepted", "accepted"])
    plot.press("]", "f")

    ben.post(f"{workspace.path}/reviews", start_s=0, end_s=3, blind=True)
    expect(status_cells).to_have_text(["contested", "accepted"])
    expect(page.locator(".box-details")).to_contain_text("Contested")

    decision = rita.post(f"{workspace.path}/decisions", start_s=0, end_s=3, label="Wren", present=False)
    expect(status_cells).to_have_text(["overruled", "accepted"])
    expect(page.locator(".box-details")).to_contain_text("Overruled")
    expect(page.locator(".box-count")).to_have_text("1 + 1 overruled")
    expect(page.locator("#file-list a")).to_contain_text("1 box")
    assert plot.evaluate_script("spectrogram.selectedShapes.map(({style, text}) => [style, text])") == [
        ["crossed", "Wren · overruled"]
    ]

    rita.post(f"/batches/{decision['batch_id']}/undo")
    expect(page.locator(".box-count")).to_have_text("2")
