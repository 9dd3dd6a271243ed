import re

from playwright.sync_api import expect

from tests.support.api_user import PASSWORD
from tests.support.browser import find_accessibility_violations, send_second_click
from tests.web.workspace.driver import SpectrogramDriver, ignore_failed_requests

# Pages poll for changes every 2 s. The remainder allows for a loaded machine.
POLL_TIMEOUT = {"timeout": 20_000}


def test_two_browsers_see_each_others_boxes_and_a_conflict_loses_nothing(team, open_page):
    bo, cy = (SpectrogramDriver(open_page(team.server, person, team.recording)) for person in (team.bo, team.cy))
    bo.drag(0.1, 0.2, 0.2, 0.4)
    expect(cy.page.locator(".box-table tbody th")).to_have_count(1, **POLL_TIMEOUT)
    cy.drag(0.6, 0.2, 0.7, 0.4)
    expect(bo.page.locator(".box-table tbody th")).to_have_count(2, **POLL_TIMEOUT)

    cy.click(0.15, 0.3)
    cy.page.route(re.compile("/annotations$"), lambda route: route.abort())
    for plot, note in [(cy, "a tape"), (bo, "a mimic")]:
        plot.page.get_by_label("Note", exact=True).fill(note)
        plot.press("Enter")
    bo.wait_until_saved()
    cy.page.unroute_all()
    expect(cy.page.locator(".refusals")).to_contain_text(re.compile("Theirs: .*a mimic.*Yours: .*a tape"))
    cy.page.get_by_role("button", name="Use mine").click()

    expect(bo.page.get_by_label("Note", exact=True)).to_have_value("a tape", **POLL_TIMEOUT)
    expect(bo.page.locator(".box-history li")).to_contain_text(["bo drew it as Wren", "a mimic", "a tape"])
    ignore_failed_requests(cy.page)


def test_a_lead_invites_assigns_and_decides_and_a_volunteer_finds_their_work(team, open_page):
    team.ana.patch(team.project, instructions="Songs only, <b>not</b> calls.", second_share=1)
    team.ana.post(f"/annotations/{team.draw_box(team.ana, label='Owl')['id']}/pin", caption="a hoot")
    lead = open_page(team.server, team.ana, team.project)
    lead.get_by_role("button", name="Team").click()
    lead.get_by_role("link", name="Members and assignments").click()
    lead.get_by_role("button", name="Make a link").click()

    eve = open_page(team.server, path=lead.locator(".secret").inner_text())
    eve.get_by_label("Your name").fill("eve")
    eve.get_by_label("Password").fill(PASSWORD)
    eve.get_by_role("button", name="Make my account and join").click()
    expect(eve.get_by_text("Songs only, <b>not</b> calls.")).to_be_visible()

    lead.reload()
    assert find_accessibility_violations(lead) == []
    assert lead.evaluate("[...document.querySelectorAll('html, .tabs')].every((e) => e.scrollWidth <= e.clientWidth)")
    assigning = lead.locator("form", has_text="Assign recordings")
    for name in ("bo", "cy"):
        assigning.get_by_label(name, exact=True).uncheck()
    assigning.get_by_role("button", name="Assign").click()
    expect(lead.get_by_role("row", name="eve")).to_contain_text("0 of 1")

    eve.reload()
    eve.get_by_role("link", name="Review the next one").click()
    eve.get_by_text("Guide and examples").click()
    eve.locator(".label-guide summary").click()
    expect(eve.get_by_text("a hoot")).to_be_visible()
    expect(eve.get_by_role("img", name="Spectrogram of Owl")).to_have_js_property("naturalWidth", 480)

    lead.goto(team.project)
    team.answer_clip(team.bo, "Wren", "Owl")
    team.answer_clip(team.cy, "Owl")
    expect(lead.locator("#labelled")).to_contain_text(re.compile(r"4\s*annotations"), **POLL_TIMEOUT)
    expect(lead.get_by_role("row", name=re.compile("^bo"))).to_contain_text("3 s")

    lead.goto(f"{team.project}/review")
    expect(lead.locator(".case li")).to_have_text(["bo heard it", "cy did not hear it"])
    assert find_accessibility_violations(lead) == []
    lead.keyboard.press("y")
    expect(lead.locator(".verdict")).to_contain_text("Decided: present")
    assert team.ana.items(f"{team.project}/cases") == []

    lead.goto(f"{team.project}/history")
    lead.get_by_text("Revert one person's work").click()
    lead.get_by_label("Whose").select_option(label="bo")
    lead.get_by_label("From").fill("2020-01-01T00:00")
    lead.get_by_role("button", name="See what would change").click()
    expect(lead.locator("#revert-preview")).to_contain_text("1 action of bo from 2020-01-01 00:00, which")
    lead.get_by_role("button", name="Revert the work of bo").click()
    expect(lead.get_by_role("row", name="Reverted: The work of bo")).to_be_visible()
    assert team.list_box_labels() == ["Owl", "Owl"]


def test_an_undo_in_the_history_keeps_the_filter_and_says_what_it_left(team, open_page):
    box = team.draw_box(team.bo)
    team.cy.patch(f"/annotations/{box['id']}", version=box["version"], note="mine now")
    page = open_page(team.server, team.ana, f"{team.project}/history")
    page.get_by_label("Person").select_option(label="bo")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("row", name="Edited")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()

    expect(page.get_by_role("status")).to_contain_text("except for 1 item")
    expect(page.get_by_label("Person").locator("option:checked")).to_have_text("bo")


def test_a_decision_by_mouse_stays_in_view_and_outlasts_a_double_click_and_one_by_key_moves_on(team, open_page):
    for start_s in range(0, 12, 2):
        team.draw_box(team.bo, start_s=start_s, end_s=start_s + 1, sure=False)
    page = open_page(team.server, team.dee, f"{team.project}/review")
    decisions, methods = page.locator(".verdict"), []
    page.on("request", lambda request: methods.append(request.method))
    decisions.last.get_by_role("button", name="Present").click()
    expect(decisions.last).to_contain_text("Decided: present")
    expect(page.locator(".htmx-request")).to_have_count(0)
    expect(decisions.last).to_be_in_viewport()
    decisions.last.get_by_role("button", name="Undo").hover()
    send_second_click(page)

    page.keyboard.press("n")
    expect(decisions.first).to_contain_text("Decided: absent")
    expect(decisions.nth(1)).to_be_in_viewport()
    assert [method for method in methods if method != "GET"] == ["POST", "POST"]
