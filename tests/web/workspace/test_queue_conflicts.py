"""The queue page when another tab, a colleague, a plan or the person's own boxes disagree with it."""

import pytest
from playwright.sync_api import expect

from tests.features.queue.projects import take_clip
from tests.features.queue.test_answers import add_label, create_project, expire_leases, export_first_window, post_answer
from tests.support.browser import find_accessibility_violations
from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests
from tests.web.workspace.test_queue_page import get_current_clip, get_label_button, wait_for_answer_count


def open_queue(open_page, server, project):
    return SpectrogramDriver(open_page(server, project.ana, f"{project.path}/queue"))


def dispatch_visibility_change(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("Keep the saved answer", {"Wren": "1", "Robin": "0"}), ("Replace it", {"Wren": "0", "Robin": "1"})],
)
def test_the_second_of_two_tabs_shows_both_answers_and_asks(server, open_page, choice, expected):
    project = create_project(server)
    first_tab, second_tab = (open_queue(open_page, server, project) for _ in range(2))
    second_tab.press("2")
    first_tab.press("1", "Enter")
    wait_for_answer_count(first_tab.page, 1)
    second_tab.press("Enter")

    dialog = second_tab.page.get_by_role("dialog")
    expect(dialog).to_contain_text("Saved from another tab: Wren. On this page: Robin.")
    assert export_first_window(project) == {"Wren": "1", "Robin": "0"}
    dialog.get_by_role("button", name=choice).click()
    expect(second_tab.page.get_by_role("heading", name="No clip is left")).to_be_visible()
    assert export_first_window(project) == expected
    ignore_failed_requests(second_tab.page)


def test_an_open_page_renews_its_lease(make_server, open_page):
    server = make_server(clip_lease_s=6)
    project = create_project(server)
    page = open_queue(open_page, server, project).page
    expire_leases(server)
    for _ in range(2):  # the first may have been sent before the expiry
        with page.expect_response("**/renew"):
            pass

    assert take_clip(project.bo, project.id) is None


def test_whoever_lost_a_clip_is_told_and_their_answer_is_kept(server, open_page):
    project = create_project(server)
    plot = open_queue(open_page, server, project)
    page, notice = plot.page, plot.page.locator(".queue-notice")
    plot.press("1")
    expire_leases(server)
    post_answer(project.bo, take_clip(project.bo, project.id), present=["Wren"])
    dispatch_visibility_change(page)
    expect(notice).to_contain_text("answered by bo. You can still save")

    plot.press("Enter")
    expect(notice).to_contain_text("Your answer is saved")
    authors = [
        annotation["author"] for annotation in project.ana.items(f"/recordings/{project.recording_id}/annotations")
    ]
    assert authors == ["bo", "ana"]


def test_undo_passes_a_skip_that_a_colleague_took_and_restores_ticks_after_a_reload(server, open_page):
    project = create_project(server, duration_s=6)
    plot = open_queue(open_page, server, project)
    page, first = plot.page, get_current_clip(plot.page)
    plot.press("1", "Shift+2", "Enter", "s")
    expect(page.get_by_role("heading", name="No clip is left")).to_be_visible()
    assert take_clip(project.bo, project.id)
    page.reload()

    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".queue-notice")).to_have_text("The skip was not undone. The clip has passed to bo.")
    plot.press("z")
    wait_for_answer_count(page, 0)
    assert get_current_clip(page)["id"] == first["id"]
    expect(get_label_button(page, "Wren")).to_have_attribute("aria-pressed", "true")
    expect(get_label_button(page, "Robin")).to_have_attribute("aria-pressed", "mixed")


def test_an_answer_that_contradicts_a_box_asks_first(server, open_page):
    project = create_project(server)
    plot = open_queue(open_page, server, project)
    page, dialog = plot.page, plot.page.get_by_role("dialog", name="Is Wren in this clip?")
    plot.press("1")
    plot.drag(0.45, 0.2, 0.55, 0.4)
    plot.press("n")
    assert find_accessibility_violations(page) == []
    dialog.get_by_role("button", name="Cancel").click()
    expect(get_label_button(page, "Wren")).to_have_attribute("aria-pressed", "true")

    plot.press("Escape", "1", "2", "Enter")
    dialog.get_by_role("button", name="Yes").click()
    wait_for_answer_count(page, 1)
    plot.wait_until_saved()
    assert export_first_window(project) == {"Wren": "1", "Robin": "1"}

    plot.press("z")
    wait_for_answer_count(page, 0)
    plot.evaluate_script("boxes.reload()")
    plot.press("n")
    dialog.get_by_role("button", name="remove the box").click()
    wait_for_answer_count(page, 1)
    plot.wait_until_saved()
    assert export_first_window(project) == {"Wren": "0", "Robin": "0"}


def test_a_label_that_appears_during_a_clip_stays_unknown_and_the_clip_returns_with_its_ticks(server, open_page):
    project = create_project(server)
    plot = open_queue(open_page, server, project)
    page = plot.page
    plot.press("1")
    add_label(project, "Owl")
    plot.evaluate_script("labels.reload()")
    plot.press("Enter")
    wait_for_answer_count(page, 1)
    assert export_first_window(project) == {"Wren": "1", "Robin": "0", "Owl": ""}

    expect(get_label_button(page, "Wren")).to_have_attribute("aria-pressed", "true")
    plot.wait_until_painted()
    plot.press("n")
    page.get_by_role("dialog", name="Is Wren in this clip?").get_by_role("button", name="Yes").click()
    expect(page.get_by_role("heading", name="No clip is left")).to_be_visible()
    assert export_first_window(project) == {"Wren": "1", "Robin": "0", "Owl": "0"}


def test_a_saved_plan_replaces_the_clips_on_the_page_and_its_limits_are_named(server, open_page):
    project = create_project(server, duration_s=12)
    page = open_queue(open_page, server, project).page
    project.ana.put(f"{project.path}/queue/plan", from_time="21:00", to_time="04:00", focus=["Robin"])
    dispatch_visibility_change(page)

    expect(page.locator(".queue-notice")).to_contain_text("outside the limits")
    expect(page.locator(".queue-limits li")).to_have_text(["Hours: 21:00 to 04:00", "Labels in focus: Robin"])
    expect(page.locator(".clip")).to_have_count(0)
    project.ana.put(f"{project.path}/queue/plan")
    dispatch_visibility_change(page)
    expect(page.locator(".clip")).to_have_count(2)


def test_a_renewal_after_a_lost_response_is_not_a_replay(server, open_page):
    project = create_project(server)
    page = open_queue(open_page, server, project).page
    page.route("**/renew", lambda route: (route.fetch(), route.abort()), times=1)
    with page.expect_event("requestfailed"):
        dispatch_visibility_change(page)
    expire_leases(server)
    with page.expect_response("**/renew"):
        dispatch_visibility_change(page)

    assert take_clip(project.bo, project.id) is None
    expect(page.locator("#notices")).to_be_empty()
    ignore_failed_requests(page)
