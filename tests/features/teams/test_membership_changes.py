"""What a removal or a demotion revokes, and what the members page asks before it changes a role."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from tests.support.api_user import PASSWORD
from tests.upgrades.write_fixture import FIXTURES


def create_invitation_key(team, role):
    return team.ana.post(f"{team.project}/invitations", role=role, places=5)["link"].partition("key=")[2]


def join_project(team, person, key):
    return person.http.post(f"{team.server.url}/join", data={"key": key}).status_code


def get_role(team, person):
    return {member["user_id"]: member["role"] for member in team.ana.items(f"{team.project}/members")}.get(person.id)


@pytest.mark.parametrize("change", ["remove", "demote"])
def test_an_earlier_invitation_does_not_restore_a_revoked_role(any_team, change):
    team, eve, fay = any_team, any_team.server.create_user("eve"), any_team.server.create_user("fay")
    used_key, other_key = create_invitation_key(team, "reviewer"), create_invitation_key(team, "reviewer")
    assert join_project(team, eve, used_key) == 303
    if change == "remove":
        team.ana.delete(f"{team.project}/members/{eve.id}")
    else:
        team.ana.post(f"{team.project}/members", name="eve", role="viewer")
        assert eve.http.get(f"{team.server.url}/join", params={"key": other_key}).status_code == 403
        eve.delete(f"{team.project}/members/{eve.id}")

    assert [join_project(team, eve, key) for key in (used_key, other_key)] == [403, 403]
    assert get_role(team, eve) is None
    assert join_project(team, fay, other_key) == 303
    assert join_project(team, eve, create_invitation_key(team, "annotator")) == 303
    assert get_role(team, eve) == "annotator"


@pytest.mark.parametrize(("change", "expected_status"), [("remove", 403), ("disable", 403), ("leave", 303)])
def test_the_link_that_a_removed_member_used_creates_no_new_account(team, make_web_client, change, expected_status):
    eve, key = team.server.create_user("eve"), create_invitation_key(team, "reviewer")
    join_project(team, eve, key)
    if change == "disable":
        team.ana.patch(f"/accounts/{eve.id}", disabled=True)
    else:
        (eve if change == "leave" else team.ana).delete(f"{team.project}/members/{eve.id}")
    form = {"key": key, "name": "eve2", "password": PASSWORD}
    assert make_web_client().post("/join", data=form).status_code == expected_status


def test_a_viewer_or_a_former_member_has_no_assignments(any_team):
    team = any_team
    binned_recording_id = team.ana.upload(team.project_id, duration_s=1)
    team.ana.post(f"{team.project}/assignments", user_ids=[team.bo.id])
    team.ana.post(f"{team.project}/queue-shares", user_ids=[team.bo.id, team.cy.id, team.dee.id], clips=6)
    binned_id = team.ana.delete(f"/recordings/{binned_recording_id}")["id"]

    team.ana.post(f"{team.project}/members", name="bo", role="viewer")
    team.ana.post(f"{team.project}/members", name="dee", role="annotator")
    team.ana.delete(f"{team.project}/members/{team.cy.id}")
    team.ana.post(f"{team.project}/members", name="cy", role="annotator")
    team.ana.post(f"/bin/{binned_id}/restore")

    assert team.bo.get(f"{team.project}/my-work")["recordings"] == []
    assert [member["clips_asked"] for member in team.ana.get(f"{team.project}/progress")["people"]] == [0, 0, 0, 2]


def test_the_upgrade_revokes_the_links_and_assignments_of_former_members(tmp_path):
    shutil.unpack_archive(FIXTURES / "0.1.0/data-folder.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "callbox.db", isolation_level=None)) as connection:
        user_ids = dict(connection.execute("SELECT name, id FROM users"))
        connection.execute("DELETE FROM members WHERE user_id = ?", [user_ids["bo"]])
        connection.execute("DELETE FROM queue_shares")
        for name in ("ana", "bo"):
            connection.execute("INSERT INTO queue_shares VALUES (1, ?, 5, '2026-01-01')", [user_ids[name]])

        migrate_database(Database(Settings(data_dir=tmp_path).database))

        assert connection.execute("SELECT user_id FROM role_revocations").fetchall() == [(user_ids["bo"],)]
        assert connection.execute("SELECT user_id FROM queue_shares").fetchall() == [(user_ids["ana"],)]


def test_the_members_page_asks_before_a_role_changes_and_shows_the_stored_role(team, open_page):
    page = open_page(team.server, team.ana, f"{team.project}/team")
    with page.expect_event("dialog", lambda dialog: dialog.dismiss() or True) as dialog_event:
        page.get_by_label("Role of bo").press("ArrowDown")
    assert dialog_event.value.message == "Change the role of bo from annotator to reviewer?"
    expect(page.get_by_label("Role of bo")).to_have_value("annotator")

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Role of ana").select_option("viewer")
    expect(page.locator("#notices")).to_contain_text("A project needs an owner")
    expect(page.get_by_label("Role of ana")).to_have_value("owner")

    team.ana.delete(f"{team.project}/members/{team.cy.id}")
    page.get_by_label("Role of cy").select_option("owner")
    expect(page.locator("#notices")).to_contain_text("cy is no longer a member")
    page.errors.clear()

    page.get_by_text("Add someone who has an account here").click()
    page.get_by_label("Account", exact=True).fill("Dee")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#role-confirmation")).to_contain_text("dee is a member already, with the role reviewer")
    expect(page.locator("#notices")).to_be_empty()
    assert [get_role(team, member) for member in (team.bo, team.cy, team.dee)] == ["annotator", None, "reviewer"]
    page.get_by_role("button", name="Change the role to annotator").click()
    expect(page.get_by_label("Role of dee")).to_have_value("annotator")


def test_reviewing_the_next_recording_stays_within_the_assignment(team, open_page):
    first_id, _, last_id, _ = (team.ana.upload(team.project_id, name=f"{name}.wav", duration_s=2) for name in "abce")
    team.server.run_jobs()
    team.ana.post(
        f"{team.project}/assignments", user_ids=[team.bo.id], selection={"recording_ids": [first_id, last_id]}
    )
    page = open_page(team.server, team.bo, f"{team.project}/work")
    page.get_by_role("link", name="Review the next one").click()
    page.wait_for_url(f"**/recordings/{first_id}?*")
    expect(page.locator(".review-share")).to_have_text("0% reviewed")
    page.locator("[data-action=next]").click()
    page.wait_for_url(f"**/recordings/{last_id}?*")
    expect(page.locator("#file-list")).to_have_attribute("data-next", "")
