"""Many small files in one request."""

from callbox.client import Client
from callbox.errors import TooLargeError
from callbox.features.recordings.ingest.uploads import service as upload_service
from tests.features.recordings.recording_fixtures import get_recordings_by_name, make_noise_wav, write_files
from tests.support.problems import get_error_code


def post_batch(person, project_id, files, **form):
    parts = [("files", pair) for pair in files.items()]
    return person.http.post(f"/projects/{project_id}/recordings/batch", files=parts, data=form)


def test_each_file_of_a_batch_fares_as_it_would_alone(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    earlier = ana.upload(project_id, make_noise_wav(1), name="earlier.wav")
    files = {
        "old.wav": make_noise_wav(1),
        "a.wav": make_noise_wav(2),
        "copy.wav": make_noise_wav(2),
        "x.wav": b"",
        "y.wav": b"",
        "b.wav": make_noise_wav(3),
    }

    added = post_batch(ana, project_id, files).json()["items"]
    any_server.run_jobs()

    assert [(item["name"], item["status"], item["duplicate"]) for item in added] == [
        ("earlier.wav", "processing", True),
        ("a.wav", "processing", False),
        ("a.wav", "processing", True),
        ("x.wav", "failed", False),
        ("y.wav", "failed", False),
        ("b.wav", "processing", False),
    ]
    assert added[0]["id"] == earlier
    assert any_server.backend.blobs.read(added[-1]["sha256"]) == make_noise_wav(3)
    assert all(item["duplicate"] for item in post_batch(ana, project_id, files).json()["items"])
    state = ana.get(f"/projects/{project_id}/embedding")
    assert (state["ready"], state["failed"]) == (3, 2)


def test_a_batch_that_is_rejected_stores_nothing(server):
    ana = server.create_user()
    project_id = ana.create_project()
    files = {"a.wav": make_noise_wav(1), "b.wav": make_noise_wav(2)}

    assert get_error_code(post_batch(ana, project_id, files, names=["one"])) == "name-count-mismatch"
    assert get_error_code(post_batch(ana, project_id, files, names=["a", "b" * 2000])) == "name-too-long"
    assert post_batch(ana, project_id, {f"{number}.wav": b"x" for number in range(101)}).is_client_error
    assert get_recordings_by_name(ana, project_id) == {}


def test_the_client_sends_small_files_together_and_one_by_one_where_that_is_rejected(server, tmp_path, monkeypatch):
    ana, sizes, add_recordings = server.create_user(), [], upload_service.add_recordings
    project_id = ana.create_project()

    def reject_large_batches(backend, *, files, **rest):
        sizes.append(len(files))
        if len(files) > 3:
            raise TooLargeError("As a proxy might say.")
        return add_recordings(backend, files=files, **rest)

    monkeypatch.setattr(upload_service, "add_recordings", reject_large_batches)
    with Client(server.url, ana.token) as client:
        for numbers in (range(3), range(7)):
            card = write_files(
                tmp_path / "card", {f'Forêt "{number}".wav': make_noise_wav(number) for number in numbers}
            )
            sent = client.upload(project_id, card, parallel=1)

    assert sizes == [3, 4, 1, 1, 1, 1]
    assert sorted(item.outcome for item in sent) == ["added"] * 4 + ["duplicate"] * 3
    assert set(get_recordings_by_name(ana, project_id)) == {f'card/Forêt "{number}".wav' for number in range(7)}
