"""The HTTPS recipe in docs/deployment.md, run as it is written, with JSON logs behind it."""

import json
import re
import shutil
import ssl
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.deployment.compose import ROOT, read_services
from tests.support.api_user import PASSWORD
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.processes import wait_for_setup_link, wait_until_embedded
from tests.support.servers import find_free_port, wait_until


@pytest.fixture
def nginx(tmp_path):
    """Return a function that starts the documented proxy, with a new certificate, in front of `upstream_url`."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None or shutil.which("openssl") is None:
        pytest.skip("needs nginx and openssl")
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout callbox.key -out callbox.crt"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), *names.split()], cwd=tmp_path, check=True, capture_output=True)
    started = []

    def start_proxy(port, upstream_url):
        [server] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
        server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl/callbox", str(tmp_path))
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}"
            f"http {{ access_log off; {scratch} {server.replace('http://127.0.0.1:8000', upstream_url)} }}"
        )
        started.append(subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]))
        return ssl.create_default_context(cafile=tmp_path / "callbox.crt")

    yield start_proxy
    for process in started:
        process.terminate()
        process.wait()


def test_behind_the_documented_proxy_people_sign_in_and_upload_and_no_secret_is_logged(install, nginx):
    port, upstream = find_free_port(), find_free_port()
    url = f"https://127.0.0.1:{port}"
    installation = install(public_url=url, log_format="json", log_level="info")
    server = installation.start_server(port=upstream)
    trust, link = nginx(port, f"http://127.0.0.1:{upstream}"), wait_for_setup_link(server)
    # Connect from a loopback address other than the proxy's, to check which client address the server logs.
    transport = httpx.HTTPTransport(verify=trust, local_address="127.0.0.2")

    with httpx.Client(base_url=url, transport=transport, headers={"Origin": url}, timeout=120) as browser:

        def is_ready():
            with suppress(httpx.TransportError):
                return browser.get("/readyz").is_success

        wait_until(is_ready, "the server and its workers", interval_s=0.5)
        assert link.startswith(f"{url}/setup?key=")
        assert browser.get(link).status_code == 200
        installation.url = f"http://127.0.0.1:{upstream}"
        ana = installation.create_user()
        project_id = ana.create_project()

        login = browser.post("/login", data={"name": "ana", "password": PASSWORD})
        assert "secure" in login.headers["set-cookie"].lower()
        upload = {
            "url": f"/api/v1/projects/{project_id}/recordings",
            "files": {"file": ("a.wav", encode_wav(synthesize_tones(60)))},
        }
        assert browser.post(**upload, headers={"X-Forwarded-For": "192.0.2.9"}).status_code == 201
        assert browser.post(upload["url"], headers={"Origin": "https://elsewhere.example"}).status_code == 403
        # Refused before its body is read, which the proxy is still sending.
        refused = browser.post(upload["url"], content=bytes(50_000_000), headers={"Authorization": "Bearer expired"})
        assert refused.status_code == 401, refused.text

    assert wait_until_embedded(ana, project_id)["ready"] == 1
    wait_until(lambda: '"job": "recordings.embed"' in server.log.read_text(), "the worker's log line")
    lines = [line for line in server.log.read_text().splitlines() if line.startswith("{")]
    requests = [
        entry for entry in map(json.loads, lines) if entry.get("status") == 201 and "recordings" in entry["path"]
    ]
    assert [entry["client"].partition(":")[0] for entry in requests] == ["127.0.0.2"]
    assert '"path": "/setup"' in "".join(lines)
    assert link.partition("key=")[2] not in "".join(lines)


@pytest.mark.parametrize(
    ("variables", "is_proxy_trusted"),
    [({}, True), ({"CALLBOX_PUBLISH_ON": "192.0.2.7"}, False), ({"FORWARDED_ALLOW_IPS": "192.0.2.8"}, False)],
    ids=["default", "published on a network", "another proxy listed"],
)
def test_under_compose_each_visitor_of_a_proxy_on_the_host_has_a_login_limit(
    make_server, monkeypatch, variables, is_proxy_trusted
):
    environment = read_services(**variables)["web"]["environment"]
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", environment["FORWARDED_ALLOW_IPS"])
    server = make_server(publish_on=environment["CALLBOX_PUBLISH_ON"])
    server.create_user("ana")
    # A proxy on the host reaches the container from Docker's gateway address, not from 127.0.0.1.
    transport = httpx.HTTPTransport(local_address="127.0.0.2", verify=False)

    with httpx.Client(base_url=server.url, transport=transport, headers={"Origin": server.url}, timeout=60) as proxy:

        def post_login(password, forwarded_for):
            form = {"name": "ana", "password": password}
            return proxy.post("/login", data=form, headers={"X-Forwarded-For": forwarded_for}).status_code

        for index in range(10):
            post_login("wrong password", f"198.51.100.{index}, 10.0.0.1")

        assert post_login(PASSWORD, "198.51.100.99, 10.0.0.1") == 429
        assert post_login(PASSWORD, "10.0.0.2") == (303 if is_proxy_trusted else 429)
