"""Reports agree on times, and say why a label, a threshold or a date range gives nothing."""

import csv
import io
from html import unescape

import numpy as np
import pytest

from tests.features.detections.helpers import (
    create_project_with_site,
    get_detector_id,
    get_label_id,
    get_occupancy_history,
    import_results,
    make_clip,
    make_song_wav,
    run_model,
    submit_answers,
)
from tests.features.detections.test_merged_labels import create_annotated_project
from tests.features.reports.test_reports import create_season_project
from tests.support.audio import encode_wav


def get_page_text(server, person, path, **params):
    return " ".join(unescape(person.http.get(f"{server.url}{path}", params=params).text).split())


def create_midnight_project(server):
    """Midnight is 60 s into the only recording."""
    ana = server.create_user()
    project = create_project_with_site(ana)
    recording = ana.upload(project, encode_wav(np.zeros(120 * 2000), 2000), name="Marsh/20260514_235900.wav")
    return ana, project, recording


def test_a_detection_that_crosses_midnight_has_one_time(server):
    ana, project, recording = create_midnight_project(server)
    import_results(ana, project, recording, (54, 0.6), (57, 0.7), (60, 0.9))
    detector = get_detector_id(ana, project)
    scope = {"detector_id": detector, "min_score": 0.5}

    def export_times(**dates):
        text = ana.http.get(f"/detectors/{detector}/export", params={"min_score": 0.5} | dates).text
        return [row["local_time"] for row in csv.DictReader(io.StringIO(text))]

    assert export_times() == export_times(since="2026-05-15") == ["2026-05-15 00:00:00"]
    assert export_times(until="2026-05-14") == []
    (listed,) = ana.items(f"/projects/{project}/activity/clips", label="Wren", basis="machine", **scope)
    assert listed["local_time"] == "2026-05-15T00:00:00"
    assert get_occupancy_history(ana, project, basis="machine", **scope) == [0, 1]
    submit_answers(ana, project, [listed], "yes")
    assert get_occupancy_history(ana, project, basis="checked", **scope) == [0, 1]


@pytest.mark.parametrize(
    ("start_s", "end_s", "confirmed", "checked"),
    [(50, 70, [1, 1], [1, 1]), (59, 61, [1, 0], [1, 1]), (54, 60, [1, 0], [1, 0])],
)
def test_a_box_across_midnight_leaves_no_false_absence_or_unanswerable_cell(server, start_s, end_s, confirmed, checked):
    ana, project, recording = create_midnight_project(server)
    import_results(ana, project, recording, (60, 0.9))
    ana.post(f"/recordings/{recording}/annotations", start_s=start_s, end_s=end_s, label="Wren")
    ana.post(f"/recordings/{recording}/reviews", start_s=0, end_s=120)
    assert get_occupancy_history(ana, project) == confirmed
    assert (
        get_occupancy_history(ana, project, basis="checked", detector_id=get_detector_id(ana, project), min_score=0.5)
        == checked
    )


def test_activity_says_why_a_label_is_not_counted(server):
    ana = server.create_user()
    project = create_project_with_site(ana, ["Wren", "Robin", "Owl"])
    recording = ana.upload(project, make_song_wav(8), name="Marsh/20260514_050000.wav")
    import_results(ana, project, recording, (0, 0.9), (6, 0.9), (12, 0.9), (18, 0.9, "Robin"))
    detector = get_detector_id(ana, project)
    batch = submit_answers(ana, project, ana.post(f"/detectors/{detector}/validation", label="Wren")["waiting"], "yes")
    ana.post(f"/detectors/{detector}/thresholds", label="Wren", precision=0.1)

    def get_activity(label):
        return get_page_text(server, ana, f"/projects/{project}/activity", label=label)

    for label, reason in [("Robin", "No validated threshold"), ("Owl", "No imported"), ("Dodo", "This project has no")]:
        text = get_activity(label)
        assert f"Nothing is counted for “{label}”. {reason}" in text
        assert "<svg" not in text
    assert "Left out: <strong>Robin</strong>. No validated threshold" in get_activity("wren")
    omissions = ana.get(f"/projects/{project}/activity", basis="machine", detector_id=detector)["omissions"]
    assert [omission["labels"] for omission in omissions] == [["Robin"], ["Owl"]]

    ana.post(f"/batches/{batch}/undo")
    for text in (get_activity("Wren"), get_page_text(server, ana, f"/projects/{project}/results")):
        assert "no longer applies: answers behind it have been undone" in text
    report = get_page_text(server, ana, f"/projects/{project}/report")
    assert "No label has a validated threshold, so no detections are counted" in report
    assert "people listened to a random sample" not in report


def test_results_say_why_a_model_has_no_scores_for_a_label(server):
    scenario = create_annotated_project(server)
    ana, project = scenario.ana, scenario.project
    ana.post(f"/labels/{scenario.labels['Robin']}/merge", into="Wren")
    run_model(server, ana, project)
    ana.post(f"/labels/{scenario.labels['Robin']}/separate")
    submit_answers(ana, project, [make_clip(scenario.training_recording, 0)], "yes", label="Newt")
    text = get_page_text(server, ana, f"/projects/{project}/results")
    for label, reason in [("Robin", "Part of another label"), ("Owl", "No example"), ("Newt", "Not a label")]:
        assert f"Left out: <strong>{label}</strong>. {reason} when this model version was trained" in text
    report = get_page_text(server, ana, f"/projects/{project}/report", min_score=0.5)
    assert "It was trained on the project's annotations and reviews." in report
    assert "BirdNET" not in report


def test_a_model_gives_no_zero_for_a_part_that_it_learned_under_another_label(server):
    scenario = create_annotated_project(server)
    ana, project = scenario.ana, scenario.project
    owl = get_label_id(ana, project, "Owl")
    ana.post(f"/labels/{owl}/merge", into="Robin")
    detector = run_model(server, ana, project)
    ana.post(f"/labels/{owl}/separate")
    ana.post(f"/labels/{owl}/merge", into="Wren")
    assert scenario.get_histories(detector, "Wren")[0] == [1, None, None]


def test_an_empty_or_reversed_date_range_is_explained_everywhere(server):
    scenario = create_season_project(server)
    ana, project, scope = scenario.ana, scenario.project, scenario.machine | {"label": "Wren"}
    for dates, expected in [
        ({"since": "2026-05-17", "until": "2026-05-14"}, "The last day, 2026-05-14, is before the first"),
        ({"since": "2027-01-01"}, "from 2027-01-01 on. The recordings run from 2026-05-14 to 2026-05-17"),
        ({"since": "2026-05-16", "until": "2026-05-16"}, "The detector has not analysed the recordings"),
        ({"until": "2026-05-14", "site_id": scenario.sites["Marsh"]}, "Nothing was recorded at this site up to"),
    ]:
        for path, params in [
            (f"/projects/{project}/occupancy", scope),
            (f"/projects/{project}/occupancy.csv", scope),
            (f"/detectors/{scenario.detector}/export", {"min_score": 0.5}),
        ]:
            response = ana.http.get(path, params=params | dates)
            assert response.status_code == 422
            assert expected in response.json()["detail"]
        for page in ("activity", "occupancy", "report"):
            assert expected in get_page_text(server, ana, f"/projects/{project}/{page}", **scope, **dates)
