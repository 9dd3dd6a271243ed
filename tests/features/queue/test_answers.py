"""An answer is checked against who holds the clip, and against the labels and the stored answer that they saw."""

import csv
import io
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from callbox.features.queue.tables import Clip, Offer
from callbox.storage.schema import get_utc_now
from tests.features.queue.projects import take_all_clips, take_clip
from tests.support.problems import get_error_code


def create_project(server, *, duration_s=3, name="20240501_120000.wav"):
    ana = server.create_user("ana")
    project_id = ana.create_project(["Wren", "Robin"])
    recording_id = ana.upload(project_id, duration_s=duration_s, name=name)
    bo = ana.add_screened_member(project_id, server.create_user("bo"))
    server.run_jobs()
    return SimpleNamespace(ana=ana, bo=bo, id=project_id, path=f"/projects/{project_id}", recording_id=recording_id)


def post_answer(person, clip, **body):
    return person.post(f"/queue/{clip['id']}/answer", **{"present": []} | body)


def expire_leases(server):
    with server.backend.write() as session:
        session.execute(update(Offer).values(held_until=get_utc_now()))


def export_first_window(project):
    """Return "1", "0" or "" (unknown) by label name."""
    text = project.ana.http.get(f"{project.path}/export", params={"format": "windows"}).raise_for_status().text
    row = next(csv.DictReader(io.StringIO(text)), {})
    return {label["name"]: row.get(label["name"], "") for label in project.ana.items(f"{project.path}/labels")}


def add_label(project, name):
    return project.ana.post(f"{project.path}/labels", names=[name])["items"][0]["id"]


def test_a_stale_version_gets_a_conflict_unless_the_answer_is_the_same(any_server):
    project = create_project(any_server)
    ana, clip = project.ana, take_clip(project.ana, project.id)
    first = post_answer(ana, clip, present=["Wren"], version=clip["version"])

    conflict = ana.http.post(f"/queue/{clip['id']}/answer", json={"present": ["Robin"], "version": clip["version"]})
    assert (conflict.status_code, get_error_code(conflict)) == (409, "version-conflict")
    assert conflict.json()["current"] == {"version": first["version"], "present": ["Wren"], "unsure": []}
    assert post_answer(ana, clip, present=["Wren"], version=clip["version"]) == first
    assert export_first_window(project) == {"Wren": "1", "Robin": "0"}

    post_answer(ana, clip, present=["Robin"], version=first["version"])
    assert export_first_window(project) == {"Wren": "0", "Robin": "1"}
    restored = ana.post(f"/queue/{clip['id']}/undo")
    assert (restored["state"], restored["batch_id"], restored["present"]) == ("answered", first["batch_id"], ["Wren"])
    assert ana.post(f"/queue/{clip['id']}/undo")["state"] == "held"
    assert export_first_window(project) == {"Wren": "", "Robin": ""}


def test_an_answer_from_a_grid_is_not_replaced_unseen(server):
    project = create_project(server)
    ana, clip = project.ana, take_clip(project.ana, project.id)
    span = {name: clip[name] for name in ("recording_id", "start_s", "end_s")}
    ana.post(f"{project.path}/answers", label="Wren", clips=[span | {"answer": "yes"}])

    assert ana.http.post(f"/queue/{clip['id']}/answer", json={"version": clip["version"]}).status_code == 409
    post_answer(ana, clip, present=["Wren"], version=clip["version"])
    assert export_first_window(project) == {"Wren": "1", "Robin": "0"}


@pytest.mark.parametrize("checked", [None, ["Wren", "Robin"]])
def test_a_label_added_merged_or_separated_since_the_clip_was_taken_stays_unknown(server, checked):
    project = create_project(server)
    ana, separated_id = project.ana, add_label(project, "Separated")
    ana.post(f"/labels/{separated_id}/merge", into="Wren")
    clip = take_clip(ana, project.id)
    add_label(project, "Added")
    ana.post(f"/labels/{(merged_id := add_label(project, 'Merged'))}/merge", into="Robin")
    ana.post(f"/labels/{separated_id}/separate")
    post_answer(ana, clip, checked=checked)

    assert export_first_window(project) == {"Wren": "0", "Robin": "", "Separated": "", "Added": ""}
    ana.post(f"/labels/{merged_id}/separate")
    assert export_first_window(project)["Merged"] == ""


@pytest.mark.parametrize("is_selected_label_the_alias", [False, True])
def test_a_selection_implies_nothing_about_a_label_merged_with_it_since(server, is_selected_label_the_alias):
    project = create_project(server)
    ana, clip = project.ana, take_clip(project.ana, project.id)
    wren_id, owl_id = add_label(project, "Wren"), add_label(project, "Owl")
    alias_id, target = (wren_id, "Owl") if is_selected_label_the_alias else (owl_id, "Wren")
    ana.post(f"/labels/{alias_id}/merge", into=target)
    post_answer(ana, clip, present=["Wren"])
    ana.post(f"/labels/{alias_id}/separate")

    assert export_first_window(project) == {"Wren": "1", "Robin": "0", "Owl": ""}
    assert take_clip(ana, project.id)["present"] == ["Wren"]


def test_labels_that_were_all_shown_are_absent_when_merged(server):
    project = create_project(server)
    ana = project.ana
    ana.post(f"/labels/{add_label(project, 'Alias')}/merge", into="Wren")
    owl_id = add_label(project, "Owl")
    clip = take_clip(ana, project.id)
    ana.post(f"/labels/{owl_id}/merge", into="Robin")
    post_answer(ana, clip)

    assert export_first_window(project) == {"Wren": "0", "Robin": "0"}
    assert take_clip(ana, project.id) is None


def test_a_skip_cannot_be_undone_once_a_colleague_has_the_clip(any_server):
    project = create_project(any_server)
    ana, bo, clip = project.ana, project.bo, take_clip(project.ana, project.id)
    ana.post(f"/queue/{clip['id']}/skip")
    passed_clip = take_clip(bo, project.id)

    response = ana.http.post(f"/queue/{clip['id']}/undo")
    assert (response.status_code, get_error_code(response)) == (409, "clip-taken-over")
    assert "passed to bo" in response.json()["detail"]
    assert post_answer(bo, passed_clip)["notice"] is None
    assert "answered by bo" in ana.http.post(f"/queue/{clip['id']}/undo").json()["detail"]


def test_a_renewal_keeps_a_clip_and_both_people_learn_of_a_late_answer(any_server):
    project = create_project(any_server)
    ana, bo, clip = project.ana, project.bo, take_clip(project.ana, project.id)
    expire_leases(any_server)
    assert ana.post(f"/queue/{clip['id']}/renew")["notice"] is None
    assert take_clip(bo, project.id) is None

    expire_leases(any_server)
    passed_clip = take_clip(bo, project.id)
    assert ana.post(f"/queue/{clip['id']}/renew")["notice"] == "The clip has passed to bo."
    assert bo.post(f"/queue/{passed_clip['id']}/renew")["notice"] is None
    assert "passed to bo" in post_answer(ana, clip, present=["Wren"])["notice"]
    assert bo.post(f"/queue/{passed_clip['id']}/renew")["notice"] == "The clip has been answered by ana."
    assert "answered by ana" in post_answer(bo, passed_clip, present=["Wren"])["notice"]
    assert {review["author"] for review in ana.items(f"/recordings/{project.recording_id}/reviews")} == {"ana", "bo"}


@pytest.mark.parametrize("is_ranked", [False, True])
def test_answered_clips_are_offered_once_more_for_a_new_label(any_server, is_ranked):
    project = create_project(any_server, duration_s=6)
    ana = project.ana
    for clip in take_all_clips(ana, project.id):
        post_answer(ana, clip, present=["Wren"], unsure=["Robin"])
    assert take_clip(ana, project.id) is None
    add_label(project, "Owl")
    ana.put(f"{project.path}/queue/plan", focus=["Robin"])
    assert take_clip(ana, project.id) is None
    ana.put(f"{project.path}/queue/plan", focus=["Owl"])
    if is_ranked:
        any_server.run_jobs()

    clips = take_all_clips(ana, project.id)
    assert sorted(clip["start_s"] for clip in clips) == [0, 3]
    for clip in clips:
        assert (clip["present"], clip["unsure"], clip["reason"] != "unranked") == (["Wren"], ["Robin"], is_ranked)
        post_answer(ana, clip, unsure=["Owl"], checked=["Owl"])
    assert export_first_window(project) == {"Wren": "1", "Robin": "", "Owl": ""}
    any_server.run_jobs()
    assert take_clip(ana, project.id) is None
    assert take_clip(project.bo, project.id) is None


def test_a_window_that_was_offered_again_gets_one_second_opinion(server):
    project = create_project(server)
    ana, bo = project.ana, project.bo
    ana.patch(project.path, second_share=1)
    post_answer(ana, take_clip(ana, project.id))
    add_label(project, "Owl")
    post_answer(ana, take_clip(ana, project.id))

    assert len(take_all_clips(bo, project.id)) == 1


def test_a_window_is_a_random_sample_only_for_the_labels_that_it_was_drawn_for(server):
    project = create_project(server)
    ana, clip = project.ana, take_clip(project.ana, project.id)
    with server.backend.write() as session:
        session.execute(update(Clip).values(reason="random"))
    post_answer(ana, clip, present=["Wren"])
    add_label(project, "Owl")
    post_answer(ana, take_clip(ana, project.id), present=["Wren", "Owl"])
    ana.get(f"{project.path}/learning")
    server.run_jobs()

    labels = ana.get(f"{project.path}/learning")["labels"]
    sample_sizes = {label["label"]: label["random_clips"]["recall"]["total"] for label in labels}
    assert sample_sizes == {"Wren": 1, "Robin": 0, "Owl": 0}


@pytest.mark.parametrize(
    ("plan", "expected_notice"),
    [
        ({"from_time": "13:00"}, "outside the limits"),
        ({"site_ids": [0], "strategy": "coreset"}, "the plan has changed"),
        ({"focus": ["Robin"]}, "the plan has changed"),
    ],
)
def test_a_new_plan_withdraws_held_clips_and_a_late_answer_is_kept(server, plan, expected_notice):
    project = create_project(server)
    ana, clip = project.ana, take_clip(project.ana, project.id)
    ana.put(f"{project.path}/queue/plan", until="2024-05-01")
    assert ana.post(f"/queue/{clip['id']}/renew")["notice"] is None
    ana.put(f"{project.path}/queue/plan", **plan)

    assert expected_notice in ana.post(f"/queue/{clip['id']}/renew")["notice"]
    post_answer(ana, clip, present=["Wren"])
    assert export_first_window(project) == {"Wren": "1", "Robin": "0"}
    assert take_clip(project.bo, project.id) is None


def test_a_second_opinion_waits_while_it_is_outside_the_limits(server):
    project = create_project(server)
    ana = project.ana
    ana.patch(project.path, second_share=1)
    post_answer(ana, take_clip(ana, project.id))

    ana.put(f"{project.path}/queue/plan", from_time="13:00")
    assert take_clip(project.bo, project.id) is None
    ana.put(f"{project.path}/queue/plan")
    assert take_clip(project.bo, project.id)["start_s"] == 0


def test_an_unchanged_selection_stays_on_its_own_label_after_a_merge(server):
    project = create_project(server)
    ana, wren_id = project.ana, add_label(project, "Wren")
    post_answer(ana, take_clip(ana, project.id), present=["Wren"])
    ana.post(f"/labels/{wren_id}/merge", into="Robin")
    add_label(project, "Owl")
    clip = take_clip(ana, project.id)
    post_answer(ana, clip, present=clip["present"], version=clip["version"])
    ana.post(f"/labels/{wren_id}/separate")

    states = export_first_window(project)
    assert (states["Wren"], states["Robin"] == "1", states["Owl"]) == ("1", False, "0")


def test_an_answer_that_was_undone_and_redone_in_the_history_can_be_undone_in_the_queue(server):
    project = create_project(server)
    ana, clip = project.ana, take_clip(project.ana, project.id)
    batch_id = post_answer(ana, clip, present=["Wren"])["batch_id"]
    undo_id = ana.post(f"/batches/{batch_id}/undo")["batch_id"]
    ana.post(f"/batches/{undo_id}/undo")

    assert ana.post(f"/queue/{clip['id']}/undo")["state"] == "held"
    assert export_first_window(project) == {"Wren": "", "Robin": ""}
