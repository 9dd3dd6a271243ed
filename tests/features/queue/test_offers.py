from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
from sqlalchemy import func, select, update

from callbox.features.projects.change_events import TRAIN
from callbox.features.projects.tables import ModelVersion
from callbox.features.queue.tables import Offer
from callbox.jobs.queue import get_latest_job
from callbox.jobs.tables import Job
from callbox.storage.schema import get_utc_now
from callbox_workers.runner import run_due_jobs
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.problems import get_error_code


def create_project(server, duration_s=12, labels=("Wren", "Robin")):
    ana = server.create_user("ana")
    project_id = ana.create_project(labels)
    recording_id = ana.upload(project_id, duration_s=duration_s)
    server.run_jobs()
    return ana, project_id, recording_id


def take_clip(person, project_id):
    return person.post(f"/projects/{project_id}/queue/next")


def post_answer(person, clip, **body):
    return person.post(f"/queue/{clip['id']}/answer", **{"present": []} | body)


def list_annotated_labels(person, recording_id):
    return sorted(
        (annotation["label"], annotation["sure"])
        for annotation in person.items(f"/recordings/{recording_id}/annotations")
    )


def test_an_answer_is_a_review_and_a_clip_annotation_per_label(any_server):
    ana, project_id, recording_id = create_project(any_server)
    clip = take_clip(ana, project_id)
    post_answer(ana, clip, present=["wren"], unsure=["Robin"])

    [review] = ana.items(f"/recordings/{recording_id}/reviews")
    assert (review["start_s"], review["end_s"], review["labels"]) == (clip["start_s"], clip["end_s"], ["Wren", "Robin"])
    assert list_annotated_labels(ana, recording_id) == [("Robin", False), ("Wren", True)]
    assert {
        (annotation["extent"], annotation["origin"])
        for annotation in ana.items(f"/recordings/{recording_id}/annotations")
    } == {("clip", "queue")}


def test_a_later_answer_replaces_the_earlier_one_and_spares_boxes(any_server):
    ana, project_id, recording_id = create_project(any_server)
    clip = take_clip(ana, project_id)
    ana.post(f"/recordings/{recording_id}/annotations", start_s=clip["start_s"], end_s=clip["end_s"], label="Owl")
    post_answer(ana, clip, present=["Wren"])
    post_answer(ana, clip, present=["Robin"])

    assert list_annotated_labels(ana, recording_id) == [("Owl", True), ("Robin", True)]
    assert len(ana.items(f"/recordings/{recording_id}/reviews")) == 1


def test_an_unknown_label_is_rejected_and_stores_nothing(server):
    ana, project_id, recording_id = create_project(server)
    response = ana.http.post(f"/queue/{take_clip(ana, project_id)['id']}/answer", json={"present": ["Wren", "Wern"]})

    assert response.status_code == 422
    assert "Wern" in response.json()["detail"]
    assert ana.items(f"/recordings/{recording_id}/reviews") == []


def test_a_label_that_was_not_on_show_is_not_reviewed(server):
    ana, project_id, recording_id = create_project(server)
    post_answer(ana, take_clip(ana, project_id), checked=["Wren"])

    assert ana.items(f"/recordings/{recording_id}/reviews")[0]["labels"] == ["Wren"]


def test_people_working_at_once_get_every_clip_once(any_server):
    ana, project_id, _ = create_project(any_server, duration_s=150)
    people = [ana, *(ana.add_screened_member(project_id, any_server.create_user(name)) for name in ("bo", "cy", "di"))]
    any_server.run_jobs_in_background()

    def label_all(person):
        starts = []
        while clip := take_clip(person, project_id):
            post_answer(person, clip)
            starts.append(clip["start_s"])
        return starts

    with ThreadPoolExecutor(4) as threads:
        starts = [start_s for person_starts in threads.map(label_all, people) for start_s in person_starts]
    assert sorted(starts) == [3.0 * window for window in range(50)]


def test_an_abandoned_clip_returns_and_a_late_answer_is_kept(any_server):
    ana, project_id, recording_id = create_project(any_server, duration_s=3)
    bo = ana.add_screened_member(project_id, any_server.create_user("bo"))
    abandoned = take_clip(ana, project_id)
    assert take_clip(bo, project_id) is None

    with any_server.backend.write() as session:
        session.execute(update(Offer).values(held_until=get_utc_now()))
    returned = take_clip(bo, project_id)
    assert returned["start_s"] == abandoned["start_s"]
    assert bo.http.post(f"/queue/{abandoned['id']}/answer", json={}).status_code == 404
    post_answer(bo, returned)
    post_answer(ana, abandoned)
    assert {review["author"] for review in ana.items(f"/recordings/{recording_id}/reviews")} == {"ana", "bo"}


def test_a_skipped_clip_goes_to_others_only(server):
    ana, project_id, _ = create_project(server, duration_s=3)
    bo = ana.add_screened_member(project_id, server.create_user("bo"))
    ana.post(f"/queue/{take_clip(ana, project_id)['id']}/skip")

    assert take_clip(ana, project_id) is None
    assert take_clip(bo, project_id)["start_s"] == 0


def test_undo_takes_the_answer_back_and_keeps_the_clip(any_server):
    ana, project_id, recording_id = create_project(any_server)
    clip = take_clip(ana, project_id)
    post_answer(ana, clip, present=["Wren"])

    assert ana.post(f"/queue/{clip['id']}/undo")["state"] == "held"
    assert list_annotated_labels(ana, recording_id) == []
    assert ana.items(f"/recordings/{recording_id}/reviews") == []
    post_answer(ana, clip, present=["Robin"])
    assert list_annotated_labels(ana, recording_id) == [("Robin", True)]


def test_a_span_reviewed_elsewhere_is_not_offered(server):
    ana, project_id, recording_id = create_project(server)
    ana.post(f"/recordings/{recording_id}/reviews", start_s=0, end_s=9)

    assert take_clip(ana, project_id)["start_s"] == 9
    assert take_clip(ana, project_id) is None


def test_a_short_last_window_is_not_offered(server):
    ana, project_id, _ = create_project(server, duration_s=3.02)

    assert take_clip(ana, project_id)["end_s"] == 3
    assert take_clip(ana, project_id) is None


def test_the_twentieth_answer_trains_a_new_model(server):
    ana, project_id, _ = create_project(server, duration_s=120)

    def count_models():
        server.run_jobs()
        with server.backend.read() as session:
            return session.scalar(select(func.count()).where(ModelVersion.kind == "classifier"))

    before = count_models()
    for _ in range(19):
        post_answer(ana, take_clip(ana, project_id), present=["Wren"])
    assert count_models() == before
    post_answer(ana, take_clip(ana, project_id))
    assert count_models() == before + 1


def test_the_twentieth_answer_asks_for_training_at_once_while_recordings_pour_in(server):
    ana, project_id, _ = create_project(server, duration_s=120)

    def is_deferred():
        with server.backend.read() as session:
            job = get_latest_job(session, TRAIN, project_id=project_id)
            return job.run_after - job.created_at > timedelta(minutes=30)

    with server.backend.write() as session:
        session.execute(
            update(Job).where(Job.name == TRAIN.name).values(started_at=get_utc_now() - timedelta(minutes=10))
        )
    for _ in range(4):
        ana.upload(project_id)
        run_due_jobs(server.backend, "embed", timeout_s=60)
        assert is_deferred()
        for _ in range(5):
            post_answer(ana, take_clip(ana, project_id))
    assert not is_deferred()


def test_nobody_waits_for_a_worker_to_refill_the_queue(server):
    ana, project_id, _ = create_project(server, duration_s=240)
    clips = []
    while clip := take_clip(ana, project_id):
        clips.append(clip)

    assert len({clip["start_s"] for clip in clips}) == 80
    assert clips[-1]["reason"] == "unranked"


def test_without_a_worker_every_recording_is_still_reached(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project([])
    recordings = [ana.upload(project_id, duration_s=1) for _ in range(9)]
    any_server.run_jobs()

    clips = iter(lambda: take_clip(ana, project_id), None)
    assert sorted(clip["recording_id"] for clip in clips) == recordings


def test_a_large_team_finds_ranked_clips_waiting_for_everyone_who_can_answer(server):
    ana, project_id, _ = create_project(server, duration_s=450)
    for number, role in enumerate(["annotator"] * 6 + ["viewer"]):
        ana.add_screened_member(project_id, server.create_user(f"member{number}"), role)
    ana.put(f"/projects/{project_id}/queue/plan")
    server.run_jobs()

    reasons = [take_clip(ana, project_id)["reason"] for _ in range(57)]
    assert reasons.index("unranked") == 56


def test_a_team_that_outran_the_model_gets_a_larger_refill(server):
    ana, project_id, _ = create_project(server, duration_s=450)
    for _ in range(45):
        take_clip(ana, project_id)
    server.run_jobs()

    reasons = [take_clip(ana, project_id)["reason"] for _ in range(91)]
    assert reasons.index("unranked") == 90


def test_a_clip_is_answered_on_the_channel_that_it_was_chosen_on_or_not_at_all(server):
    ana = server.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(
        project_id, encode_wav(np.column_stack([synthesize_tones(9), synthesize_tones(9, seed=1)]))
    )
    server.run_jobs()
    held = take_clip(ana, project_id)
    ana.post(f"/projects/{project_id}/embedding", channel=1)
    server.run_jobs()

    response = ana.http.post(f"/queue/{held['id']}/answer", json={})
    assert (response.status_code, get_error_code(response)) == (409, "channel-changed")
    post_answer(ana, take_clip(ana, project_id))
    assert [review["channel"] for review in ana.items(f"/recordings/{recording_id}/reviews")] == [1]
