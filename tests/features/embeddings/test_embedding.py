import numpy as np

from callbox.features.embeddings import chunks
from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.projects.tables import Project
from tests.support.audio import encode_wav, synthesize_tones


def load_vectors(server, project_id):
    with server.backend.read() as session:
        project = session.get_one(Project, project_id)
    matrix = load_project_embeddings(server.backend, project)
    return np.array(matrix.vectors[matrix.live])


def test_a_bad_file_fails_alone_with_an_error_message(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    bad, good = ana.upload(project_id, b"field notes", name="notes.wav"), ana.upload(project_id)
    any_server.run_jobs()

    assert ana.get(f"/recordings/{good}")["status"] == "ready"
    failed = ana.get(f"/recordings/{bad}")
    assert failed["status"] == "failed"
    assert "text" in failed["problem"].lower() or "audio" in failed["problem"].lower()


def test_a_recording_embedded_in_chunks_has_the_vectors_of_the_whole(server, monkeypatch):
    ana, content = server.create_user(), encode_wav(synthesize_tones(20, (4, 5, 3000), (16, 17, 5000)))
    whole, chunked = ana.create_project(), ana.create_project()
    ana.upload(whole, content)
    server.run_jobs()
    monkeypatch.setattr(chunks, "CHUNK_WINDOWS", 3)
    ana.upload(chunked, content)
    server.run_jobs()

    assert len(load_vectors(server, whole)) == 7
    np.testing.assert_allclose(load_vectors(server, chunked), load_vectors(server, whole), atol=0.01)


def test_without_birdnet_a_recording_fails_with_the_reason_and_no_fallback_is_used(server):
    ana = server.create_user()
    project_id = ana.create_project(embedder="birdnet")
    recording_id = ana.upload(project_id)
    server.run_jobs()

    recording = ana.get(f"/recordings/{recording_id}")
    assert recording["status"] == "failed"
    assert "BirdNET" in recording["problem"]
    assert ana.get(f"/projects/{project_id}")["embedder"] == "birdnet"

    ana.post(f"/projects/{project_id}/embedding", embedder="spectral")
    server.run_jobs()
    assert ana.get(f"/recordings/{recording_id}")["status"] == "ready"


def test_recordings_go_on_once_birdnet_can_be_had_and_reembedding_keeps_labels(server, birdnet_path):
    ana = server.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    server.run_jobs()
    clip = ana.post(f"/projects/{project_id}/queue/next")
    ana.post(f"/queue/{clip['id']}/answer", present=["Wren"])
    ana.post(f"/projects/{project_id}/embedding", embedder="birdnet")
    server.run_jobs()
    assert ana.get(f"/recordings/{recording_id}")["status"] == "failed"

    server.settings.birdnet_path = birdnet_path
    ana.post("/birdnet")
    server.run_jobs()

    assert load_vectors(server, project_id).shape == (4, 1024)
    assert [annotation["label"] for annotation in ana.items(f"/recordings/{recording_id}/annotations")] == ["Wren"]
    starts = [ana.post(f"/projects/{project_id}/queue/next")["start_s"] for _ in range(3)]
    assert sorted([*starts, clip["start_s"]]) == [0, 3, 6, 9]
    assert ana.items("/species", q="eurasian wr")[0]["scientific"] == "Troglodytes troglodytes"
    assert ana.items("/species", q="%") == []


def test_the_matrix_follows_recordings_that_are_swapped_with_others_in_the_trash(server):
    ana = server.create_user()
    project_id = ana.create_project()
    ids = [ana.upload(project_id, duration_s=3) for _ in range(5)]
    server.run_jobs()
    with server.backend.read() as session:
        project = session.get_one(Project, project_id)
    trashed_ids = [ana.delete(f"/recordings/{ids[index]}")["id"] for index in (0, 3)]
    assert list(load_project_embeddings(server.backend, project).recordings) == [ids[1], ids[2], ids[4]]
    for index, trashed_id in zip((1, 2), trashed_ids, strict=True):
        ana.delete(f"/recordings/{ids[index]}")
        ana.post(f"/bin/{trashed_id}/restore")
    assert list(load_project_embeddings(server.backend, project).recordings) == [ids[0], ids[3], ids[4]]
