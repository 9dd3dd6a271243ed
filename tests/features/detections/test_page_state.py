"""Search, validation and report pages in a browser: reloads, Back, paging, and other tabs."""

from playwright.sync_api import expect

from tests.features.detections.helpers import (
    get_detector_id,
    get_label_id,
    import_results,
    make_clip,
    make_song_wav,
    submit_answers,
)
from tests.features.reports.test_reports import create_season_project
from tests.features.search.test_grid import import_thirteen_wrens
from tests.features.validation.test_validation import create_trained_project
from tests.web.workspace.driver import ignore_failed_requests


def get_tile_starts(page):
    expect(page.locator('.clip-grid:not([aria-busy="true"]) .tile.current')).to_be_visible()
    return page.locator(".tile").evaluate_all("(tiles) => tiles.map((tile) => tile.dataset.start)")


def test_a_search_pages_past_unanswered_clips_and_survives_a_reload(server, open_page):
    ana = server.create_user()
    project = ana.create_project()
    recording = ana.upload(project, make_song_wav(31, wren=[0, 2]))
    server.run_jobs()
    server.run_jobs_in_background("detections")
    path = f"/projects/{project}/search?recording_id={recording}&start_s=1&end_s=2&label=Wren"
    page = open_page(server, ana, path)
    first = get_tile_starts(page)
    page.keyboard.press("Enter")
    second = get_tile_starts(page)
    for key in ("n", "Enter"):
        page.keyboard.press(key)
    third = get_tile_starts(page)
    assert len({*first, *second, *third}) == len(first + second + third) == 30

    page.reload()
    expect(page.get_by_text("Ranked with your 0 yes and 1 no")).to_be_visible()
    assert get_tile_starts(page) == third
    page.keyboard.press("Enter")
    expect(page.get_by_text("These are the ones that you left without an answer")).to_be_visible()

    for dates, expected in [
        ("since=2026-05-02&until=2026-05-01", "is before the first"),
        ("since=2026-05-02", "No recording in this project has a clock time"),
    ]:
        page.goto(f"{path}&{dates}")
        expect(page.locator("#matches")).to_contain_text(expected)


def test_validation_counts_every_answer_and_keeps_the_target_precision(server, open_page):
    ana, project, _ = import_thirteen_wrens(server)
    detector = get_detector_id(ana, project)
    drawn = ana.post(f"/detectors/{detector}/validation", label="Wren")["waiting"]
    submit_answers(ana, project, drawn[1:9], "yes")
    page = open_page(server, ana, f"/detectors/{detector}/validate?label=Wren")
    evidence, target = page.locator("#evidence"), page.get_by_label("I want at least")
    expect(evidence).to_contain_text("8 of 13 clips answered")
    expect(evidence).to_contain_text("The estimate uses 0 of these answers")

    target.fill("60")
    page.reload()
    expect(target).to_have_value("60")
    target.fill("50")
    page.get_by_role("button", name="The rest are yes").click()
    page.get_by_role("button", name="Next page").click()
    expect(page.get_by_text("drawn so far are answered")).to_be_visible()
    expect(target).to_have_value("50")

    target.fill("55")
    with page.expect_navigation():
        target.press("Enter")
    assert ana.get(f"/detectors/{detector}/validation", label="Wren")["threshold"] is None
    page.get_by_role("button", name="Save this threshold").click()
    expect(page.get_by_text("Saved for imported results")).to_be_visible()
    page.goto(f"/detectors/{detector}/validate?label=Wren")
    expect(target).to_have_value("55")


def test_a_stale_tab_shows_the_newer_answer_before_it_can_replace_it(server, open_page):
    ana, project, recording = import_thirteen_wrens(server)
    detector = get_detector_id(ana, project)
    ana.post(f"/detectors/{detector}/validation", label="Wren")
    page = open_page(server, ana, f"/detectors/{detector}/validate?label=Wren")
    tile = page.locator(".tile").first
    submit_answers(ana, project, [make_clip(recording, float(tile.get_attribute("data-start")))], "yes")

    def press_answer(name):
        with page.expect_response("**/answers") as exchange:
            tile.get_by_role("button", name=name, exact=True).click()
        return exchange.value.status, len(ana.items(f"/recordings/{recording}/annotations"))

    assert press_answer("No") == (409, 1)
    expect(page.locator("#notices")).to_contain_text("You have since answered “yes” on this clip")
    expect(tile).to_have_attribute("data-answer", "yes")
    assert press_answer("No") == (201, 0)
    expect(page.locator("#notices")).to_be_empty()
    assert press_answer("Yes") == (201, 1)

    submit_answers(ana, project, [make_clip(recording, 3)], "no", label="Robin")
    ana.post(f"/labels/{get_label_id(ana, project, 'Robin')}/merge", into="Wren")
    assert press_answer("No") == (409, 1)
    expect(page.locator("#notices")).to_contain_text("has been merged or separated")
    ignore_failed_requests(page)


def test_a_stale_no_does_not_endorse_a_colleagues_newer_yes(any_server):
    ana, project, recording = import_thirteen_wrens(any_server)
    submit_answers(
        ana.add_screened_member(project, any_server.create_user("bo")), project, [make_clip(recording, 0)], "yes"
    )
    clips = [make_clip(recording, 0) | {"answer": "no", "seen_batch_id": 0}]
    ana.post(f"/projects/{project}/answers", label="Wren", clips=clips, blind=False)
    assert ana.items(f"/projects/{project}/activity/clips", basis="confirmed", label="Wren") == []


def test_occupancy_opens_on_checked_and_is_current_after_back(server, open_page):
    scenario = create_season_project(server)
    page = open_page(server, scenario.ana, f"/projects/{scenario.project}/activity?min_score=0.5")
    page.get_by_role("link", name="Occupancy").click()
    expect(page.get_by_label("What counts")).to_have_value("checked")
    marsh = page.locator(".cells tbody tr").first.locator("td")
    page.get_by_role("link", name="NA (1 to check)").click()
    with page.expect_response("**/answers"):
        page.get_by_role("button", name="No", exact=True).click()
    page.go_back()
    expect(marsh).to_have_text(["NA", "0", "NA", "NA"])


def test_the_label_list_follows_the_detector(server, open_page):
    scenario = create_trained_project(server)
    import_results(scenario.ana, scenario.project, scenario.unseen, (0, 0.9, "Robin"))
    for report in ("activity", "occupancy"):
        page = open_page(server, scenario.ana, f"/projects/{scenario.project}/{report}?detector_id={scenario.detector}")
        options = page.locator("[name=label] option")
        expect(options).to_have_text(["Wren"])
        page.get_by_label("Detector").select_option(label="Imported results")
        expect(options).to_have_text(["Robin"])
