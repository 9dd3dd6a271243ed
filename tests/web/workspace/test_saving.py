import json
import re

from playwright.sync_api import expect

from tests.support.api_user import PASSWORD
from tests.support.servers import wait_until
from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests


def test_edits_made_offline_wait_warn_on_leaving_and_are_sent_once(workspace, plot):
    page = plot.page
    writes = re.compile("/annotations$")
    page.route(writes, lambda route: route.abort())
    plot.drag(0.1, 0.2, 0.2, 0.4)
    plot.press("u")
    plot.drag(0.3, 0.2, 0.4, 0.4)
    expect(page.locator(".save-status")).to_have_text("No connection: 3 edits wait")

    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    assert warnings == ["beforeunload"]
    expect(page.locator(".box-table tbody th")).to_have_text(["Wren?", "Wren"])

    # Now every request arrives, but the first answer to each is lost on the way back.
    answered = set()

    def drop_first_response(route):
        response = route.fetch(headers=route.request.headers | {"origin": workspace.server.url})
        if route.request.post_data in answered:
            return route.fulfill(response=response)
        answered.add(route.request.post_data)
        return route.abort()

    page.route(writes, drop_first_response)
    plot.wait_until_saved()
    boxes = workspace.ana.items(f"{workspace.path}/annotations")
    assert [(box["sure"], box["version"]) for box in boxes] == [(False, 2), (True, 1)]
    assert len(answered) == 3
    ignore_failed_requests(page)


def test_edits_that_the_server_cannot_store_wait_under_its_reason(workspace, plot):
    page = plot.page
    page.route("**/annotations", lambda route: route.fulfill(status=507, json={"detail": "The disk is full."}))
    plot.drag(0.1, 0.2, 0.2, 0.4)
    expect(page.locator(".save-status")).to_have_text("The server cannot save: 1 edit waits")
    expect(page.locator(".refusals")).to_contain_text("The disk is full.")
    page.unroute("**/annotations")
    plot.wait_until_saved()
    expect(page.locator(".refusals")).to_be_empty()
    assert len(workspace.ana.items(f"{workspace.path}/annotations")) == 1
    ignore_failed_requests(page)


def test_edits_wait_for_a_new_login_of_the_person_who_made_them(workspace, plot):
    page = plot.page
    workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    page.context.clear_cookies()
    plot.drag(0.1, 0.2, 0.2, 0.4)

    def log_in(name):
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Log in again").click()
        login = opened.value
        login.locator("[name=name]").fill(name)
        login.locator("[name=password]").fill(PASSWORD)
        login.keyboard.press("Enter")
        login.wait_for_url(lambda url: "/login" not in url)

    log_in("ben")
    with page.expect_response(re.compile("/annotations$")) as retried:
        page.evaluate("dispatchEvent(new Event('focus'))")
    assert retried.value.status == 401
    assert workspace.ana.items(f"{workspace.path}/annotations") == []

    page.context.clear_cookies()
    log_in("ana")
    plot.wait_until_saved()
    assert [box["author"] for box in workspace.ana.items(f"{workspace.path}/annotations")] == ["ana"]
    ignore_failed_requests(page)


def test_a_colleagues_edit_is_shown_and_not_overwritten_until_the_person_chooses(workspace, plot):
    page = plot.page
    ben = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    plot.drag(0.1, 0.2, 0.2, 0.4)
    plot.wait_until_saved()

    def get_current_box():
        [box] = ben.items(f"{workspace.path}/annotations")
        return box

    for choice, theirs, expected_note in [("Keep theirs", "a mimic", "a mimic"), ("Use mine", "a tape", "mine")]:
        page.get_by_label("Note", exact=True).fill("mine")
        ben.patch(f"/annotations/{get_current_box()['id']}", version=get_current_box()["version"], note=theirs)
        plot.evaluate_script("boxes.reload()")
        plot.press("Enter")
        expect(page.locator(".refusals")).to_contain_text(re.compile(f"Theirs: Wren.*{theirs}.*Yours: Wren.*mine"))
        assert get_current_box()["note"] == theirs
        page.get_by_role("button", name=choice).click()
        plot.wait_until_saved()
        assert get_current_box()["note"] == expected_note

    ben.patch(f"/annotations/{get_current_box()['id']}", version=get_current_box()["version"], note="later")
    plot.evaluate_script("boxes.reload()")
    plot.press("Control+z")
    expect(page.locator("#notices")).to_contain_text("changed since")
    assert get_current_box()["note"] == "later"


def test_a_label_renamed_while_the_page_is_open_stays_one_label(workspace, plot):
    wren, _ = workspace.ana.items(f"/projects/{workspace.project_id}/labels")
    workspace.ana.patch(f"/labels/{wren['id']}", name="Eurasian Wren")
    plot.drag(0.1, 0.2, 0.2, 0.4)
    plot.wait_until_saved()
    assert [box["label"] for box in workspace.ana.items(f"{workspace.path}/annotations")] == ["Eurasian Wren"]
    assert len(workspace.ana.items(f"/projects/{workspace.project_id}/labels")) == 2


def test_edits_left_in_a_closed_tab_are_sent_from_the_next_but_an_open_tab_keeps_its_own(workspace, plot):
    page, browser = plot.page, plot.page.context
    page.route(re.compile("/annotations$"), lambda route: route.abort())
    plot.drag(0.1, 0.2, 0.2, 0.4)
    plot.press("u")
    expect(page.locator(".save-status")).to_have_text("No connection: 2 edits wait")

    beside = browser.new_page()
    beside.goto(page.url)
    SpectrogramDriver(beside).wait_until_saved()
    assert workspace.ana.items(f"{workspace.path}/annotations") == []

    page.close()
    stores_script = "Object.keys(localStorage).filter((key) => key.includes('outbox')).map((key) => localStorage[key])"
    wait_until(lambda: all(json.loads(store)["isLeft"] for store in beside.evaluate(stores_script)), "the tab to close")
    beside.reload()
    expect(beside.locator(".box-table tbody th")).to_have_text(["Wren?"])
    SpectrogramDriver(beside).wait_until_saved()
    assert [(box["sure"], box["version"]) for box in workspace.ana.items(f"{workspace.path}/annotations")] == [
        (False, 2)
    ]
    assert beside.evaluate(stores_script) == []
    ignore_failed_requests(page)
