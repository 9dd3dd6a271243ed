"""No page scrolls sideways on a phone."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support.audio import encode_wav, synthesize_tones

WIDTH_PX = 390
LONG_NAME = "Troglodytes_troglodytes_indigenus_alarm_call_from_the_northern_marsh"


def list_page_paths(server, person):
    """Yield the address of each GET route outside the API that answers with a whole page. Every id is 1."""
    rules = (Path(__file__).parent / "authorization/route_rules.txt").read_text("utf-8")
    for route in re.findall(r"^\S+\s+GET\s+(/(?!api/|docs)\S*)", rules, re.MULTILINE):
        path = re.sub(r"{\w+}", "1", route) + ("?label=Wren" if "/detectors/" in route else "")
        response = person.http.get(server.url + path)
        is_download = "content-disposition" in response.headers
        if response.status_code == 200 and response.text.startswith("<!doctype html>") and not is_download:
            yield path


def test_no_page_is_wider_than_a_phone(server, open_page):
    owner = server.create_user("ana", admin=True)
    project_id = owner.create_project(["Wren", LONG_NAME], name=LONG_NAME)
    project = f"/projects/{project_id}"
    colleague = owner.add_screened_member(project_id, server.create_user("Maximiliane Oberhuber-Lindqvist"), "reviewer")
    owner.post(f"{project}/sites", name=LONG_NAME, zone="Europe/Stockholm", latitude=56.7, longitude=16.6)
    audio = encode_wav(synthesize_tones(18, (1, 2, 3000), (10, 11, 3000)))
    recording = f"/recordings/{owner.upload(project_id, audio, name=f'{LONG_NAME}/dawn_20260514_050000.wav')}"
    owner.upload(project_id, b"not audio", name=f"{LONG_NAME}.wav")
    owner.delete(f"/recordings/{owner.upload(project_id, duration_s=1)}")
    owner.post(f"{recording}/annotations", start_s=1, end_s=2, label="Wren")
    owner.post(f"{recording}/annotations", start_s=4, end_s=5, label=LONG_NAME)
    owner.post(f"{recording}/reviews", start_s=0, end_s=9)
    owner.post(f"{project}/assignments", user_ids=[owner.id])
    owner.post(f"{project}/queue-shares", user_ids=[owner.id, colleague.id], clips=500)
    owner.post(f"{project}/versions", name=LONG_NAME)
    owner.patch(project, second_share=1)
    server.run_jobs()
    for person, present in [(owner, ["Wren"]), (colleague, [LONG_NAME])]:
        person.post(f"/queue/{person.post(f'{project}/queue/next')['id']}/answer", present=present)
    server.run_jobs()
    owner.post(f"{project}/detectors")
    server.run_jobs("detections")
    page = open_page(server, owner, viewport={"width": WIDTH_PX, "height": 844})

    widths_px = {}
    for path in list_page_paths(server, owner):
        page.goto(path)
        expect(page.locator('.htmx-request[hx-trigger="load"]')).to_have_count(0)
        page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
        widths_px[path] = page.evaluate("document.documentElement.scrollWidth")

    assert {f"{project}/{name}" for name in ("results", "recordings", "agreement")} <= widths_px.keys()
    assert {path: width_px for path, width_px in widths_px.items() if width_px > WIDTH_PX} == {}
