import re

from playwright.sync_api import expect

from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests


def test_file_list_follows_edits_and_releases_the_focus_after_a_filter_is_chosen(workspace, plot):
    page = plot.page
    plot.press("f")
    plot.drag(0.1, 0.2, 0.2, 0.4)
    expect(page.locator("#file-list a")).to_contain_text("1 box")

    page.get_by_text("Filters").click()
    review_filter = page.locator(".file-filters [name=reviewed]")
    review_filter.focus()
    plot.press("ArrowDown")
    expect(page.locator("#file-list")).to_contain_text("No recording matches")
    expect(review_filter).to_be_focused()
    plot.press("Escape")
    expect(review_filter).not_to_be_focused()
    review_filter.focus()
    review_filter.select_option("yes")
    plot.review_view()
    expect(page.locator("#file-list a")).to_contain_text("✓ reviewed")

    page.locator("[name=first_day]").fill("2026-05-02")
    page.locator("[name=last_day]").fill("2026-05-01")
    expect(page.locator("#file-list")).to_contain_text("From (2026-05-02) must not be after To (2026-05-01)")


def test_page_stays_open_when_the_next_recording_is_unreachable(workspace, open_page):
    next_id = workspace.ana.upload(workspace.project_id, name="evening.wav")
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, workspace.path))
    page = plot.page
    page.context.set_offline(True)
    for leave_page in (lambda: plot.press("n"), plot.review_view):
        leave_page()
        expect(page.locator("#notices")).to_contain_text("this recording stays open")
        page.locator("#notices").get_by_role("button", name="Close").click()
    expect(page.locator(".save-status")).to_have_text("No connection: 1 edit waits")

    page.context.set_offline(False)
    plot.wait_until_saved()
    assert len(workspace.ana.items(f"{workspace.path}/reviews")) == 1
    plot.press("n")
    expect(page).to_have_url(re.compile(f"/recordings/{next_id}"))
    ignore_failed_requests(page)
