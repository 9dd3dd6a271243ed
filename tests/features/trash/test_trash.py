from datetime import timedelta

from sqlalchemy import func, select

from callbox.storage.blob_gc import remove_unused_blobs
from callbox.storage.schema import Base
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.problems import get_error_code


def list_nonempty_tables(server):
    with server.backend.read() as session:
        return {
            table.name
            for table in Base.metadata.sorted_tables
            if session.scalar(select(func.count()).select_from(table))
        }


def test_a_deleted_recording_counts_nowhere_and_comes_back_whole(any_team):
    team = any_team
    box = team.draw_box(team.bo, sure=False)
    team.answer_clip(team.bo, "Robin")
    leased_clip = team.claim_clip(team.cy)
    team.ana.post(f"/annotations/{box['id']}/pin")
    views = ["export", "export?format=windows", "progress", "cases", "guide", "recordings"]
    before = [team.ana.http.get(f"{team.project}/{view}").text for view in views]

    item = team.ana.delete(team.recording)
    team.server.run_jobs()
    assert (item["name"], item["annotations"], item["deleted_by"]) == ("dawn.wav", 2, "ana")
    for path in (team.recording, f"{team.recording}/audio", f"/annotations/{box['id']}/history"):
        assert team.ana.http.get(path).status_code == 404
    assert not any("dawn.wav" in team.ana.http.get(f"{team.project}/{view}").text for view in views)
    assert team.ana.get(f"{team.project}/progress")["total"]["reviewed_s"] == 0
    assert team.claim_clip(team.bo) is None
    assert team.cy.http.post(f"/queue/{leased_clip['id']}/answer", json={"present": ["Wren"]}).status_code == 409
    assert [project["id"] for project in team.ana.items("/projects")] == [team.project_id]

    team.ana.post(f"/bin/{item['id']}/restore")
    team.server.run_jobs()
    assert [team.ana.http.get(f"{team.project}/{view}").text for view in views] == before
    assert team.ana.items(f"{team.project}/bin") == []


def test_a_recording_deleted_before_it_was_embedded_is_embedded_when_it_returns(team):
    content = encode_wav(synthesize_tones(4, seed=77))
    first = team.ana.upload(team.project_id, content)
    item = team.ana.delete(f"/recordings/{first}")
    again = team.ana.upload(team.project_id, content, name="again.wav")
    response = team.ana.http.post(f"/bin/{item['id']}/restore")
    assert get_error_code(response) == "duplicate-recording"
    assert "again.wav" in response.json()["detail"]

    team.ana.delete(f"/recordings/{again}")
    team.server.run_jobs()
    team.ana.post(f"/bin/{item['id']}/restore")
    team.server.run_jobs()
    assert team.ana.get(f"/recordings/{first}")["status"] == "ready"


def test_a_deleted_project_is_closed_to_everyone_until_an_owner_restores_it(team):
    team.ana.delete(team.project)
    assert (team.ana.items("/projects"), team.bo.items("/bin")) == ([], [])
    assert team.ana.http.get(team.recording).status_code == 404

    [item] = team.ana.items("/bin")
    team.ana.post(f"/bin/{item['id']}/restore")
    assert team.bo.get(team.recording)["name"] == "dawn.wav"
    assert team.ana.http.delete(f"/bin/{team.project_id}").status_code == 404


def test_purging_leaves_no_row_and_no_audio(any_team):
    team = any_team
    other_id = team.ana.upload(team.project_id)
    team.server.run_jobs()
    team.ana.patch(team.project, second_share=1)
    team.answer_clip(team.bo, "Wren")
    team.cy.patch(f"/annotations/{team.draw_box(team.bo)['id']}", version=1, note="two birds")
    team.ana.post(f"{team.project}/reverts", user_id=team.cy.id)
    team.ana.post(f"{team.project}/versions", name="One")
    team.server.run_jobs()
    key = team.ana.get(team.recording)["sha256"]

    team.ana.delete(f"/bin/{team.ana.delete(team.recording)['id']}")
    remove_unused_blobs(team.server.backend, grace=timedelta(0))
    assert not team.server.backend.blobs.has(key)
    assert team.ana.http.get(f"/recordings/{other_id}/audio").status_code == 200

    team.ana.delete(f"/recordings/{other_id}")
    team.ana.delete(team.project)
    team.ana.delete(f"/bin/{team.project_id}")
    remove_unused_blobs(team.server.backend, grace=timedelta(0))
    assert list_nonempty_tables(team.server) == {"users", "credentials"}
