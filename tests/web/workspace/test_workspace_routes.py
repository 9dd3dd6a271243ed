import io
import re

import pytest
import soundfile
from PIL import Image

from callbox.audio.io.reader import Audio
from callbox.features.annotations import recording_list
from callbox.features.media import overviews
from callbox_web.middleware.authentication import LOGIN_COOKIE
from tests.support.app_server import create_session_secret
from tests.web.workspace.driver import create_two_tone_project


def test_images_audio_and_peaks_come_from_either_store_and_only_to_members(any_server):
    workspace = create_two_tone_project(any_server)
    get = workspace.ana.http.get
    image = get(f"{workspace.path}/spectrogram", params={"start_s": 0, "end_s": 10, "width": 300, "height": 100})
    assert image.headers["content-type"] == "image/jpeg"
    assert Image.open(io.BytesIO(image.content)).size == (300, 100)
    assert Image.open(io.BytesIO(get(f"{workspace.path}/tiles/8/2").content)).size == (10, 257)
    audio = get(f"{workspace.path}/audio", params={"start_s": 2, "end_s": 3, "speed": 0.5})
    assert soundfile.info(io.BytesIO(audio.content)).duration == 2
    peaks = workspace.ana.post(
        f"{workspace.path}/peaks", regions=[{"start_s": 4, "end_s": 6}, {"start_s": 1, "end_s": 1}]
    )
    assert [item["peak_hz"] for item in peaks["items"]] == [pytest.approx(7000, abs=5), None]

    outsider = any_server.create_user("eve")
    for route in ["spectrogram", "tiles/8/2", "audio"]:
        assert outsider.http.get(f"{workspace.path}/{route}").status_code == 404


def test_absurd_requests_are_rejected_before_any_audio_is_read(workspace, monkeypatch):
    monkeypatch.setattr(Audio, "read", None)
    for query in [
        "spectrogram?width=100000&height=100000",
        "spectrogram?width=-1",
        "spectrogram?end_s=1e8",
        "spectrogram?start_s=nan",
        "spectrogram?start_s=5&end_s=4",
        "spectrogram?fft_size=1000000000",
        "spectrogram?brightness=inf",
        "tiles/99999999999/0",
        f"tiles/8/{10**30}",
        "audio?speed=1e-9",
        "audio?start_s=1000",
        "audio?channel=5",
    ]:
        response = workspace.ana.http.get(f"{workspace.path}/{query}")
        assert response.status_code == 422, query
        assert len(response.json()["detail"]) > 15


def test_the_tile_cache_stays_under_its_cap(make_server, monkeypatch):
    monkeypatch.setattr("callbox.features.media.service._FIRST_CACHED_LEVEL", 11)
    workspace = create_two_tone_project(make_server(tile_cache_gb=0.0001))
    tiles = [f"{workspace.path}/tiles/11/0?fft_size={2**power}&denoise={on}" for power in range(6, 11) for on in (0, 1)]
    fetched = [len(workspace.ana.http.get(tile).raise_for_status().content) for tile in tiles]
    cached_sizes = [
        path.stat().st_size for path in (workspace.server.settings.cache_dir / "tiles" / "entries").iterdir()
    ]
    assert 0 < sum(cached_sizes) <= 50_000 < sum(fetched)


def test_a_long_recording_is_summarised_when_it_is_added(server, monkeypatch):
    monkeypatch.setattr(overviews, "MIN_OVERVIEW_FRAMES", 1000)
    workspace = create_two_tone_project(server)
    server.run_jobs()
    workspace.ana.http.get(f"{workspace.path}/tiles/8/0")  # measures the contrast
    monkeypatch.setattr(Audio, "read", None)
    assert workspace.ana.http.get(f"{workspace.path}/tiles/17/0").status_code == 200


def test_several_edits_share_a_batch_and_a_stale_one_stops_no_other(any_server):
    workspace = create_two_tone_project(any_server)
    path = f"{workspace.path}/annotations"
    first_id, second_id = (
        workspace.ana.post(path, start_s=start_s, end_s=start_s + 1, label="Wren")["id"] for start_s in (1, 5)
    )
    workspace.ana.patch(f"/annotations/{second_id}", version=1, note="newer")
    response = workspace.ana.patch(
        path, edits=[{"id": box, "version": 1, "label": "Robin"} for box in (first_id, second_id)]
    )
    assert [(item["saved"], item["annotation"]["label"]) for item in response["items"]] == [
        (True, "Robin"),
        (False, "Wren"),
    ]
    assert [box["id"] for box in workspace.ana.items(path, start_s=4, end_s=5.5)] == [second_id]

    invalid_edits = [{"id": first_id, "version": 2, "note": "lost"}, {"id": second_id, "version": 2, "end_s": 0}]
    assert workspace.ana.http.patch(path, json={"edits": invalid_edits}).status_code == 422
    elsewhere = f"/recordings/{workspace.ana.upload(workspace.project_id, name='other.wav')}/annotations"
    assert workspace.ana.http.patch(elsewhere, json={"edits": invalid_edits[:1]}).status_code == 404
    assert workspace.ana.http.patch(path, json={"edits": invalid_edits[:1] * 2}).status_code == 422
    assert [box["note"] for box in workspace.ana.items(path)] == ["", "newer"]


def test_the_file_list_searches_filters_pages_and_knows_its_neighbours(any_server, monkeypatch):
    monkeypatch.setattr(recording_list, "PAGE_SIZE", 2)
    ana = any_server.create_user()
    project_id = ana.create_project()
    names = ["north/20240501_050000.wav", "north/20240502_235959.wav", "south/20240503_050000.wav", "x100%.wav"]
    a, b, c, d = (ana.upload(project_id, name=name, duration_s=4) for name in names)
    robin = ana.post(f"/recordings/{c}/annotations", start_s=1, end_s=2, label="Robin")["label_id"]
    for recording_id, start_s, end_s in [(a, 0, 3), (a, 1, 2), (a, 2.5, 4), (b, 0, 3), (b, 0, 3)]:
        ana.post(f"/recordings/{recording_id}/reviews", start_s=start_s, end_s=end_s)
    cookie = {"Cookie": f"{LOGIN_COOKIE}={create_session_secret(any_server.backend, 'ana')}"}

    def list_page(current, **query):
        html = ana.http.get(f"{any_server.url}/recordings/{current}/list", params=query, headers=cookie).text
        neighbours = [
            int(match) if match else None for match in re.findall(r'data-(?:previous|next)="[a-z/]*(\d*)', html)
        ]
        return [int(match) for match in re.findall(r'href="/recordings/(\d+)', html)], neighbours

    assert list_page(c, site_id="", reviewed="") == ([c, d], [b, d])
    assert list_page(c, page=0) == ([a, b], [b, d])
    assert list_page(a, search="NORTH 0502") == ([b], [None, b])
    assert list_page(a, search="%")[0] == [d]
    assert list_page(a, first_day="2024-05-02", last_day="2024-05-02")[0] == [b]
    assert list_page(a, label_id=robin)[0] == [c]
    assert list_page(d, reviewed="yes") == ([a], [a, None])
    assert list_page(a, reviewed="no") == ([b, c], [None, b])
    south_site = ana.post(f"/projects/{project_id}/sites", name="south")
    ana.post(f"/projects/{project_id}/recordings/site", selection={"recording_ids": [c]}, site_id=south_site["id"])
    assert list_page(a, site_id=south_site["id"])[0] == [c]
