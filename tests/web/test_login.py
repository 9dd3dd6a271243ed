import httpx
import pytest
from sqlalchemy import select

from callbox.features.accounts.sessions import issue_setup_token
from callbox.features.accounts.tables import Credential
from tests.support.api_user import PASSWORD


@pytest.fixture
def make_web_client(server):
    with httpx.Client(base_url=server.url, headers={"Origin": server.url}, verify=False, trust_env=False) as client:
        yield client


def log_in(make_web_client, password=PASSWORD, **fields):
    return make_web_client.post("/login", data={"name": "Ana", "password": password} | fields)


def test_the_first_account_needs_the_printed_link_which_works_once(server, make_web_client):
    with server.backend.write() as session:
        key = issue_setup_token(session)
    account = {"name": "ana", "password": PASSWORD}

    assert make_web_client.post("/setup", data=account | {"key": "guess"}).status_code == 403
    assert "8 characters" in make_web_client.post("/setup", data=account | {"key": key, "password": "short"}).text
    assert make_web_client.post("/setup", data=account | {"key": key}).status_code == 303
    assert make_web_client.get("/api/v1/me").json()["is_admin"]
    assert make_web_client.post("/setup", data=account | {"key": key, "name": "bo"}).status_code == 403


def test_logging_out_ends_the_login_on_the_server(server, make_web_client):
    server.create_user("ana")
    cookie = log_in(make_web_client).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert make_web_client.get("/api/v1/me").json()["name"] == "ana"

    make_web_client.post("/logout")
    assert make_web_client.get("/api/v1/me", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_guessing_is_throttled_even_when_the_next_guess_is_right(server, make_web_client):
    server.create_user("ana")
    assert [log_in(make_web_client, "wrong guess").status_code for _ in range(11)] == [401] * 10 + [429]
    assert log_in(make_web_client).status_code == 429


@pytest.mark.parametrize(
    ("next_path", "expected_path"), [("/account", "/account"), ("//elsewhere.example", "/"), ("/\\x", "/")]
)
def test_a_login_leads_only_to_this_server(server, make_web_client, next_path, expected_path):
    server.create_user("ana")
    assert log_in(make_web_client, next=next_path).headers["location"] == expected_path


def test_a_request_from_another_site_cannot_use_the_login(server, make_web_client):
    server.create_user("ana")
    log_in(make_web_client)
    del make_web_client.headers["Origin"]
    project = {"name": "Forged", "embedder": "spectral"}

    for headers in ({}, {"Origin": "http://elsewhere.example"}, {"Sec-Fetch-Site": "same-site", "Origin": server.url}):
        assert make_web_client.post("/api/v1/projects", json=project, headers=headers).status_code == 403
    assert (
        make_web_client.post("/api/v1/projects", json=project, headers={"Sec-Fetch-Site": "same-origin"}).status_code
        == 201
    )


def test_only_allowed_host_names_are_served(server, make_web_client):
    assert make_web_client.get("/login", headers={"Host": "rebound.example"}).status_code == 400
    assert "default-src 'self'" in make_web_client.get("/login").headers["content-security-policy"]


def test_a_token_is_stored_as_a_digest_and_stops_when_revoked(server):
    ana = server.create_user()
    created = ana.post("/tokens", name="script")
    headers = {"Authorization": f"Bearer {created['token']}"}
    with server.backend.read() as session:
        assert created["token"] not in session.scalars(select(Credential.digest)).all()

    assert server.create_user("bo").http.delete(f"/tokens/{created['id']}").status_code == 404
    assert ana.http.get("/me", headers=headers).status_code == 200
    ana.delete(f"/tokens/{created['id']}")
    assert ana.http.get("/me", headers=headers).status_code == 401


def test_errors_are_problem_documents(server, make_web_client):
    ana = server.create_user()
    error_responses = {
        401: make_web_client.get("/api/v1/projects"),
        404: ana.http.get("/projects/7"),
        422: ana.http.post("/projects", json={"name": "a\0b", "lables": []}),
    }
    for status, response in error_responses.items():
        assert response.headers["content-type"] == "application/problem+json"
        assert (response.status_code, response.json()["status"]) == (status, status)
    assert "lables" in error_responses[422].json()["detail"]
    assert make_web_client.get("/healthz").json() == {"status": "ok"}
