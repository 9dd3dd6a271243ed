import pytest

from callbox.features.projects.tables import Project
from callbox.features.speech.tables import Speech
from tests.learning.maps.scenes import HIGH, synthesize_calls


def test_a_lasso_across_recordings_is_one_batch_and_never_boxes_a_sound_twice(any_map_project):
    map_project, ana = any_map_project, any_map_project.ana
    long = map_project.add_recording(synthesize_calls(70, (59.3, 61.4, 3000)))
    call = map_project.second_boxes[0]
    dots = [{"recording_id": long, "start_s": second} for second in (61, 59, 60)]
    dots += [{"recording_id": map_project.second, "start_s": second} for second in call.get_covered_seconds()]
    made = ana.post(f"/projects/{map_project.project}/map/boxes", dots=dots, label="Owl")
    spans = [second for box in made["items"] for second in (box["start_s"], box["end_s"])]
    assert spans == pytest.approx([59.3, 61.4, call.start_s, call.end_s], abs=0.16)
    assert {(box["label"], box["origin"], box["batch_id"]) for box in made["items"]} == {
        ("Owl", "lasso", made["batch_id"])
    }

    again = ana.post(f"/projects/{map_project.project}/map/boxes", dots=dots, label="owl")
    assert again == {"items": [], "batch_id": None, "skipped": 2}
    ana.post(f"/batches/{made['batch_id']}/undo")
    assert map_project.list_annotations(long) == map_project.list_annotations() == []
    assert "Owl" not in [label["name"] for label in ana.items(f"/projects/{map_project.project}/labels")]


def test_a_point_past_the_end_or_in_another_project_makes_no_box_at_all(map_project):
    foreign = map_project.ana.upload(map_project.ana.create_project())
    good = {"recording_id": map_project.second, "start_s": 2}
    for bad, status in (
        (good | {"start_s": 32}, 422),
        (good | {"recording_id": foreign}, 404),
        (good | {"band": 8}, 422),
    ):
        response = map_project.ana.http.post(f"/projects/{map_project.project}/map/boxes", json={"dots": [good, bad]})
        assert response.status_code == status
    assert map_project.list_annotations() == []


def test_a_lasso_and_a_proposal_reject_a_label_given_twice_or_from_another_project(map_project):
    ana, (proposal,) = map_project.ana, map_project.request_proposals(1)
    valid_id, foreign = (
        ana.items(f"/projects/{project_id}/labels")[0]["id"]
        for project_id in (map_project.project, ana.create_project())
    )
    for path, body in (
        (f"/recordings/{map_project.second}/map/boxes", {"dots": [{"start_s": 2}]}),
        (f"/proposals/{proposal['id']}/accept", {}),
    ):
        assert ana.http.post(path, json=body | {"label": "Owl", "label_id": valid_id}).status_code == 422
        assert ana.http.post(path, json=body | {"label_id": foreign}).status_code == 404
    assert map_project.list_annotations() == []


def test_muted_speech_is_neither_a_point_nor_a_proposal_nor_a_box(map_project):
    map_project.run_training()
    call = next(box for box in map_project.second_boxes if box.label == HIGH)
    with map_project.site.backend.write() as session:
        project = session.get(Project, map_project.project)
        project.mute_speech, project.share_unscreened = True, True
        session.add(Speech(project_id=project.id, recording_id=map_project.second, start_s=4, end_s=8))
    annotator = map_project.ana.add_screened_member(map_project.project, map_project.site.create_user("ben"))
    map_project.site.run_jobs_in_background("maps")
    path = f"/recordings/{map_project.second}"

    audible_seconds = [second for second in range(32) if not 3 <= second < 9]
    assert [dot["start_s"] for dot in annotator.items(f"{path}/map")] == audible_seconds
    while "progress" in (dots := annotator.get(f"/projects/{map_project.project}/map")):
        assert not dots["problem"]
    assert dots["start_s"][32:] == audible_seconds
    assert len(annotator.post(f"{path}/proposals", count=20)["items"]) == len(map_project.second_boxes) - 1
    assert annotator.post(f"{path}/map/boxes", dots=[{"start_s": call.start_s + 0.5}])["items"] == []
    assert len(map_project.ana.items(f"{path}/map")) == 32
