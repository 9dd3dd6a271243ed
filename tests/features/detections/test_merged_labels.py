from types import SimpleNamespace

import numpy as np
import pytest

from callbox.features.detections.pooling import combine_label_detections
from callbox.learning.detection.merging import detect_from_scores
from callbox.learning.windows import WindowGrid
from tests.features.detections.helpers import (
    create_project_with_site,
    get_label_id,
    get_occupancy_history,
    make_recording_name,
    make_song_wav,
    run_model,
)


def create_annotated_project(server):
    """Examples of Wren and Robin, but none of Owl. Robin is alone on the second day, and the third is silent."""
    ana = server.create_user()
    project = create_project_with_site(ana, ["Wren", "Robin", "Owl"])
    training_recording = ana.upload(
        project, make_song_wav(12, wren=(1, 4, 7), robin=(2, 5, 8), seed=70), name=make_recording_name(1)
    )
    robin = ana.upload(project, make_song_wav(6, robin=(1, 3), seed=71), name=make_recording_name(2))
    ana.upload(project, make_song_wav(2, seed=72), name=make_recording_name(3))
    for label, windows in (("Wren", (1, 4, 7)), ("Robin", (2, 5, 8))):
        for index in windows:
            ana.post(
                f"/recordings/{training_recording}/annotations", start_s=3 * index + 1, end_s=3 * index + 2, label=label
            )
    ana.post(f"/recordings/{training_recording}/reviews", start_s=0, end_s=36)

    def get_histories(detector, label):
        scope = {"detector_id": detector, "min_score": 0.5}
        return [get_occupancy_history(ana, project, label, basis, **scope) for basis in ("machine", "checked")]

    return SimpleNamespace(**locals(), labels={name: get_label_id(ana, project, name) for name in ("Robin", "Owl")})


def test_labels_merged_after_a_run_keep_the_detections_of_both(any_server):
    scenario = create_annotated_project(any_server)
    detector = run_model(any_server, scenario.ana, scenario.project)
    assert scenario.get_histories(detector, "Wren") == [[1, 0, 0], [1, 0, 0]]
    scenario.ana.post(f"/labels/{scenario.labels['Robin']}/merge", into="Wren")
    assert scenario.get_histories(detector, "Wren") == [[1, 1, 0], [1, None, 0]]
    shown = scenario.ana.items(f"/recordings/{scenario.robin}/detections")
    assert [(item["label"], item["start_s"]) for item in shown] == [("Wren", 3), ("Wren", 9)]
    scenario.ana.post(f"/labels/{scenario.labels['Robin']}/separate")
    assert scenario.get_histories(detector, "Wren") == [[1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(("part", "whole"), [("Robin", "Owl"), ("Owl", "Robin")])
def test_a_model_gives_no_zero_for_a_merged_label_until_it_knows_all_of_it(server, part, whole):
    scenario = create_annotated_project(server)
    detector = run_model(server, scenario.ana, scenario.project)
    scenario.ana.post(f"/labels/{scenario.labels[part]}/merge", into=whole)
    assert scenario.get_histories(detector, whole) == [[1, 1, None], [1, None, None]]
    parameters = {"label": whole, "detector_id": detector, "basis": "machine", "min_score": 0.5}
    assert (
        "cannot give a 0"
        in scenario.ana.http.get(f"{server.url}/projects/{scenario.project}/occupancy", params=parameters).text
    )
    assert scenario.get_histories(run_model(server, scenario.ana, scenario.project), whole) == [[1, 1, 0], [1, None, 0]]


@pytest.mark.parametrize("hop_s", [3, 1.5])
def test_a_sound_that_two_merged_labels_found_counts_once(hop_s):
    grid = WindowGrid(hop_s=hop_s)

    def detect_windows(scores):
        numbers = np.array(list(scores))
        return detect_from_scores(
            grid, np.ones_like(numbers), numbers, np.full(len(numbers), 61.0), np.array([*scores.values()])
        )

    wren, robin = {0: 0.6, 1: 0.7, 10: 0.3, 20: 0.8}, {1: 0.9, 2: 0.6, 10: 0.6, 15: 0.4}
    assert (
        combine_label_detections([detect_windows(wren), detect_windows(robin)], grid).tolist()
        == detect_windows(wren | robin).tolist()
    )
