import numpy as np
import pytest

from callbox.api import pending
from callbox.features.maps.sampling import sample_minutes_uniformly
from callbox.features.maps.training import data_loader
from callbox.features.maps.training import tasks as training_tasks
from callbox.features.projects.change_events import REFRESH_MAP
from callbox.features.search.service import SEARCH
from callbox.jobs import leases
from callbox.jobs.queue import get_latest_job, schedule_job
from callbox.learning.maps import vae
from callbox_workers.runner import run_due_jobs
from tests.features.maps.conftest import NAMES
from tests.learning.maps.scenes import synthesize_calls
from tests.support.problems import get_error_code


def get_coordinates(map_project, model):
    return np.array(
        [(dot["x"], dot["y"]) for dot in map_project.ana.items(f"/recordings/{map_project.second}/map", model=model)]
    )


def test_the_map_trains_by_itself_after_ingest_and_again_as_annotations_arrive(any_map_project):
    map_project = any_map_project
    status = map_project.run_training()
    assert (status["finetuned_id"], status["high_hz"]) == (None, 8000)
    pretrained = get_coordinates(map_project, "pretrained")
    assert pretrained.shape == (32, 2)
    assert np.array_equal(get_coordinates(map_project, "finetuned"), pretrained)

    map_project.draw_boxes()
    assert map_project.run_training()["boxes"] == len(map_project.first_boxes)
    assert np.array_equal(get_coordinates(map_project, "pretrained"), pretrained)
    for path, field in ((map_project.first, "label"), (map_project.second, "prediction")):
        dots, boxes = map_project.ana.items(f"/recordings/{path}/map"), map_project.first_boxes
        boxes = boxes if field == "label" else map_project.second_boxes
        assert [dots[int(box.start_s + 0.6)][field] for box in boxes] == [NAMES[box.label] for box in boxes]
    proposed = sorted(map_project.request_proposals(len(map_project.second_boxes)), key=lambda item: item["start_s"])
    assert [item["label"] for item in proposed] == [NAMES[box.label] for box in map_project.second_boxes]

    dots = wait_for_project_map(map_project)
    assert dots["recording_id"] == [map_project.first] * 32 + [map_project.second] * 32
    assert dots["finetuned"][64:] == get_coordinates(map_project, "finetuned").ravel().tolist()
    assert {dots["labels"][index] for index in dots["label"][:32] if index >= 0} == set(NAMES.values())


def wait_for_project_map(map_project, **query):
    map_project.site.run_jobs_in_background("maps")
    while "progress" in (response := map_project.ana.get(f"/projects/{map_project.project}/map", **query)):
        assert not response["problem"]
    return response


def test_a_map_that_needs_a_worker_answers_202_with_the_job_and_then_the_points(map_project, monkeypatch):
    monkeypatch.setattr(pending, "_INLINE_TIMEOUT_S", 0)
    first, again = (map_project.ana.http.get(f"/recordings/{map_project.first}/map") for _ in range(2))
    assert (first.status_code, again.json()["id"]) == (202, first.json()["id"])
    map_project.run_training()
    assert map_project.ana.get(f"/jobs/{first.json()['id']}")["status"] == "done"
    dots = map_project.ana.items(f"/recordings/{map_project.first}/map", per="band")
    assert [(dot["start_s"], dot["band"]) for dot in dots[7:9]] == [(0, 7), (1, 0)]
    assert len(dots) == 32 * 8


def test_fine_tuning_shows_its_loss_and_a_reset_lasts_until_the_next_annotation(map_project):
    map_project.draw_boxes()
    job = map_project.ana.post(f"/projects/{map_project.project}/maps/train", epochs=6)
    trained = map_project.run_training()
    losses = map_project.ana.get(f"/jobs/{job['id']}")["state"]["loss"]
    assert (len(losses), trained["loss"]) == (6, losses)
    assert losses[-1]["labels"] < losses[0]["labels"]

    map_project.ana.post(f"/projects/{map_project.project}/maps/reset")
    map_project.add_recording(synthesize_calls(3))
    assert map_project.run_training()["finetuned_id"] is None
    assert np.array_equal(get_coordinates(map_project, "finetuned"), get_coordinates(map_project, "pretrained"))
    assert len(map_project.list_annotations(map_project.first)) == len(map_project.first_boxes)


def test_cancelling_stops_the_training_and_keeps_the_map(map_project, monkeypatch):
    before, epochs, fine_tune = map_project.run_training(), [], vae.fine_tune_vae

    def cancel_midway(*arguments, on_epoch, **options):
        def on_epoch_end(loss):
            epochs.append(loss)
            if len(epochs) == 2:
                assert len(map_project.get_status()["job"]["state"]["loss"]) == 1
                map_project.ana.post(f"/projects/{map_project.project}/maps/cancel")
            on_epoch(loss)

        return fine_tune(*arguments, on_epoch=on_epoch_end, **options)

    monkeypatch.setattr(vae, "fine_tune_vae", cancel_midway)
    monkeypatch.setattr(leases, "_REPORT_INTERVAL_S", 0)
    map_project.draw_boxes()
    job = map_project.ana.post(f"/projects/{map_project.project}/maps/train", epochs=1000)
    assert map_project.run_training() == before
    assert (len(epochs), map_project.ana.get(f"/jobs/{job['id']}")["problem"]) == (2, "Cancelled.")


def test_the_map_moves_to_ultrasound_when_most_recordings_do_and_keeps_a_chosen_range(map_project):
    map_project.run_training()
    bats = map_project.add_recording(
        synthesize_calls(65, (61.2, 61.5, 45_000), sample_rate=128_000), sample_rate=128_000
    )
    assert map_project.run_training()["high_hz"] == 64_000
    (box,) = map_project.ana.post(f"/recordings/{bats}/map/boxes", dots=[{"start_s": 61}])["items"]
    assert 40_000 < box["low_hz"] < 45_000 < box["high_hz"] < 50_000

    map_project.ana.post(f"/projects/{map_project.project}/maps/pretrain", low_hz=20_000, high_hz=60_000)
    map_project.ana.request_json("DELETE", f"/annotations/{box['id']}", params={"version": 1})
    status = map_project.run_training()
    assert (status["low_hz"], status["high_hz"], status["finetuned_id"]) == (20_000, 60_000, None)
    assert len(map_project.ana.items(f"/recordings/{map_project.first}/map")) == 32


def test_answers_in_the_queue_train_a_label_that_has_no_boxes(map_project):
    for box in map_project.first_boxes:
        span = {"start_s": box.start_s - 0.8, "end_s": box.end_s + 0.8}
        map_project.ana.post(
            f"/recordings/{map_project.first}/annotations", **span, label=NAMES[box.label], extent="clip"
        )
    map_project.run_training()
    best = map_project.request_proposals(1)[0]
    assert any(
        abs(box.start_s - best["start_s"]) < 0.5 and NAMES[box.label] == best["label"]
        for box in map_project.second_boxes
    )


def test_unsure_and_overruled_boxes_are_not_trained_on(map_project):
    path = f"/recordings/{map_project.first}"
    map_project.ana.post(f"{path}/annotations", start_s=1, end_s=2, label="Dove", sure=False)
    map_project.ana.post(f"{path}/annotations", start_s=5, end_s=6, label="Wren")
    map_project.ana.post(f"{path}/decisions", start_s=4, end_s=7, label="Wren", present=False)
    assert map_project.run_training()["finetuned_id"] is None
    assert {dot["label"] for dot in map_project.ana.items(f"{path}/map")} == {None}


def test_loading_levels_is_preempted_and_still_ends(map_project, monkeypatch):
    monkeypatch.setattr(data_loader, "_TIME_SLICE_S", 0.002)
    assert map_project.run_training()["pretrained_id"]


def test_a_large_projects_sample_is_bounded_spread_and_mostly_kept_as_it_grows():
    lengths = dict.fromkeys(range(1, 2001), 3600.0)
    sample = sample_minutes_uniformly(lengths, budget_s=6000)
    assert len(sample) == 100
    assert len({minute.recording_id for minute in sample}) > 90
    assert (
        len({*sample} & {*sample_minutes_uniformly(lengths | dict.fromkeys(range(2001, 2101), 3600.0), budget_s=6000)})
        > 85
    )


def test_an_empty_project_says_what_it_needs(server):
    ana = server.create_user()
    project = ana.create_project()
    for response in (ana.http.get(f"/projects/{project}/map"), ana.http.post(f"/projects/{project}/maps/train")):
        assert (response.status_code, get_error_code(response)) == (409, "no-audio")
    server.run_jobs("maps")
    assert ana.get(f"/projects/{project}/maps")["job"] is None


@pytest.mark.parametrize(
    ("path", "body"),
    [("train", {"epochs": 0}), ("train", {"epochs": 10**6}), ("pretrain", {"low_hz": 500, "high_hz": 510})],
)
def test_absurd_training_is_rejected(map_project, path, body):
    assert map_project.ana.http.post(f"/projects/{map_project.project}/maps/{path}", json=body).status_code == 422


def test_viewers_only_look_and_outsiders_see_nothing(map_project):
    viewer = map_project.ana.add_screened_member(map_project.project, map_project.site.create_user("vic"), "viewer")
    outsider, proposal = map_project.site.create_user("out"), map_project.request_proposals(1)[0]["id"]
    project, recording = f"/projects/{map_project.project}", f"/recordings/{map_project.first}"
    writes = [(f"{project}/maps/{name}", None) for name in ("train", "pretrain", "cancel", "reset")] + [
        (f"{project}/map/boxes", {"dots": [{"recording_id": map_project.first, "start_s": 1}]}),
        (f"{recording}/map/boxes", {"dots": [{"start_s": 1}]}),
        (f"{recording}/proposals", None),
        (f"/proposals/{proposal}/accept", None),
        (f"/proposals/{proposal}/reject", None),
    ]
    assert {viewer.http.post(path, json=body).status_code for path, body in writes} == {403}
    assert {outsider.http.post(path, json=body).status_code for path, body in writes} == {404}
    assert {
        outsider.http.get(path).status_code for path in (f"{project}/maps", f"{project}/map", f"{recording}/map")
    } == {404}


def test_a_change_that_is_small_for_the_project_is_learned_later_but_is_learned(map_project):
    map_project.draw_boxes()
    before = map_project.run_training()
    map_project.draw_boxes(map_project.second_boxes[:1], map_project.second)
    with map_project.site.backend.write() as session:
        schedule_job(session, REFRESH_MAP, project_id=map_project.project)
    run_due_jobs(map_project.site.backend, "learn", timeout_s=60)
    assert map_project.get_status() == before
    assert map_project.run_training()["boxes"] == before["boxes"] + 1


def test_a_background_refresh_is_preempted_by_an_interactive_job(map_project, monkeypatch):
    monkeypatch.setattr(leases, "_REPORT_INTERVAL_S", 0)
    backend = map_project.site.backend
    with backend.write() as session:
        refresh = schedule_job(session, REFRESH_MAP, project_id=map_project.project)
    run = leases.claim_job(backend, "learn")
    with backend.write() as session:
        schedule_job(session, SEARCH, project_id=map_project.project, search_id=0)
    training_tasks.refresh_map(run)
    with backend.write() as session:
        run.finish(session)
    assert map_project.ana.get(f"/jobs/{refresh.id}")["status"] == "queued"
    assert map_project.run_training()["pretrained_id"]


def test_the_map_waits_for_uploads_to_be_embedded(map_project):
    backend = map_project.site.backend
    map_project.ana.upload(map_project.project)
    with backend.write() as session:
        schedule_job(session, REFRESH_MAP, project_id=map_project.project)
    run_due_jobs(backend, "learn", timeout_s=60)
    assert map_project.get_status()["pretrained_id"] is None
    with backend.read() as session:
        assert get_latest_job(session, REFRESH_MAP, project_id=map_project.project).status == "queued"


def test_a_label_that_was_removed_is_no_longer_proposed(map_project):
    map_project.draw_boxes()
    map_project.run_training()
    assert "Wren" in {item["label"] for item in map_project.request_proposals()}
    for box in (wrens := [item for item in map_project.list_annotations(map_project.first) if item["label"] == "Wren"]):
        map_project.ana.patch(f"/annotations/{box['id']}", version=box["version"], deleted=True)
    map_project.ana.delete(f"/labels/{wrens[0]['label_id']}")
    assert {item["label"] for item in map_project.request_proposals()} == {"Dove"}
