from datetime import datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from sqlalchemy import update

from callbox.features.accounts.tables import Credential
from callbox.features.projects.tables import Invitation
from callbox.storage.schema import get_utc_now
from tests.support.api_user import PASSWORD


def get_link_key(response):
    return parse_qs(urlsplit(response["link"]).query)["key"][0]


def accept_invitation(client, key, name="eve"):
    return client.post("/join", data={"key": key, "name": name, "password": PASSWORD})


def log_in(client, name, password=PASSWORD):
    return client.post("/login", data={"name": name, "password": password})


def expire_rows(server, table):
    with server.backend.write() as session:
        session.execute(update(table).where(table.expires_at.is_not(None)).values(expires_at=get_utc_now()))


def get_roles(team):
    return {member["name"]: member["role"] for member in team.ana.items(f"{team.project}/members")}


def test_an_invitation_admits_as_many_as_it_has_places_and_a_taken_name_costs_none(team, make_web_client):
    key = get_link_key(team.ana.post(f"{team.project}/invitations", role="reviewer", places=2))
    eve, member = make_web_client(), make_web_client()
    assert "already an account named Bo" in accept_invitation(eve, key, "Bo").text
    assert accept_invitation(eve, key).headers["location"] == f"{team.project}/work"
    assert eve.get(f"{team.project}/work").status_code == 200

    log_in(member, "bo")
    assert member.post("/join", data={"key": key}).status_code == 303
    team.server.create_user("fay")
    log_in(member, "fay")
    assert member.post("/join", data={"key": key}).status_code == 303

    assert accept_invitation(make_web_client(), key, "gus").status_code == 403
    assert [get_roles(team).get(name) for name in ("bo", "eve", "fay", "gus")] == [
        "annotator",
        "reviewer",
        "reviewer",
        None,
    ]


@pytest.mark.parametrize("ending", ["expires", "withdrawn", "author demoted", "project deleted"])
def test_an_invitation_that_has_ended_makes_no_account(team, make_web_client, ending):
    invitation = team.ana.post(f"{team.project}/invitations", days=1)
    if ending == "expires":
        expire_rows(team.server, Invitation)
    elif ending == "withdrawn":
        team.ana.delete(f"/invitations/{invitation['id']}")
    elif ending == "author demoted":
        team.ana.add_screened_member(team.project_id, team.dee, "owner").add_screened_member(
            team.project_id, team.ana, "viewer"
        )
    else:
        team.ana.delete(team.project)

    assert accept_invitation(make_web_client(), get_link_key(invitation)).status_code == 403
    assert "eve" not in [account["name"] for account in team.ana.items("/accounts")]


def test_work_outlives_a_membership_and_an_account(team, make_web_client):
    team.draw_box(team.bo)
    team.draw_box(team.cy)
    browser, cy_id = make_web_client(), team.cy.id
    log_in(browser, "cy")
    team.ana.delete(f"{team.project}/members/{team.bo.id}")
    team.ana.patch(f"/accounts/{cy_id}", disabled=True)

    assert team.bo.http.get(team.recording).status_code == 404
    assert (team.cy.http.get("/me").status_code, browser.get("/api/v1/me").status_code) == (401, 401)
    assert "disabled" in log_in(browser, "cy").text
    assert [annotation["author"] for annotation in team.ana.items(f"{team.recording}/annotations")] == ["bo", "cy"]

    team.ana.patch(f"/accounts/{cy_id}", disabled=False)
    assert team.cy.http.get("/me").status_code == 401
    assert log_in(browser, "cy").status_code == 303


def test_a_project_and_the_server_always_keep_someone_in_charge(team):
    assert team.ana.http.delete(f"{team.project}/members/{team.ana.id}").status_code == 409
    assert team.ana.http.patch(f"/accounts/{team.ana.id}", json={"is_admin": False}).status_code == 409

    project_id = team.bo.create_project()
    assert team.ana.http.get(f"/projects/{project_id}").status_code == 404
    team.ana.patch(f"/accounts/{team.bo.id}", disabled=True)
    team.ana.patch(f"/projects/{project_id}", name="Taken over")


def test_a_reset_link_works_once_and_ends_all_other_access(team, make_web_client):
    old, new = make_web_client(), make_web_client()
    log_in(old, "bo")
    replaced, key = (get_link_key(team.ana.post(f"/accounts/{team.bo.id}/reset-link")) for _ in range(2))

    assert new.get("/reset", params={"key": replaced}).status_code == 403
    assert "8 characters" in new.post("/reset", data={"key": key, "password": "short"}).text
    assert new.post("/reset", data={"key": key, "password": "a new password"}).status_code == 303
    assert new.get("/api/v1/me").json()["name"] == "bo"
    assert new.post("/reset", data={"key": key, "password": "yet another"}).status_code == 403
    assert (old.get("/api/v1/me").status_code, team.bo.http.get("/me").status_code) == (401, 401)
    assert (log_in(old, "bo").status_code, log_in(old, "bo", "a new password").status_code) == (401, 303)


def test_changing_a_password_takes_the_present_one_and_ends_other_logins(server, make_web_client):
    server.create_user("ana")
    here, there = make_web_client(), make_web_client()
    log_in(here, "ana")
    log_in(there, "ana")

    assert here.post("/account/password", data={"old": "a guess", "password": "a new password"}).status_code == 422
    assert here.post("/account/password", data={"old": PASSWORD, "password": "a new password"}).status_code == 303
    assert (here.get("/api/v1/me").status_code, there.get("/api/v1/me").status_code) == (200, 401)


def test_a_token_expires_and_cannot_make_one_that_outlives_it(server):
    ana = server.create_user()
    short_lived = ana.post("/tokens", name="this week", days=7)
    headers = {"Authorization": f"Bearer {short_lived['token']}"}
    child = ana.request_json("POST", "/tokens", json={"name": "for ever", "days": None}, headers=headers)

    assert abs(datetime.fromisoformat(short_lived["expires_at"]) - get_utc_now() - timedelta(days=7)) < timedelta(
        hours=1
    )
    assert child["expires_at"] == short_lived["expires_at"]
    expire_rows(server, Credential)
    assert ana.http.get("/me", headers=headers).status_code == 401
