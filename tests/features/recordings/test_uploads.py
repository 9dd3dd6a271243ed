import hashlib
import io
import socket
from datetime import timedelta

import pytest

from callbox.audio.io.fingerprint import compute_fingerprint
from callbox.features.recordings.ingest.uploads import resumable
from tests.features.recordings.recording_fixtures import change_middle_bytes, get_recordings_by_name, make_noise_wav
from tests.support.problems import get_error_code

DATA = make_noise_wav(1, seconds=10)


def start_upload(person, project_id, data=DATA, **changes):
    metadata = {"name": "night.wav", "size": len(data), "fingerprint": compute_fingerprint(io.BytesIO(data))} | changes
    return person.post(f"/projects/{project_id}/uploads", **metadata)


def send_part(person, upload, offset, part):
    return person.http.patch(f"/uploads/{upload['id']}", params={"offset": offset}, content=part)


def post_recording(person, project_id, data, name):
    return person.http.post(f"/projects/{project_id}/recordings", files={"file": (name, data)})


def test_an_upload_goes_on_where_it_was_cut(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    upload = start_upload(ana, project_id)
    assert send_part(ana, upload, 0, DATA[:50_000]).json()["received"] == 50_000
    with socket.create_connection(("127.0.0.1", ana.http.base_url.port)) as cut:
        head = f"PATCH /api/v1/uploads/{upload['id']}?offset=50000 HTTP/1.1\r\nHost: localhost\r\n"
        cut.sendall(f"{head}Authorization: Bearer {ana.token}\r\nContent-Length: 9000\r\n\r\n".encode() + b"half")

    assert start_upload(ana, project_id) == upload | {"received": 50_000}
    assert ana.http.post(f"/uploads/{upload['id']}/finish").status_code == 409
    repeated = send_part(ana, upload, 0, DATA[:50_000])
    assert (repeated.status_code, repeated.json()["received"]) == (409, 50_000)
    assert send_part(ana, upload, 50_000, DATA[50_000:] + b"more").status_code == 422
    send_part(ana, upload, 50_000, DATA[50_000:])
    recording = ana.post(f"/uploads/{upload['id']}/finish")
    assert (recording["name"], recording["duration_s"]) == ("night.wav", 10)
    assert any_server.backend.blobs.read(recording["sha256"]) == DATA
    assert not list((any_server.settings.data_dir / "uploads").iterdir())


def test_parts_of_two_versions_or_two_people_are_never_joined(server):
    ana = server.create_user()
    project_id = ana.create_project()
    ben = ana.add_screened_member(project_id, server.create_user("ben"))
    upload = start_upload(ana, project_id, modified="1")
    send_part(ana, upload, 0, DATA[:100_000])
    assert start_upload(ana, project_id, change_middle_bytes(DATA), modified="2")["received"] == 0
    assert start_upload(ben, project_id, modified="1")["received"] == 0
    assert send_part(ben, upload, 100_000, DATA[100_000:]).status_code == 404

    send_part(ana, upload, 100_000, bytes(len(DATA) - 100_000))
    assert get_error_code(ana.http.post(f"/uploads/{upload['id']}/finish")) == "fingerprint-mismatch"
    assert get_recordings_by_name(ana, project_id) == {}


def test_unfinished_uploads_are_cleared_away(server, monkeypatch):
    ana = server.create_user()
    project_id = ana.create_project()
    cancelled, abandoned = (start_upload(ana, project_id, name=name) for name in "ab")
    for upload in (cancelled, abandoned):
        send_part(ana, upload, 0, DATA[:100])
    ana.delete(f"/uploads/{cancelled['id']}")
    monkeypatch.setattr(resumable, "UNFINISHED_UPLOAD_TTL", timedelta())
    start_upload(ana, project_id)
    assert not list((server.settings.data_dir / "uploads").iterdir())


def test_the_same_bytes_are_one_recording_within_a_project_and_a_secret_outside_it(server):
    ana = server.create_user()
    project_id, other_id = ana.create_project(), ana.create_project()
    first, again = (post_recording(ana, project_id, DATA, name) for name in ("a/x.wav", "renamed.wav"))
    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json() == first.json() | {"duplicate": True}
    assert post_recording(ana, project_id, change_middle_bytes(DATA), "b/x.wav").status_code == 201

    fingerprints = [compute_fingerprint(io.BytesIO(DATA))]
    known = ana.post(f"/projects/{project_id}/recordings/known", fingerprints=fingerprints)["items"]
    assert {recording["sha256"] for recording in known} == {
        hashlib.sha256(d).hexdigest() for d in (DATA, change_middle_bytes(DATA))
    }
    assert ana.post(f"/projects/{other_id}/recordings/known", fingerprints=fingerprints)["items"] == []
    assert post_recording(ana, other_id, DATA, "x.wav").status_code == 201


def test_each_empty_file_is_listed_once_with_its_reason(server):
    ana = server.create_user()
    project_id = ana.create_project()
    for name in ("a.wav", "b.wav", "a.wav"):
        assert "empty" in post_recording(ana, project_id, b"", name).json()["problem"]
    assert len(ana.items(f"/projects/{project_id}/recordings", status="failed")) == 2


@pytest.mark.parametrize(
    ("given", "stored"),
    [("../../a.wav", "a.wav"), ("card\\DATA\\a.WAV", "card/DATA/a.WAV"), ("Fore\u0302t\0 [1].wav", "Forêt [1].wav")],
)
def test_names_from_any_system_are_tidied(server, given, stored):
    ana = server.create_user()
    path = f"/projects/{ana.create_project()}/recordings"
    assert ana.request_json("POST", path, files={"file": DATA}, data={"name": given})["name"] == stored


def test_a_file_over_the_limit_or_without_permission_is_rejected_before_it_is_sent(make_server):
    server = make_server(max_upload_gb=0.0001)
    ana, outsider = server.create_user(), server.create_user("ben")
    project_id = ana.create_project()
    for person, status in ((ana, 413), (outsider, 404)):
        with socket.create_connection(("127.0.0.1", ana.http.base_url.port), timeout=30) as connection:
            head = f"POST /api/v1/projects/{project_id}/recordings HTTP/1.1\r\nHost: localhost\r\n"
            connection.sendall(
                f"{head}Authorization: Bearer {person.token}\r\nContent-Length: 9000000\r\n\r\n".encode()
            )
            assert connection.recv(12).endswith(str(status).encode())
    metadata = {"name": "a.wav", "size": len(DATA), "fingerprint": "0" * 64}
    assert "up to 0.0001 GB" in ana.http.post(f"/projects/{project_id}/uploads", json=metadata).json()["detail"]
    assert get_error_code(ana.http.post(f"/projects/{project_id}/recordings", content=b"RIFF")) == "file-required"
