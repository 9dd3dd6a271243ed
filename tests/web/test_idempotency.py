"""A retried request is applied once, and a page never claims that a slow request was not saved."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.api_user import ApiUser
from tests.support.app_server import AppServer
from tests.support.browser import delay_requests


def shift_clock(person, project_id, key, shift_s=3600):
    path, body = f"/projects/{project_id}/clock-corrections", {"selection": {}, "shift_s": shift_s}
    return person.http.post(path, json=body, headers={"Idempotency-Key": key})


def test_concurrent_retries_on_two_servers_shift_a_clock_once(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    ana.upload(project_id, name="20260514_050000.wav", duration_s=1)
    settings = {"data_dir": any_server.settings.data_dir, "database_url": any_server.settings.database_url}
    with closing(AppServer(**settings)) as other_server, ThreadPoolExecutor(4) as executor:
        clients = [ana, ApiUser(other_server.url, "ana", ana.token)] * 2
        responses = list(executor.map(lambda client: shift_clock(client, project_id, "first"), clients))

    applied = [response for response in responses if response.is_success]
    assert [response.status_code for response in responses if not response.is_success] == [409, 409]
    assert applied[0].json() == applied[1].json()
    assert sum("idempotent-replayed" in response.headers for response in applied) == 1
    assert len(ana.items(f"/projects/{project_id}/clock-corrections")) == 1


def test_a_key_belongs_to_one_user_and_body_and_a_client_error_does_not_use_it_up(server):
    ana = server.create_user()
    project_id = ana.create_project()
    bo = ana.add_screened_member(project_id, server.create_user("bo"), "viewer")
    ana.upload(project_id, name="20260514_050000.wav", duration_s=1)

    assert shift_clock(ana, project_id, "key").is_success
    assert shift_clock(ana, project_id, "key", shift_s=60).status_code == 422
    assert shift_clock(bo, project_id, "key").status_code == 403
    ana.add_screened_member(project_id, bo, "reviewer")
    assert shift_clock(bo, project_id, "key").is_success
    assert len(ana.items(f"/projects/{project_id}/clock-corrections")) == 2


@pytest.fixture
def team_page(server, open_page):
    """The members page, whose invitation form creates one more link each time that it is applied."""
    ana = server.create_user()
    project = f"/projects/{ana.create_project()}"
    page = open_page(server, ana)
    page.clock.install()
    page.goto(f"{project}/team")
    page.count_invitations = lambda: len(ana.items(f"{project}/invitations"))
    return page


def test_a_request_slower_than_a_minute_ends_with_its_result(team_page):
    page = team_page
    with delay_requests(page, "**/team/invitations"):
        with page.expect_request("**/team/invitations"):
            page.get_by_role("button", name="Make a link").click()
        page.clock.fast_forward("05:00")
        expect(page.locator("#notices")).to_contain_text("Still waiting for the server")
    expect(page.locator(".secret")).to_contain_text("/join?key=")
    expect(page.locator("#notices")).to_be_empty()


def test_a_form_whose_response_was_lost_is_applied_once(team_page):
    page, button = team_page, team_page.get_by_role("button", name="Make a link")
    page.route("**/team/invitations", lambda route: (route.fetch(), route.abort()), times=1)
    button.click()
    expect(page.locator("#notices")).to_contain_text("may or may not be saved")
    page.reload()
    button.click()
    expect(page.locator("#notices")).to_contain_text("saved already")
    expect(page.locator(".secret")).to_contain_text("/join?key=")
    assert page.count_invitations() == 1

    page.route("**/team/invitations", lambda route: (route.fetch(), route.fulfill(status=504, body="Proxy")), times=1)
    button.click()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(2)
    assert page.count_invitations() == 2
    page.errors.clear()


def test_a_clock_correction_that_is_previewed_again_after_a_lost_response_is_applied_once(server, open_page):
    ana = server.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(project_id, name="20260514_050000.wav", duration_s=1)
    server.run_jobs()
    page = open_page(server, ana, f"/projects/{project_id}/recordings")
    page.get_by_text("Change these recordings").click()
    page.get_by_label("Hours").fill("1")
    page.route("**/recordings/corrections*", lambda route: (route.fetch(), route.abort()), times=1)

    for expected_notice in ("may or may not be saved", "saved already"):
        page.get_by_role("button", name="Shift the times").click()
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#notices")).to_contain_text(expected_notice)

    assert ana.get(f"/recordings/{recording_id}")["local_start"] == "2026-05-14T06:00:00"
    page.errors.clear()
