from itertools import pairwise

import httpx

from tests.support.api_user import PASSWORD, ApiUser
from tests.support.processes import wait_for_setup_link, wait_until_embedded


def test_without_birdnet_the_demo_says_so_and_is_ready_to_label(install):
    laptop = install()
    server = laptop.start_server(command="demo")
    link = httpx.URL(wait_for_setup_link(server))
    httpx.post(link, data={"key": link.params["key"], "name": "ana", "password": PASSWORD}, trust_env=False)
    ana = ApiUser(laptop.url, "ana", laptop.run("admin", "token", "ana").stdout.strip())

    [project] = ana.items("/projects")
    assert "spectral features" in server.log.read_text()
    assert project["embedder"] == "spectral"
    assert "BirdNET could not be had" in project["description"]
    assert wait_until_embedded(ana, project["id"])["ready"] == 12
    assert [member["name"] for member in ana.items(f"/projects/{project['id']}/members")] == ["ana"]
    sites = ana.items(f"/projects/{project['id']}/sites")
    assert [site_row["name"] for site_row in sites] == ["Marsh", "Ridge"]
    assert [len(label["examples"]) for label in ana.get(f"/projects/{project['id']}/guide")["labels"]] == [1] * 6

    first, *_, last = ana.items(f"/projects/{project['id']}/recordings")
    assert first["site_id"] == sites[0]["id"]
    boxes = sorted(ana.items(f"/recordings/{first['id']}/annotations"), key=lambda box: box["start_s"])
    assert len({box["label"] for box in boxes}) >= 4
    assert any(
        earlier["end_s"] > later["start_s"] and earlier["label"] != later["label"] for earlier, later in pairwise(boxes)
    )
    assert ana.items(f"/recordings/{last['id']}/annotations") == []
    # It may be from a reviewed recording: the edge of a call leaves a window unknown.
    clip = ana.post(f"/projects/{project['id']}/queue/next")
    assert ana.post(f"/queue/{clip['id']}/answer", present=[])["state"] == "answered"
