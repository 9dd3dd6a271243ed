from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from tests.features.detections.helpers import (
    get_detector_id,
    import_results,
    make_clip,
    make_song_wav,
    run_model,
    submit_answers,
)
from tests.support.audio import encode_wav
from tests.support.problems import get_error_code


def create_imported_project(server):
    """200 lone detections of a Wren. Those that score 0.6 or more are right."""
    ana = server.create_user()
    project = ana.create_project()
    recording = ana.upload(project, encode_wav(np.zeros(1200 * 2000), 2000))
    batch = import_results(
        ana, project, recording, *((6 * index, 0.2 + 0.004 * index) for index in range(200)), (3, 0.9, "Owl")
    )
    detector_path = f"/detectors/{get_detector_id(ana, project)}"

    def answer_sample(count, **more):
        waiting = ana.post(f"{detector_path}/validation", label="Wren", count=count, **more)["waiting"]
        submit_answers(ana, project, waiting, lambda item: "yes" if item["score"] >= 0.6 else "no")
        return ana.get(f"{detector_path}/validation", label="Wren")

    def save_threshold(precision=0.9):
        return ana.http.post(f"{detector_path}/thresholds", json={"label": "Wren", "precision": precision})

    return SimpleNamespace(**locals())


def test_a_threshold_is_rejected_on_thin_evidence_and_saved_on_enough(any_server):
    scenario = create_imported_project(any_server)
    assert get_error_code(scenario.save_threshold()) == "sample-missing"
    thin = scenario.answer_sample(16)
    assert [stratum["answered"] for stratum in thin["strata"]] == [2] * 8
    assert thin["offer"] is None
    assert get_error_code(scenario.save_threshold()) == "precision-not-reached"
    assert "too thin" in scenario.save_threshold().json()["detail"]

    assert scenario.answer_sample(184)["calibration"]["slope"] > 0
    saved = scenario.save_threshold().json()
    scores = np.round(0.2 + 0.004 * np.arange(200), 6)
    counted = scores[scores >= saved["score"]]
    assert 0.9 <= saved["low"] <= (counted >= 0.6).mean() <= saved["high"]
    (summary,) = scenario.ana.items(f"{scenario.detector_path}/labels")
    assert (summary["detections"], summary["above_threshold"]) == (200, len(counted))
    assert "too thin" in scenario.save_threshold(0.999).json()["detail"]


def test_a_model_that_is_never_right_is_called_that(server):
    scenario = create_imported_project(server)
    submit_answers(
        scenario.ana,
        scenario.project,
        scenario.ana.post(f"{scenario.detector_path}/validation", label="Wren", count=48)["waiting"],
        "no",
    )
    assert "No threshold reaches 90%" in scenario.save_threshold().json()["detail"]


def test_answering_only_the_clear_clips_does_not_flatter_the_model(server):
    scenario = create_imported_project(server)
    first, hard, *others = scenario.ana.post(f"{scenario.detector_path}/validation", label="Wren", count=100)["waiting"]
    submit_answers(scenario.ana, scenario.project, [first, *others], "yes")
    assert scenario.ana.get(f"{scenario.detector_path}/validation", label="Wren")["counted"] == 1
    submit_answers(scenario.ana, scenario.project, [hard], "unsure")
    done = scenario.ana.get(f"{scenario.detector_path}/validation", label="Wren")
    assert (done["counted"], done["waiting"]) == (100, [])
    assert [sum(stratum[name] for stratum in done["strata"]) for name in ("right", "unsure")] == [99, 1]


def test_another_import_outdates_the_threshold_until_it_is_undone(server):
    scenario = create_imported_project(server)
    scenario.answer_sample(200)
    assert scenario.save_threshold().is_success
    later = import_results(scenario.ana, scenario.project, scenario.ana.upload(scenario.project), (0, 0.99))
    assert scenario.ana.items(f"{scenario.detector_path}/labels")[0]["threshold"] is None
    scenario.ana.post(f"/batches/{later}/undo")
    assert scenario.ana.items(f"{scenario.detector_path}/labels")[0]["threshold"]
    scenario.ana.post(f"/batches/{scenario.batch}/undo")
    assert scenario.ana.items(f"/projects/{scenario.project}/detectors") == []


def test_clips_that_are_no_longer_playable_do_not_block_a_sample(server):
    scenario = create_imported_project(server)
    first, *others = scenario.ana.post(f"{scenario.detector_path}/validation", label="Wren", count=10)["waiting"]
    scenario.ana.post(f"/recordings/{scenario.recording}/speech", start_s=first["start_s"], end_s=first["end_s"])
    submit_answers(scenario.ana, scenario.project, others, "yes")
    assert scenario.ana.get(f"{scenario.detector_path}/validation", label="Wren")["counted"] == 9


def create_trained_project(server):
    ana = server.create_user()
    project = ana.create_project()
    training_recording = ana.upload(project, make_song_wav(10, wren=[1, 4, 7], robin=[2, 8]))
    unseen = ana.upload(project, make_song_wav(12, wren=[2, 3, 9], robin=[5], seed=1))
    submit_answers(
        ana,
        project,
        [make_clip(training_recording, 3 * index) for index in range(10)],
        lambda item: "yes" if item["start_s"] in (3, 12, 21) else "no",
    )
    detector = run_model(server, ana, project)
    return SimpleNamespace(**locals())


@pytest.fixture
def trained_project(any_server):
    return create_trained_project(any_server)


def test_a_model_runs_on_new_recordings_and_is_validated_without_its_training_windows(trained_project):
    ana, project, detector_path = trained_project.ana, trained_project.project, f"/detectors/{trained_project.detector}"
    shown = ana.items(f"/recordings/{trained_project.unseen}/detections")
    assert [(item["label"], item["start_s"], item["end_s"]) for item in shown] == [("Wren", 6, 12), ("Wren", 27, 30)]
    assert ana.items(f"/recordings/{trained_project.unseen}/annotations") == []
    assert [item["label"] for item in ana.items(f"{detector_path}/labels")] == ["Wren"]

    drawn = ana.post(f"{detector_path}/validation", label="Wren")
    assert {item["recording_id"] for item in drawn["waiting"]} == {trained_project.unseen}
    assert drawn["left_out"] >= 3
    submit_answers(ana, project, drawn["waiting"], lambda item: "yes" if item["score"] >= 0.5 else "no")
    ana.post(f"{detector_path}/thresholds", label="Wren", precision=0.1)

    new_recording = ana.upload(project, make_song_wav(4, wren=[1], seed=2))
    trained_project.server.run_jobs()
    (before,) = ana.items(f"/projects/{project}/detectors")
    assert (before["analysed"], before["waiting"]) == (2, 1)
    assert ana.post(f"/projects/{project}/detectors", model_id=before["model_id"])["id"] == trained_project.detector
    trained_project.server.run_jobs("detections")
    assert (3, True) in [
        (item["start_s"], item["validated"]) for item in ana.items(f"/recordings/{new_recording}/detections")
    ]
    assert ana.get(f"{detector_path}/validation", label="Wren")["newer_recordings"]

    newer = run_model(trained_project.server, ana, project)
    assert ana.items(f"/detectors/{newer}/labels")[0]["threshold"] is None

    total = ana.items(f"{detector_path}/labels")[0]["detections"]
    ana.delete(f"/recordings/{new_recording}")
    assert ana.items(f"{detector_path}/labels")[0]["detections"] < total
    ana.delete(f"/bin/{ana.items(f'/projects/{project}/bin')[0]['id']}")
    ana.delete(f"/projects/{project}")
    ana.delete(f"/bin/{ana.items('/bin')[0]['id']}")
    trained_project.server.run_jobs("teams")
    assert ana.http.get(f"{detector_path}/labels").status_code == 404


def test_a_model_without_examples_says_so(server):
    ana = server.create_user()
    project = ana.create_project()
    assert get_error_code(ana.http.post(f"/projects/{project}/detectors")) == "model-missing"
    ana.upload(project)
    server.run_jobs()
    job = ana.post(f"/projects/{project}/detectors")["job"]
    server.run_jobs("detections")
    assert "no example of any label" in ana.get(f"/jobs/{job['id']}")["problem"]


def test_more_answers_are_not_asked_for_when_the_model_is_clearly_short_of_the_precision(server):
    scenario = create_imported_project(server)
    clips = scenario.ana.post(f"{scenario.detector_path}/validation", label="Wren", count=64)["waiting"]
    by_score, turns = sorted(clips, key=lambda clip: clip["score"]), cycle(["yes", "yes", "no"])
    submit_answers(scenario.ana, scenario.project, by_score, lambda clip: next(turns))
    assert "more answers are unlikely" in scenario.save_threshold().json()["detail"]


def test_a_model_runs_again_after_the_recordings_of_its_last_run_are_purged(server):
    scenario = create_trained_project(server)
    for seed in (2, 3):
        new_recording = scenario.ana.upload(scenario.project, make_song_wav(4, wren=[1], seed=seed))
        server.run_jobs()
        (detector,) = scenario.ana.items(f"/projects/{scenario.project}/detectors")
        job = scenario.ana.post(f"/projects/{scenario.project}/detectors", model_id=detector["model_id"])["job"]
        server.run_jobs("detections")
        assert scenario.ana.get(f"/jobs/{job['id']}")["problem"] is None
        assert [item["start_s"] for item in scenario.ana.items(f"/recordings/{new_recording}/detections")] == [3]
        scenario.ana.delete(f"/bin/{scenario.ana.delete(f'/recordings/{new_recording}')['id']}")


def test_the_shortfall_quotes_the_best_precision_that_the_curve_shows(server):
    scenario = create_imported_project(server)
    waiting = scenario.ana.post(f"{scenario.detector_path}/validation", label="Wren", count=24)["waiting"]
    ranked = sorted(waiting, key=lambda item: item["score"])
    submit_answers(scenario.ana, scenario.project, waiting, lambda item: "yes" if ranked.index(item) % 3 else "no")
    shown = scenario.ana.get(f"{scenario.detector_path}/validation", label="Wren")
    assert max(point["estimate"] for point in shown["curve"]) == pytest.approx(2 / 3, abs=0.001)
    assert "no threshold looks better than 67%" in shown["shortfall"]
