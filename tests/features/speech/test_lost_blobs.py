"""A recording whose blob is lost, as after restoring an incomplete backup, affects no other recording."""

from tests.support.audio import encode_wav, synthesize_tones


def find_blob_path(server, person, recording_id):
    blob_key = person.get(f"/recordings/{recording_id}")["sha256"]
    return next(server.backend.blob_directory.glob(f"*/{blob_key}"))


def test_a_lost_blob_does_not_stop_the_screening_of_later_recordings(make_server, silero_path):
    server = make_server(silero_path=silero_path)
    ana = server.create_user("ana")
    project_id = ana.create_project()
    contents = [encode_wav(synthesize_tones(3, seed=seed)) for seed in range(2)]
    lost_id, intact_id = (ana.upload(project_id, content) for content in contents)
    server.run_jobs()
    find_blob_path(server, ana, lost_id).unlink()

    bo = ana.add_member(project_id, server.create_user("bo"))
    server.run_jobs()

    assert bo.http.get(f"/recordings/{intact_id}/audio").status_code == 200
    assert bo.http.get(f"/recordings/{lost_id}/audio").status_code == 409
    response = ana.http.get(f"/recordings/{lost_id}/audio")
    assert (response.status_code, "Upload it again" in response.json()["detail"]) == (422, True)

    assert ana.upload(project_id, contents[0]) == lost_id
    server.run_jobs()
    assert bo.http.get(f"/recordings/{lost_id}/audio").status_code == 200


def test_a_read_error_does_not_stop_the_screening_of_later_recordings(make_server, silero_path):
    server = make_server(silero_path=silero_path)
    ana = server.create_user("ana")
    project_id = ana.create_project()
    recording_ids = [ana.upload(project_id, encode_wav(synthesize_tones(3, seed=seed))) for seed in range(2)]
    server.run_jobs()
    blob_path = find_blob_path(server, ana, recording_ids[0])
    blob_path.unlink()
    blob_path.mkdir()

    bo = ana.add_member(project_id, server.create_user("bo"))
    server.run_jobs()

    assert [bo.http.get(f"/recordings/{recording_id}/audio").status_code for recording_id in recording_ids] == [
        409,
        200,
    ]
