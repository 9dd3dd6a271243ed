import numpy as np

from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.projects.tables import Project
from tests.features.recordings.recording_fixtures import make_noise_wav
from tests.support.audio import encode_wav, synthesize_tones


def test_an_ultrasonic_project_gets_a_notice_and_its_slowed_windows_are_in_real_seconds(server):
    ana = server.create_user()
    project_id = ana.create_project()
    ana.upload(project_id, make_noise_wav(1, seconds=0.1))
    assert ana.get(f"/projects/{project_id}/hearing")["notice"] is None
    bat = ana.upload(project_id, encode_wav(synthesize_tones(1.5, (0.92, 0.98, 50_000), sample_rate=250_000), 250_000))
    ana.upload(project_id, make_noise_wav(2, seconds=0.1, rate=384_000))
    settings = ana.get(f"/projects/{project_id}/hearing")
    assert "hears only up to 15 kHz" in settings["notice"]

    ana.post(f"/projects/{project_id}/embedding", speed=settings["suggested_speed"])
    ana.post(f"/projects/{project_id}/embedding", overlap=0.5)
    server.run_jobs()
    settings = ana.get(f"/projects/{project_id}/hearing")
    assert (settings["notice"], settings["highest_hz"], settings["overlap"]) == (None, 150_000, 0.5)
    with server.backend.read() as session:
        matrix = load_project_embeddings(server.backend, session.get_one(Project, project_id))
    rows = matrix.recordings[bat].rows
    vectors = np.float32(matrix.vectors[rows.start : rows.stop])
    outliers = np.linalg.norm(vectors - np.median(vectors, axis=0), axis=1).argsort()[-2:]
    windows = [matrix.get_window(rows.start + index) for index in sorted(outliers)]
    assert [(window.start_s, window.end_s) for window in windows] == [(0.75, 1.05), (0.9, 1.2)]


def test_a_channel_that_no_recording_has_is_rejected(server):
    ana = server.create_user()
    project_id = ana.create_project()
    ana.upload(project_id, make_noise_wav(1, channels=2))
    assert ana.post(f"/projects/{project_id}/embedding", channel=1)["channel"] == 1
    assert "more than 2 channels" in ana.http.post(f"/projects/{project_id}/embedding", json={"channel": 2}).text


def test_a_mono_recording_is_labelled_on_its_only_channel_in_a_project_on_the_second(server):
    ana = server.create_user()
    project_id = ana.create_project(["Wren"])
    ana.post(f"/projects/{project_id}/embedding", channel=1)
    recording_id = ana.upload(project_id, make_noise_wav(3, channels=1))
    server.run_jobs()
    assert ana.get(f"/recordings/{recording_id}")["status"] == "ready"
    clip = ana.post(f"/projects/{project_id}/queue/next")
    ana.post(f"/queue/{clip['id']}/answer", present=["Wren"])
    assert [box["channel"] for box in ana.items(f"/recordings/{recording_id}/annotations")] == [0]
