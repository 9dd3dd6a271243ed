from types import SimpleNamespace

import numpy as np
import pytest

from callbox.learning.classifiers.model import LinearModel
from callbox.learning.search.ranking import iter_ranked_rows
from tests.features.detections.helpers import (
    ROBIN_HZ,
    WREN_HZ,
    make_clip,
    make_song_wav,
    request_until_ready,
    submit_answers,
)
from tests.support.audio import encode_wav
from tests.support.problems import get_error_code
from tests.support.processes import wait_until_embedded


def test_ranking_equals_exact_search_page_after_page():
    rng = np.random.default_rng(0)
    vectors, mask = rng.normal(size=(70_000, 16)).astype(np.float16), rng.random(70_000) < 0.8
    query = LinearModel(rng.normal(size=(16, 1)).astype(np.float32), np.ones(1, np.float32))
    exact = np.where(mask, vectors.astype(np.float64) @ query.weights[:, 0] + 1, -np.inf)
    pages = list(iter_ranked_rows(vectors, query, mask=mask, count=25))
    rows, scores = map(np.concatenate, zip(*pages, strict=True))
    assert len(pages[0][0]) == 25
    assert rows[:200].tolist() == np.argsort(-exact)[:200].tolist()
    assert sorted(rows) == np.flatnonzero(mask).tolist()
    assert scores == pytest.approx(exact[rows], abs=1e-4)


def create_search_project(server):
    """At dawn a Wren and a loud Robin sing together once, and then apart. At night they only sing apart."""
    ana = server.create_user()
    project = ana.create_project()
    ridge = ana.post(f"/projects/{project}/sites", name="Ridge")["id"]
    dawn = ana.upload(project, make_song_wav(12, wren=[0, 3, 5], robin=[0, 7, 9]), name="Ridge/20260514_055945.wav")
    night = ana.upload(project, make_song_wav(12, wren=[2, 8], robin=[4, 10], seed=1), name="20260515_233000.wav")
    server.run_jobs()
    box = {"recording_id": dawn, "start_s": 1, "end_s": 2, "low_hz": WREN_HZ - 400, "high_hz": WREN_HZ + 400}

    def post_search(**body):
        return request_until_ready(server, ana, "POST", f"/projects/{project}/search", json=body)

    def find_clips(**body):
        return {
            (item["recording_id"], item["start_s"]) for item in post_search(**body).raise_for_status().json()["items"]
        }

    wrens, robins = {(dawn, 9), (dawn, 15), (night, 6), (night, 24)}, {(dawn, 21), (dawn, 27), (night, 12), (night, 30)}
    return SimpleNamespace(**locals())


def test_a_box_finds_its_own_sound_and_not_the_louder_one_beside_it(any_server):
    scenario = create_search_project(any_server)
    assert scenario.find_clips(**scenario.box, count=4) == scenario.wrens
    assert (
        scenario.find_clips(**scenario.box | {"low_hz": ROBIN_HZ - 400, "high_hz": ROBIN_HZ + 400}, count=4)
        == scenario.robins
    )
    assert len(scenario.find_clips(**scenario.box, count=1000)) == 23

    later = scenario.ana.upload(scenario.project, make_song_wav(3, wren=[1], seed=2))
    wait_until_embedded(scenario.ana, scenario.project)
    assert scenario.find_clips(**scenario.box, count=5) == scenario.wrens | {(later, 3)}
    scenario.ana.delete(f"/recordings/{scenario.night}")
    assert scenario.find_clips(**scenario.box, count=3) == {(scenario.dawn, 9), (scenario.dawn, 15), (later, 3)}


def test_filters_go_by_each_windows_site_and_local_time(server):
    scenario = create_search_project(server)
    dawn, night = ({(recording, 3 * index) for index in range(12)} for recording in (scenario.dawn, scenario.night))

    def search_with_filters(**filters):
        return scenario.find_clips(**scenario.box, count=100, **filters)

    assert (
        search_with_filters(site_id=scenario.ridge)
        == search_with_filters(until="2026-05-14")
        == dawn - {(scenario.dawn, 0)}
    )
    assert (
        search_with_filters(site_id=0)
        == search_with_filters(since="2026-05-15")
        == search_with_filters(other_recordings=True)
        == night
    )
    assert search_with_filters(from_time="23:00", to_time="06:00") == night | {
        (scenario.dawn, index) for index in (3, 6, 9, 12)
    }
    assert search_with_filters(since="2030-01-01") == set()


def test_answers_turn_the_ranking_and_are_not_asked_again(server):
    scenario = create_search_project(server)
    chorus = {"recording_id": scenario.dawn, "start_s": 0, "end_s": 3}
    wren, robin = (
        [make_clip(scenario.dawn, 9), make_clip(scenario.dawn, 15)],
        [make_clip(scenario.dawn, 21), make_clip(scenario.dawn, 27)],
    )
    assert scenario.find_clips(**chorus, yes=wren, no=robin, count=2) == {(scenario.night, 6), (scenario.night, 24)}
    assert scenario.find_clips(**chorus, yes=robin, no=wren, count=2) == {(scenario.night, 12), (scenario.night, 30)}

    submit_answers(scenario.ana, scenario.project, [make_clip(scenario.dawn, 9)], "yes")
    submit_answers(scenario.ana, scenario.project, [make_clip(scenario.dawn, 15)], "unsure")
    batch = submit_answers(scenario.ana, scenario.project, [make_clip(scenario.night, 6)], "no")
    assert scenario.find_clips(**scenario.box, label="wren", count=1) == {(scenario.night, 24)}
    assert scenario.find_clips(**scenario.box, label="Robin", count=4) == scenario.wrens
    scenario.ana.post(f"/batches/{batch}/undo")
    assert scenario.find_clips(**scenario.box, label="Wren", count=2) == {(scenario.night, 6), (scenario.night, 24)}


def test_an_uploaded_example_is_searched_by_its_loudest_part(server):
    scenario = create_search_project(server)

    def upload_example(content):
        return scenario.ana.request_json(
            "POST", f"/projects/{scenario.project}/search/examples", files={"file": ("x.wav", content)}
        )["id"]

    assert scenario.find_clips(
        example_id=upload_example(make_song_wav(8, wren=[2, 4, 6], seed=5)), count=5
    ) == scenario.wrens | {(scenario.dawn, 0)}
    assert "silent" in scenario.post_search(example_id=upload_example(encode_wav(np.zeros(30_000)))).json()["detail"]
    assert scenario.post_search(example_id=upload_example(b"not a sound")).status_code == 409
    assert scenario.post_search(example_id=upload_example(encode_wav(np.array([0.1, -0.1, 0.2])))).status_code == 200
    assert len(scenario.ana.items(f"/projects/{scenario.project}/recordings")) == 2


def test_a_search_that_cannot_work_says_why(server):
    scenario = create_search_project(server)
    elsewhere = scenario.ana.upload(scenario.ana.create_project())
    for body, status, code in [
        ({}, 422, "search-source-ambiguous"),
        (scenario.box | {"species": "Wren"}, 422, "search-source-ambiguous"),
        ({"species": "Eurasian Wren"}, 422, "birdnet-required"),
        (scenario.box | {"start_s": 99, "end_s": 100}, 422, "span-outside-recording"),
        (scenario.box | {"low_hz": 20_000, "high_hz": 21_000}, 422, "band-outside-recording"),
        (scenario.box | {"count": 5000}, 422, "field-invalid"),
        (scenario.box | {"recording_id": elsewhere}, 404, "recording-not-found"),
        (scenario.box | {"yes": [make_clip(elsewhere, 0)]}, 404, "recording-not-found"),
    ]:
        response = scenario.post_search(**body)
        assert (response.status_code, get_error_code(response)) == (status, code), response.text


def test_muted_speech_is_neither_found_nor_searched_by(server):
    scenario = create_search_project(server)
    scenario.ana.post(f"/recordings/{scenario.night}/speech", start_s=7, end_s=8)
    assert (scenario.night, 6) not in scenario.find_clips(**scenario.box, count=100)
    scenario.ana.post(f"/recordings/{scenario.dawn}/speech", start_s=0, end_s=3)
    assert "muted" in scenario.post_search(**scenario.box).json()["detail"]


def test_a_no_in_a_grid_marks_one_label_absent_and_a_later_answer_replaces_it(server):
    ana = server.create_user()
    project = ana.create_project()
    recording = ana.upload(project)
    submit_answers(ana, project, [make_clip(recording, 3)], "yes")
    assert [item["extent"] for item in ana.items(f"/recordings/{recording}/annotations")] == ["clip"]
    submit_answers(ana, project, [make_clip(recording, 3)], "no")
    assert ana.items(f"/recordings/{recording}/annotations") == []
    assert [item["labels"] for item in ana.items(f"/recordings/{recording}/reviews")] == [["Wren"]]

    stray = [
        make_clip(recording, 6) | {"answer": "yes"},
        make_clip(ana.upload(ana.create_project()), 0) | {"answer": "yes"},
    ]
    assert ana.http.post(f"/projects/{project}/answers", json={"label": "Wren", "clips": stray}).status_code == 404
    assert ana.items(f"/recordings/{recording}/annotations") == []


def test_answers_take_a_label_by_its_name_or_by_its_id_in_this_project(server):
    ana = server.create_user()
    project = ana.create_project()
    path, clips = f"/projects/{project}/answers", [make_clip(ana.upload(project), 3) | {"answer": "yes"}]
    owl = ana.post(path, label="Owl", clips=clips)["label_id"]
    assert ana.post(path, label_id=owl, clips=clips)["label_id"] == owl
    foreign = ana.items(f"/projects/{ana.create_project()}/labels")[0]["id"]
    for label, status in (({}, 422), ({"label": "Owl", "label_id": owl}, 422), ({"label_id": foreign}, 404)):
        assert ana.http.post(path, json={"clips": clips, **label}).status_code == status
