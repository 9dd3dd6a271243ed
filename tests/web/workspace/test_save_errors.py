import re

import pytest
from playwright.sync_api import expect

from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests


def test_conflict_names_the_colleague_who_edited_and_the_recording(workspace, plot):
    page = plot.page
    ben = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    plot.drag(0.1, 0.2, 0.2, 0.4)
    plot.wait_until_saved()
    [box] = ben.items(f"{workspace.path}/annotations")
    page.get_by_label("Note", exact=True).fill("mine")
    ben.patch(f"/annotations/{box['id']}", version=box["version"], note="theirs")
    plot.press("Enter")
    expect(page.locator(".refusals")).to_contain_text("ben changed a box in dawn.wav")
    expect(page.locator(".refusals a")).to_have_attribute("href", re.compile(f"^{workspace.path}"))


@pytest.mark.parametrize(("new_role", "expected_text"), [(None, "no longer a member"), ("viewer", "is now viewer")])
def test_member_who_lost_access_is_told_why_and_keeps_their_edits(workspace, open_page, new_role, expected_text):
    ben = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    plot = SpectrogramDriver(open_page(workspace.server, ben, workspace.path))
    member_path = f"/projects/{workspace.project_id}/members/{ben.id}"
    workspace.ana.delete(member_path)
    if new_role:
        workspace.ana.add_screened_member(workspace.project_id, ben, new_role)
    plot.drag(0.1, 0.2, 0.2, 0.4)
    expect(plot.page.locator(".save-status")).to_have_text("No access: 1 edit waits")
    expect(plot.page.locator(".refusals")).to_contain_text(expected_text)

    if new_role:
        plot.page.get_by_role("button", name="Drop my edits").click()
        workspace.ana.delete(member_path)
    workspace.ana.add_screened_member(workspace.project_id, ben)
    plot.page.evaluate("dispatchEvent(new Event('online'))")
    plot.wait_until_saved()
    expect(plot.page.locator(".refusals")).to_be_empty()
    assert len(workspace.ana.items(f"{workspace.path}/annotations")) == (0 if new_role else 1)
    ignore_failed_requests(plot.page)
