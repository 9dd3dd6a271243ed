from types import SimpleNamespace

import numpy as np
from sqlalchemy import select

from callbox.features.annotations.tables import Batch, Rejection
from callbox.features.projects.tables import Project
from callbox.features.queue.training_labels import load_training_labels
from tests.features.detections.helpers import (
    create_project_with_site,
    get_detector_id,
    get_occupancy_history,
    import_results,
    make_clip,
    make_recording_name,
    submit_answers,
)
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.problems import get_error_code


def create_stereo_project(server):
    ana = server.create_user()
    project = create_project_with_site(ana)
    recording = ana.upload(
        project,
        encode_wav(np.column_stack([synthesize_tones(12), synthesize_tones(12, seed=1)])),
        name=make_recording_name(1),
    )

    def annotate_wren(recording):
        ana.post(f"/recordings/{recording}/annotations", start_s=1, end_s=2, label="Wren")
        ana.post(f"/recordings/{recording}/reviews", start_s=0, end_s=12)

    def change_channel():
        ana.post(f"/projects/{project}/embedding", channel=1)

    return SimpleNamespace(**locals())


def test_a_sound_stays_confirmed_when_the_project_changes_its_channel(server):
    scenario = create_stereo_project(server)
    scenario.annotate_wren(scenario.recording)
    before = scenario.ana.get(f"/projects/{scenario.project}/occupancy", label="Wren", basis="confirmed")
    scenario.change_channel()
    assert scenario.ana.get(f"/projects/{scenario.project}/occupancy", label="Wren", basis="confirmed") == before
    assert get_occupancy_history(scenario.ana, scenario.project) == [1]


def test_a_mono_recording_is_analysed_in_a_project_on_its_second_channel(any_server):
    scenario = create_stereo_project(any_server)
    scenario.change_channel()
    mono = scenario.ana.upload(scenario.project, name=make_recording_name(2))
    scenario.ana.post(f"/recordings/{mono}/annotations", start_s=1, end_s=2, label="Wren")
    assert get_occupancy_history(scenario.ana, scenario.project) == [None, 1]
    with any_server.backend.write() as session:
        common_fields = {
            "project_id": scenario.project,
            "author_id": scenario.ana.id,
            "batch_id": session.scalar(select(Batch.id)),
        }
        session.add(Rejection(**common_fields, recording_id=mono, start_s=7, end_s=8))

    with any_server.backend.read() as session:
        project = session.get_one(Project, scenario.project)
    pool = SimpleNamespace(recordings={mono: SimpleNamespace(rows=range(4))})
    evidence, _ = load_training_labels(any_server.backend, project, pool)
    assert (evidence.rows.tolist(), evidence.targets[:, 0].tolist()) == ([0, 2], [1, 0])


def test_detections_are_judged_on_the_channel_that_they_were_found_on(server):
    scenario = create_stereo_project(server)
    ana, project = scenario.ana, scenario.project
    batch = import_results(ana, project, scenario.recording, (0, 0.9), (6, 0.6))
    detector = get_detector_id(ana, project)
    validation, checked = f"/detectors/{detector}/validation", {"basis": "checked", "detector_id": detector}
    ana.post(validation, label="Wren")
    submit_answers(ana, project, [make_clip(scenario.recording, 0)], "no")
    scenario.change_channel()
    submit_answers(ana, project, [make_clip(scenario.recording, 6)], "no")
    assert get_occupancy_history(ana, project, **checked, min_score=0.8) == [0]
    assert get_occupancy_history(ana, project, **checked, min_score=0.5) == [None]
    assert [item["start_s"] for item in ana.get(validation, label="Wren")["waiting"]] == [6]
    assert get_error_code(response := ana.http.post(validation, json={"label": "Wren"})) == "channel-mismatch"
    assert "on channel 1" in response.json()["detail"]

    ana.post(f"/batches/{batch}/undo")
    import_results(ana, project, scenario.recording, (0, 0.9), (6, 0.6))
    assert [item["start_s"] for item in ana.post(validation, label="Wren")["waiting"]] == [0]
