from datetime import date, datetime, time, timedelta

import numpy as np
import pytest
from sqlalchemy import select

from callbox.features.accounts.tables import User
from callbox.features.annotations.history.service import get_batch_columns, start_batch
from callbox.features.annotations.tables import Rejection
from callbox.features.labels.tables import Label
from callbox.features.projects.model_versions import get_latest_classifier
from callbox.features.projects.tables import Project
from callbox.features.queue import tasks as queue_tasks
from callbox.features.queue.learning import tasks as learning_tasks
from callbox.features.queue.tables import StoredQueuePlan
from callbox.features.queue.time_limits import find_recordings_in_time_limits, find_windows_in_time_limits
from callbox.learning.classifiers.model import unpack_arrays
from callbox.learning.windows import WindowGrid
from tests.features.queue.projects import answer_correctly, create_call_project, review_all, take_all_clips, take_clip
from tests.support.problems import get_error_code


def load_training_data(server, project_id):
    """Return the latest model's targets and weights by window, for a project of one recording."""
    with server.backend.read() as session:
        data = unpack_arrays(
            server.backend.blobs.read(get_latest_classifier(session, session.get(Project, project_id)).data_blob)
        )
    rows = zip(
        data["targets"].tolist(), data["weights"].astype(float).round(1).tolist(), data["unreviewed"], strict=True
    )
    return dict(zip(data["window"].tolist(), rows, strict=True))


def test_each_persons_tenth_clip_is_random_however_often_the_queue_refills(server):
    ana, project_id, calls = create_call_project(server)
    bo = ana.add_screened_member(project_id, server.create_user("bo"))
    clips = {ana: [], bo: []}
    for turn in range(20):
        for person, person_clips in clips.items():
            person_clips.append(answer_correctly(person, take_clip(person, project_id), calls))
        if turn % 4 == 0:
            ana.put(f"/projects/{project_id}/queue/plan")
            server.run_jobs()

    for person_clips in clips.values():
        assert [turn for turn, clip in enumerate(person_clips, 1) if clip["reason"] == "random"] == [10, 20]
        assert not any(clip["explanation"] == "Chosen by the model." for clip in person_clips)


def test_a_few_boxes_are_enough_for_the_queue_to_suggest_their_label_except_on_random_clips(server):
    ana, project_id, calls = create_call_project(server)
    for recording_id, start_s in [location for location, label in calls.items() if label == "Wren"][:3]:
        ana.post(f"/recordings/{recording_id}/annotations", start_s=start_s + 1, end_s=start_s + 2, label="Wren")
    ana.put(f"/projects/{project_id}/queue/plan", strategy="ratio-max")
    server.run_jobs()

    clips = [take_clip(ana, project_id) for _ in range(36)]
    suggested = [calls.get((clip["recording_id"], clip["start_s"])) for clip in clips if clip["suggestions"]]
    assert len(suggested) >= 3
    assert set(suggested) == {"Wren"}

    ana.put(f"/projects/{project_id}/queue/plan", strategy="random")
    server.run_jobs()
    clips = [take_clip(ana, project_id) for _ in range(36)]
    assert any(calls.get((clip["recording_id"], clip["start_s"])) == "Wren" for clip in clips)
    assert not any(clip["suggestions"] for clip in clips)


def test_boxes_reviews_and_rejections_are_training_labels_and_the_unknown_is_masked(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(project_id, duration_s=18)
    any_server.run_jobs()
    ana.post(f"/recordings/{recording_id}/annotations", start_s=1, end_s=2, label="Wren")
    ana.post(f"/recordings/{recording_id}/annotations", start_s=4, end_s=5, label="Wren")
    ana.post(f"/recordings/{recording_id}/reviews", start_s=3, end_s=9, labels=["Wren"])
    with any_server.backend.write() as session:
        actor, project = session.scalar(select(User)), session.get(Project, project_id)
        wren = session.scalar(select(Label.id).where(Label.name == "Wren"))
        batch = start_batch(session, actor=actor, project=project, kind="reject")
        for start_s, label_id in [(0, wren), (10, wren), (13, None)]:
            location = {"recording_id": recording_id, "start_s": start_s, "end_s": start_s + 1}
            session.add(Rejection(**get_batch_columns(batch), **location, label_id=label_id))
    ana.put(f"/projects/{project_id}/queue/plan")
    any_server.run_jobs()

    assert load_training_data(any_server, project_id) == {
        0: ([1, 0], [1, 0], True),
        1: ([1, 0], [1, 0], False),
        2: ([0, 0], [1, 0], False),
        3: ([0, 0], [0.3, 0], True),
        4: ([0, 0], [0.1, 0.1], True),
    }


def test_the_birdnet_prior_makes_the_first_clips_useful(make_server, birdnet_path, shared_data):
    server = make_server(birdnet_path=birdnet_path)
    ana = server.create_user()
    project_id = ana.create_project(["Eastern Towhee", "Tractor", "Eurasian Golden Oriole"], embedder="birdnet")
    events = (shared_data / "nips4bplus/events.csv").read_text().splitlines()
    names = list(dict.fromkeys(line.split(",")[0] for line in events if "Oriolus oriolus" in line))[:6]
    for name in names:
        ana.upload(project_id, (shared_data / "nips4bplus/audio" / name).read_bytes(), name=name)
    server.run_jobs()

    suggested = [suggestion["label"] for clip in take_all_clips(ana, project_id) for suggestion in clip["suggestions"]]
    assert len(suggested) >= 3
    assert set(suggested) == {"Eurasian Golden Oriole"}


@pytest.mark.parametrize("refilled", [False, True])
def test_the_queue_keeps_to_sites_dates_and_hours_at_once(any_server, refilled):
    ana = any_server.create_user()
    project_id = ana.create_project()
    marsh = ana.post(f"/projects/{project_id}/sites", name="Marsh", zone="UTC-5")["id"]
    names = ["20240501_215954.wav", "20240502_015957.wav", "20240503_230000.wav", "untimed.wav", "20240501_230000.wav"]
    ids = [ana.upload(project_id, name=name) for name in names]
    any_server.run_jobs()
    ana.post(f"/projects/{project_id}/recordings/site", selection={"recording_ids": ids[:4]}, site_id=marsh)
    limits = {"site_ids": [marsh], "until": "2024-05-02", "from_time": "22:00", "to_time": "02:00"}
    ana.put(f"/projects/{project_id}/queue/plan", **limits)
    if refilled:
        any_server.run_jobs()

    offered = sorted((clip["recording_id"], clip["start_s"]) for clip in take_all_clips(ana, project_id))
    assert offered == [(ids[0], 6), (ids[0], 9), (ids[1], 0)]


def test_a_skipped_clip_waits_while_it_is_outside_the_limits(server):
    ana = server.create_user()
    project_id = ana.create_project()
    bo = ana.add_screened_member(project_id, server.create_user("bo"))
    ana.upload(project_id, name="20240501_120000.wav", duration_s=3)
    server.run_jobs()
    ana.post(f"/queue/{take_clip(ana, project_id)['id']}/skip")

    ana.put(f"/projects/{project_id}/queue/plan", from_time="13:00")
    assert take_clip(bo, project_id) is None
    ana.put(f"/projects/{project_id}/queue/plan")
    assert take_clip(bo, project_id)["start_s"] == 0


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({}, [1, 1, 1, 1]),
        ({"since": date(2024, 5, 2)}, [0, 0, 1, 1]),
        ({"until": date(2024, 5, 1)}, [1, 1, 0, 0]),
        ({"from_time": time(23)}, [0, 1, 0, 0]),
        ({"to_time": time(1)}, [0, 0, 1, 0]),
        ({"from_time": time(23), "to_time": time(0)}, [0, 1, 0, 0]),
        ({"from_time": time(0), "to_time": time(0)}, [1, 1, 1, 1]),
    ],
)
def test_a_long_recording_is_limited_window_by_window(limits, expected):
    assert (
        find_windows_in_time_limits(StoredQueuePlan(**limits), datetime(2024, 5, 1, 22), 3600 * np.arange(4.0)).tolist()
        == expected
    )


def test_a_focus_offers_what_is_unknown_for_those_labels(server):
    ana = server.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    server.run_jobs()
    ana.post(f"/recordings/{recording_id}/reviews", start_s=0, end_s=9, labels=["Wren"])

    assert ana.put(f"/projects/{project_id}/queue/plan", focus=["wren"], strategy="clustering")["focus"] == ["Wren"]
    server.run_jobs()
    assert [(clip["start_s"], clip["reason"]) for clip in take_all_clips(ana, project_id)] == [(9, "typical")]


def test_a_faulty_plan_or_a_lower_role_changes_nothing(server):
    ana = server.create_user()
    project_id = ana.create_project()
    bo = ana.add_screened_member(project_id, server.create_user("bo"), "reviewer")
    elsewhere = bo.post(f"/projects/{bo.create_project()}/sites", name="Hill")["id"]
    path = f"/projects/{project_id}/queue/plan"
    before = ana.put(path, strategy="coreset")
    faulty = [
        {"strategy": "best"},
        {"focus": ["Wern"]},
        {"since": "2024-05-02", "until": "2024-05-01"},
        {"from_time": "05:00", "to_time": "05:00"},
        {"from_time": "05:00Z"},
    ]

    responses = [ana.http.put(path, json=body) for body in faulty]
    assert {response.status_code for response in responses} == {422}
    assert {"dates-reversed", "time-range-empty"} <= set(map(get_error_code, responses))
    assert ana.http.put(path, json={"site_ids": [elsewhere]}).status_code == 404
    assert bo.http.put(path, json={}).status_code == 403
    assert bo.get(path) == before


def test_learning_is_computed_on_request_and_again_after_a_change(any_server):
    ana, project_id, calls = create_call_project(any_server)
    path = f"/projects/{project_id}/learning"
    for _ in range(10):
        answer_correctly(ana, take_clip(ana, project_id), calls)
    review_all(ana, calls)

    assert ana.http.get(path).status_code == 202
    any_server.run_jobs()
    learning = ana.get(path)
    wren = learning["labels"][0]
    assert (learning["current"], learning["windows"], learning["random_windows"]) == (True, 80, 1)
    assert (wren["label"], wren["present"], wren["absent"], wren["recordings"]) == ("Wren", 20, 60, 4)
    assert (wren["all_clips"]["recall"]["share"], wren["random_clips"]["recall"]["share"]) == (1, None)

    ana.post(f"/projects/{project_id}/labels", names=["Owl"])
    assert ana.http.get(path).status_code == 202
    any_server.run_jobs()
    assert [(label["label"], label["absent"]) for label in ana.get(path)["labels"]][2] == ("Owl", 0)


def test_a_replay_runs_in_slices_on_fully_reviewed_recordings_only(any_server, monkeypatch):
    monkeypatch.setattr(learning_tasks, "TIME_SLICE_S", 0)
    ana, project_id, calls = create_call_project(any_server)
    partly = ana.upload(project_id)
    any_server.run_jobs()
    ana.post(f"/recordings/{partly}/reviews", start_s=0, end_s=9)
    review_all(ana, calls)
    ana.post(f"/projects/{project_id}/labels", names=["Added later"])

    def run_replay(**body):
        replay_id = ana.post(f"/projects/{project_id}/replays", seeds=2, strategies=["default"], **body)["id"]
        assert ana.http.get(f"/replays/{replay_id}/report").status_code == 409
        any_server.run_jobs()
        return ana.get(f"/replays/{replay_id}")

    assert "this project has 0" in run_replay()["job"]["problem"]
    replay = run_replay(labels=["Wren", "Robin"])
    result = replay["result"]
    assert (result["pool_windows"], result["test_windows"], list(result["strategies"])) == (
        40,
        40,
        ["random", "default"],
    )
    assert result["ceiling"] > 0.9
    assert "Learning curves" in ana.http.get(f"/replays/{replay['id']}/report").text
    assert any_server.create_user("bo").http.get(f"/replays/{replay['id']}").status_code == 404


def test_cached_training_labels_follow_every_kind_of_change(any_server):
    ana, project_id, calls = create_call_project(any_server)
    first, second = sorted({recording_id for recording_id, _ in calls})[:2]

    def list_positive_windows():
        ana.put(f"/projects/{project_id}/queue/plan")
        any_server.run_jobs()
        with any_server.backend.read() as session:
            version = get_latest_classifier(session, session.get(Project, project_id))
        data = unpack_arrays(any_server.backend.blobs.read(version.data_blob))
        is_positive = data["targets"].any(axis=1)
        return sorted(
            zip(data["recording_id"][is_positive].tolist(), data["window"][is_positive].tolist(), strict=True)
        )

    box = ana.post(f"/recordings/{first}/annotations", start_s=1, end_s=2, label="Wren")
    assert list_positive_windows() == [(first, 0)]
    other = ana.post(f"/recordings/{second}/annotations", start_s=4, end_s=5, label="Wren")
    ana.patch(f"/annotations/{box['id']}", version=1, start_s=7, end_s=8)
    assert list_positive_windows() == [(first, 2), (second, 1)]
    ana.post(f"/batches/{other['batch_id']}/undo")
    assert list_positive_windows() == [(first, 2)]


@pytest.mark.parametrize("hours", [(None, None), (time(5), time(7)), (time(22), time(1)), (None, time(0, 1))])
@pytest.mark.parametrize("days", [(None, None), (date(2024, 5, 3), None), (date(2024, 5, 2), date(2024, 5, 3))])
def test_counting_recordings_within_limits_agrees_with_looking_at_every_window(hours, days):
    plan, grid = (
        StoredQueuePlan(from_time=hours[0], to_time=hours[1], since=days[0], until=days[1]),
        WindowGrid(3, 1.5, 1, 0),
    )
    rng = np.random.default_rng(0)
    starts = [datetime(2024, 5, 1) + timedelta(minutes=minutes) for minutes in rng.integers(0, 6000, 200).tolist()]
    durations_s = rng.choice([2.0, 60, 3600, 100_000], 200).tolist()
    expected = [
        find_windows_in_time_limits(plan, start, grid.get_starts(duration_s)).any()
        for start, duration_s in zip(starts, durations_s, strict=True)
    ]
    assert find_recordings_in_time_limits(plan, starts, durations_s, grid).tolist() == expected


def test_a_team_that_takes_many_clips_while_one_model_trains_gets_more_from_the_next(server, monkeypatch):
    ana, project_id, _ = create_call_project(server)
    monkeypatch.setattr(queue_tasks, "CLIPS_PER_REFILL", 2)
    monkeypatch.setattr(queue_tasks, "_CLIPS_PER_PERSON", 2)
    train = queue_tasks.training.train_classifier

    def train_while_clips_are_taken(*args, **options):
        monkeypatch.setattr(queue_tasks.training, "train_classifier", train)
        for _ in range(5):
            take_clip(ana, project_id)
        return train(*args, **options)

    monkeypatch.setattr(queue_tasks.training, "train_classifier", train_while_clips_are_taken)
    ana.put(f"/projects/{project_id}/queue/plan")
    server.run_jobs()

    assert "unranked" not in [take_clip(ana, project_id)["reason"] for _ in range(10)]


def test_a_replay_takes_recordings_that_an_annotator_reviewed_around_muted_time(server):
    ana, project_id, calls = create_call_project(server)
    bo = ana.add_screened_member(project_id, server.create_user("bo"))
    for recording in ana.items(f"/projects/{project_id}/recordings"):
        ana.post(f"/recordings/{recording['id']}/speech", start_s=0, end_s=0.01)
    review_all(bo, calls)
    replay_id = ana.post(f"/projects/{project_id}/replays", seeds=1, strategies=["default"])["id"]
    server.run_jobs()

    result = ana.get(f"/replays/{replay_id}")["result"]
    assert result["pool_windows"] + result["test_windows"] == 80 - len(ana.items(f"/projects/{project_id}/recordings"))
