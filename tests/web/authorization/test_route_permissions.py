"""Walk every page and REST route of the app's own table as everyone, by the rules in route_rules.txt."""

import io
import json
import re
import zipfile
from pathlib import Path
from string import Template
from typing import get_args

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from callbox.api import pending
from callbox.audio.io.reader import Audio
from callbox.audio.muting import MutedAudio
from callbox.features.exchange.exports.service import ExportFormat
from callbox.features.projects.tables import ROLES
from callbox_web.middleware.authentication import API_PREFIX, LOGIN_COOKIE
from tests.support.app_server import create_session_secret
from tests.web.authorization.route_fixtures import COORDINATES, FILES, RouteFixtures

CALLERS = ("nobody", "outsider", "admin", *ROLES)
# Maps share their features with the workers, never send them out, and drop every point and box in muted time.
_MAPS = re.compile("/map|/proposals")
_LINES = Path(__file__).with_name("route_rules.txt").read_text().splitlines()
RULES = {
    (method, path): (required_role, "".join(values) or "{}")
    for required_role, method, path, *values in (line.split(maxsplit=3) for line in _LINES if line and line[0] != "#")
}


def get_route_table(app):
    routes = iter_route_contexts(app.routes)
    return {(method, route.path): route for route in routes for method in (route.methods or {"GET"}) - {"HEAD"}}


def get_field_names(fields):
    """Return the names of `fields`, including the fields of parameter models."""
    models = (getattr(field.field_info.annotation, "model_fields", [field.name]) for field in fields)
    return {name for names in models for name in names}


class RouteClient:
    def __init__(self, fixtures, client):
        self.fixtures, self.client = fixtures, client
        self.routes = get_route_table(fixtures.server.app)
        self.headers = {"nobody": {}}
        for name in fixtures.people:
            self.headers[name] = {"Cookie": f"{LOGIN_COOKIE}={create_session_secret(fixtures.server.backend, name)}"}
        token = fixtures.people["owner"].post("/tokens", name="Reader", read_only=True)["token"]
        self.headers["read-only"] = {"Authorization": f"Bearer {token}"}
        fixtures.save_database()

    def send_request(self, key, caller, *, ids=None, extra=None):
        (method, path), ids = key, self.fixtures.get_values(caller) | (ids or {})
        values = json.loads(Template(RULES[key][1]).substitute(ids)) | (extra or {})
        values = {name: value for name, value in values.items() if value is not None}
        url = "/static/icon.svg" if path == "/static" else path.format_map(ids)
        self.client.cookies.clear()
        response = self.client.request(
            method, url, headers=self.headers[caller], **self._build_request_options(key, values)
        )
        if method != "GET" and response.status_code < 400:
            self.fixtures.restore_database()
        return response

    def get_fields(self, key):
        """Return the names of the route's query parameters and of its body fields."""
        dependant = getattr(self.routes[key], "dependant", None)
        return (
            (get_field_names(dependant.query_params), get_field_names(dependant.body_params))
            if dependant
            else (set(), set())
        )

    def _build_request_options(self, key, values):
        in_query, in_body = self.get_fields(key)
        query = {name: value for name, value in values.items() if name in in_query - in_body or key[0] == "GET"}
        files = {name: FILES[value[1:]] for name, value in values.items() if str(value).startswith("@")}
        body = {name: value for name, value in values.items() if name not in query | files}
        if "part" in files:
            return {
                "params": query,
                "content": files["part"][1],
            }
        is_json = key[1].startswith(API_PREFIX) and not files and body
        return {"params": query, "files": files or None, "json" if is_json else "data": body}


@pytest.fixture
def route_client(make_server, tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "_INLINE_TIMEOUT_S", 0)
    (directory := tmp_path / "archive").mkdir()
    server = make_server(allowed_folders=[directory])
    with httpx.Client(
        base_url=server.url, headers={"Origin": server.url}, timeout=120, verify=False, trust_env=False
    ) as client:
        yield RouteClient(RouteFixtures(server, directory), client)


def classify_response(response):
    if response.status_code == 401 or response.headers.get("location", "").startswith("/login?"):
        return "log in"
    if (
        response.status_code == 303
        and response.headers["location"] == "/login"
        and "set-cookie" not in response.headers
    ):
        return "log in"
    if response.status_code in (403, 404) or response.status_code == 500:
        return response.status_code
    # A 409, 422 or 503 is about the state of things, such as a job that has ended. Permission is checked before.
    return "allowed"


def get_expected_outcome(key, caller):
    required_role = RULES[key][0]
    if required_role in ("public", "link"):
        return "allowed" if required_role == "public" else 403
    if caller == "nobody":
        return "log in"
    if required_role in ("anyone", "admin"):
        return "allowed" if required_role in ("anyone", caller) else 403
    if caller == "admin" and re.search(r"/jobs/{job_id}/", key[1]):
        return "allowed"
    return 404 if caller not in ROLES else "allowed" if ROLES.index(caller) >= ROLES.index(required_role) else 403


def contains_coordinates(response):
    content = response.content
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return any(str(abs(degrees)).encode() in content for coordinates in COORDINATES for degrees in coordinates)


def iter_foreign_id_requests(route_client, key):
    """Yield each way to put an id of the other project into a request that also has another id."""
    id_names = re.findall(r"{(\w+_id)}", key[1]) + re.findall(r"\$(\w+_id)", RULES[key][1])
    for name in id_names[1:]:
        yield name, "path or body", {"ids": {name: route_client.fixtures.foreign_ids[name]}}
    in_query, in_body = route_client.get_fields(key)
    for field in sorted(
        (in_query | in_body).difference(
            json.loads(Template(RULES[key][1]).substitute(route_client.fixtures.get_values("owner")))
        )
    ):
        if id_names and (foreign := route_client.fixtures.foreign_ids.get(field.removesuffix("s"))):
            extra = {field: [foreign] if field.endswith("s") else foreign}
            if field == "example_id":
                extra["recording_id"] = None
            yield field, "path or body" if field in in_body else "query", {"extra": extra}


def test_every_route_has_a_rule_and_every_rule_a_route(server):
    assert sorted(get_route_table(server.app).keys() ^ RULES.keys()) == []


def test_every_route_keeps_its_rule_for_everyone(route_client, monkeypatch):
    failures, unmuted_reads, real_read = [], [], Audio.read

    def record_read(audio, *args, **kwargs):
        unmuted_reads.append(not (isinstance(audio, MutedAudio) and audio.cache_suffix))
        return real_read(audio, *args, **kwargs)

    def check_route(key, caller, **options):
        unmuted_reads.clear()
        response = route_client.send_request(key, caller, **options)
        if classify_response(response) != get_expected_outcome(key, caller):
            failures.append(f"{key} as {caller}: {response.status_code}, not {get_expected_outcome(key, caller)}")
        if caller not in ("reviewer", "owner") and contains_coordinates(response):
            failures.append(f"{key} shows {caller} a position")
        if caller not in ("reviewer", "owner") and any(unmuted_reads) and not _MAPS.search(key[1]):
            failures.append(f"{key} reads unmuted audio for {caller}")
        return response

    monkeypatch.setattr(Audio, "read", record_read)
    for key in sorted(route_client.routes.keys() & RULES.keys()):
        for caller in CALLERS:
            check_route(key, caller)
        only_reads = RULES[key][0] in ("public", "link") or (key[0] == "GET" and key[1].startswith(API_PREFIX))
        if not only_reads and (status := route_client.send_request(key, "read-only").status_code) != 403:
            failures.append(f"{key} with a read-only token: {status}")
        for name, location, options in iter_foreign_id_requests(route_client, key) if RULES[key][0] in ROLES else ():
            response = route_client.send_request(key, "owner", **options)
            # A filter may also find nothing.
            finds_nothing = location == "query" and response.status_code < 500 and "Theirs" not in response.text
            if response.status_code != 404 and not finds_nothing:
                failures.append(f"{key} with another project's {name}: {response.status_code}")

    export = ("GET", f"{API_PREFIX}/projects/{{project_id}}/export")
    for format in get_args(ExportFormat):
        check_route(export, "annotator", extra={"format": format})
    assert not failures, "\n".join(failures)
    assert contains_coordinates(check_route(export, "reviewer", extra={"format": "aoef"}))
