import io
from datetime import datetime

import numpy as np
import pytest

from callbox.client import CallboxError, Client, uploading
from callbox.features.recordings.ingest.uploads import resumable
from tests.features.recordings.recording_fixtures import change_middle_bytes, make_noise_wav, write_files
from tests.support.servers import find_free_port
from tools.generate_client import OUTPUT_DIRECTORY, write_modules


@pytest.fixture
def client(server):
    with Client(server.url, server.create_user().token) as client:
        yield client


@pytest.fixture
def project_id(client):
    return client.create_project(name="Woodland", labels=["Wren"], embedder="spectral")["id"]


def test_the_client_has_a_current_method_for_every_route(server, tmp_path):
    document = server.app.openapi()
    names = [operation["operationId"] for path in document["paths"].values() for operation in path.values()]
    assert len(set(names)) == len(names) > 50
    stale = "run `python -m tools.generate_client`"
    assert [name for name in names if not hasattr(Client, name)] == [], stale
    assert not set(names) & set(vars(Client))
    (tmp_path / "fresh").mkdir()
    on_disk = {path.name: path.read_text() for path in OUTPUT_DIRECTORY.glob("*.py")}
    assert write_modules(document, tmp_path / "fresh") == on_disk, stale


def test_a_script_labels_a_recording_through_the_client(server, client, project_id, tmp_path):
    recording = client.upload_recording(project_id, file=("20210502_040000.wav", make_noise_wav(1, seconds=4)))
    server.run_jobs()
    assert client.wait_until_embedded(project_id)["ready"] == 1
    box = client.create_annotation(recording["id"], start_s=np.float32(1), end_s=2, low_hz=5, high_hz=99, label="Wren")
    edited = client.edit_annotation(box["id"], version=box["version"], low_hz=None, high_hz=None)
    assert (edited["start_s"], edited["low_hz"], edited["label"]) == (1, None, "Wren")
    with pytest.raises(CallboxError) as stale:
        client.edit_annotation(box["id"], version=box["version"], end_s=3)
    assert stale.value.status == 409

    assert client.get_audio(recording["id"], start_s=0, end_s=1)[:4] == b"RIFF"
    assert client.correct_clocks(project_id, selection={}, first_start=datetime(2021, 5, 2, 5))["shift_s"] == 3600
    while clip := client.next_clip(project_id):
        client.answer_clip(clip["id"], present=[])
    first, second = (client.export_project(project_id, to=tmp_path) for _ in range(2))
    client.export_project(project_id, to=(stream := io.BytesIO()))
    assert (first.suffix, first != second, b"Wren" in stream.getvalue()) == (".csv", True, True)
    assert first.read_bytes() == stream.getvalue()


def test_a_path_may_be_given_as_text(server, client, project_id, tmp_path):
    write_files(tmp_path, {"dawn.wav": make_noise_wav(1, seconds=4), "dawn.txt": b"1.0\t2.0\tWren\n"})
    client.upload_recording(project_id, file=f"{tmp_path}/dawn.wav")
    server.run_jobs()
    client.import_tables(project_id, file=[f"{tmp_path}/dawn.txt"])

    assert "Wren" in client.export_project(project_id, to=f"{tmp_path}/out.csv").read_text()
    with pytest.raises(FileNotFoundError):
        client.export_project(project_id, to=f"{tmp_path}/results/")


def test_a_result_that_needs_a_worker_is_waited_for(server, client, project_id):
    recording = client.upload_recording(project_id, file=("a.wav", make_noise_wav(1, seconds=12)))
    server.run_jobs()
    server.run_jobs_in_background("detections")
    results = client.search_by_sound(project_id, recording_id=recording["id"], start_s=0, end_s=3, count=2)
    assert [window["recording_id"] for window in results] == [recording["id"]] * 2


def test_a_list_comes_whole(client, project_id):
    recording = client.upload_recording(project_id, file=("a.wav", make_noise_wav(1, seconds=4)))
    rows = "".join(f"{number / 1000}\t2\tWren\n" for number in range(1100))
    client.import_tables(project_id, file=[("a.txt", rows.encode())], recording_id=recording["id"])
    assert len({annotation["id"] for annotation in client.list_annotations(recording["id"])}) == 1100


def test_a_cut_upload_sends_no_part_twice_and_a_second_run_sends_nothing(client, project_id, tmp_path, monkeypatch):
    data = make_noise_wav(1, seconds=10)
    directory = write_files(tmp_path / "card", {"long.wav": data})
    offsets, append_part = [], resumable.append_part

    def append_then_lose_response(backend, **part):
        offsets.append(part["offset"])
        upload = append_part(backend, **part)
        if len(offsets) in (1, 3):
            raise resumable.ConflictError("The reply was lost.")
        return upload

    monkeypatch.setattr(resumable, "append_part", append_then_lose_response)
    monkeypatch.setattr(uploading, "PART_BYTES", 50_000)
    monkeypatch.setattr(uploading, "RETRY_WAITS_S", ())
    with pytest.raises(CallboxError):
        client.upload(project_id, directory)
    monkeypatch.setattr(uploading, "RETRY_WAITS_S", (0,))
    assert [result.outcome for result in client.upload(project_id, directory)] == ["added"]
    assert [result.outcome for result in client.upload(project_id, directory)] == ["duplicate"]
    assert offsets == [0, 50_000, 100_000, 150_000]

    write_files(directory, {"long.wav": change_middle_bytes(data)})
    assert [result.outcome for result in client.upload(project_id, directory)] == ["added"]


def test_a_file_that_arrived_although_its_last_reply_did_not_is_not_sent_again(
    client, project_id, tmp_path, monkeypatch
):
    finish_upload, finished = resumable.finish_upload, []

    def finish_then_lose_response(backend, **arguments):
        finished.append(finish_upload(backend, **arguments))
        raise resumable.ConflictError("The reply was lost.")

    monkeypatch.setattr(resumable, "finish_upload", finish_then_lose_response)
    monkeypatch.setattr(uploading, "PART_BYTES", 10_000)
    monkeypatch.setattr(uploading, "RETRY_WAITS_S", (0,))
    (result,) = client.upload(project_id, write_files(tmp_path / "card", {"a.wav": make_noise_wav(1)}))
    assert (result.recording["name"], len(finished)) == ("card/a.wav", 1)


def test_a_wrong_address_or_token_gets_a_plain_reason(server, monkeypatch):
    monkeypatch.delenv("CALLBOX_TOKEN", raising=False)
    cases = [
        (server.url, None, "Set CALLBOX_TOKEN"),
        (server.url, "wrong", "token is unknown"),
        ("callbox.example", "x", "must begin with http"),
        (f"{server.url}/projects/1", "x", "not as Callbox does"),
        (f"http://127.0.0.1:{find_free_port()}", "x", "Could not reach Callbox"),
    ]
    for url, token, reason in cases:
        with pytest.raises(CallboxError, match=reason), Client(url, token) as client:
            client.list_projects()
