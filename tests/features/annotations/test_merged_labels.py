"""Decisions and reviews made while labels are merged."""

import csv

import pytest


@pytest.fixture
def merged(server):
    ana = server.create_user()
    project_id = ana.create_project(["Wren", "Robin"])
    recording = f"/recordings/{ana.upload(project_id, duration_s=9)}"
    server.run_jobs()
    ana.post(f"{recording}/annotations", start_s=7, end_s=8, label="Robin")
    ana.post(f"{recording}/reviews", start_s=6, end_s=9)
    robin = f"/labels/{ana.items(f'/projects/{project_id}/labels')[1]['id']}"
    ana.post(f"{robin}/merge", into="Wren")
    return ana, project_id, recording, robin


def read_export(person, project_id, format):
    text = person.http.get(f"/projects/{project_id}/export", params={"format": format}).text
    return list(csv.DictReader(text.splitlines()))


def get_states(person, project_id, label):
    return "".join(row[label] or "?" for row in read_export(person, project_id, "windows"))


def test_separating_leaves_a_label_unknown_only_where_the_merged_one_was_present_meanwhile(merged):
    ana, project_id, recording, robin = merged
    ana.post(f"{recording}/annotations", start_s=1, end_s=2, label="Wren")
    for start_s in (0, 3):
        ana.post(f"{recording}/reviews", start_s=start_s, end_s=start_s + 3)
    ana.post(f"{robin}/separate")

    assert [get_states(ana, project_id, label) for label in ("Wren", "Robin")] == ["100", "?01"]


def test_a_box_that_names_a_merged_label_has_that_label_after_separating(merged):
    ana, project_id, recording, robin = merged
    assert ana.post(f"{recording}/annotations", start_s=1, end_s=2, label="Robin")["label"] == "Wren"
    ana.request_json("POST", f"/projects/{project_id}/imports", files={"file": ("dawn.txt", "4\t5\tRobin\n")})
    ana.post(f"{robin}/separate")

    assert [row["label"] for row in read_export(ana, project_id, "csv")] == ["Robin"] * 3


def test_a_no_to_a_merged_label_rules_out_each_alias(merged):
    ana, project_id, recording, robin = merged
    ana.post(f"{recording}/decisions", start_s=6, end_s=9, label="Wren", present=False)
    assert (get_states(ana, project_id, "Wren"), read_export(ana, project_id, "csv")) == ("??0", [])

    ana.post(f"{robin}/separate")
    assert get_states(ana, project_id, "Robin") == "??0"


def test_separating_rewrites_no_review_and_leaves_its_undo_working(merged, server):
    ana, project_id, recording, robin = merged
    bo = ana.add_screened_member(project_id, server.create_user("bo"))
    clip = {"recording_id": int(recording.rpartition("/")[2]), "start_s": 0, "end_s": 3, "answer": "yes"}
    answer = bo.post(f"/projects/{project_id}/answers", label="Wren", clips=[clip])
    batch_count = len(ana.items(f"/projects/{project_id}/history"))
    ana.post(f"{robin}/separate")
    assert len(ana.items(f"/projects/{project_id}/history")) == batch_count
    assert [get_states(ana, project_id, label) for label in ("Wren", "Robin")] == ["1?0", "??1"]

    bo.post(f"/batches/{answer['batch_id']}/undo")
    assert get_states(ana, project_id, "Wren") == "??0"


def test_a_review_made_while_apart_survives_merging_and_separating_again(merged):
    ana, project_id, recording, robin = merged
    ana.post(f"{robin}/separate")
    ana.post(f"{recording}/annotations", start_s=1, end_s=2, label="Wren")
    ana.post(f"{recording}/reviews", start_s=0, end_s=6)
    ana.post(f"{robin}/merge", into="Wren")
    ana.post(f"{robin}/separate")

    assert get_states(ana, project_id, "Robin") == "001"


def test_separating_inverts_one_merge_of_a_tree_and_restores_its_shortcut(server):
    ana = server.create_user()
    project_id = ana.create_project(["Robin", "Blackbird", "Thrush"])
    recording = f"/recordings/{ana.upload(project_id)}"
    server.run_jobs()
    robin, blackbird, _ = labels = ana.items(f"/projects/{project_id}/labels")
    ana.post(f"{recording}/annotations", start_s=1, end_s=2, label="Robin")
    ana.post(f"/labels/{robin['id']}/merge", into="Blackbird")
    ana.post(f"/labels/{blackbird['id']}/merge", into="Thrush")
    ana.post(f"/projects/{project_id}/labels", names=["Owl"])
    assert ana.items(f"{recording}/annotations")[0]["label"] == "Thrush"

    ana.post(f"/labels/{blackbird['id']}/separate")
    assert ana.items(f"{recording}/annotations")[0]["label"] == "Blackbird"
    ana.post(f"/labels/{robin['id']}/separate")
    assert ana.items(f"/projects/{project_id}/labels")[:3] == labels


def test_relabelling_a_merged_box_and_changing_it_back_keeps_its_alias(merged):
    ana, project_id, recording, robin = merged
    [box] = ana.items(f"{recording}/annotations")
    ana.patch(f"/annotations/{box['id']}", version=1, label="Owl")
    ana.patch(f"/annotations/{box['id']}", version=2, label_id=box["label_id"])
    ana.post(f"{robin}/separate")

    assert [row["label"] for row in read_export(ana, project_id, "csv")] == ["Robin"]


def test_a_page_that_loaded_a_label_before_its_merge_draws_and_reviews_only_that_label(merged):
    ana, project_id, recording, robin = merged
    robin_id = int(robin.rpartition("/")[2])
    assert ana.post(f"{recording}/annotations", start_s=1, end_s=2, label_id=robin_id)["label"] == "Wren"
    ana.post(f"{recording}/reviews", start_s=0, end_s=6, label_ids=[robin_id])
    ana.post(f"{robin}/separate")

    assert [get_states(ana, project_id, label) for label in ("Wren", "Robin")] == ["??0", "101"]


def test_a_yes_on_a_merged_box_confirms_the_alias_that_it_has(merged):
    ana, project_id, recording, robin = merged
    ana.post(f"{recording}/decisions", start_s=7, end_s=8, label="Wren", present=True)
    ana.post(f"{robin}/separate")

    assert [get_states(ana, project_id, label) for label in ("Wren", "Robin")] == ["??0", "??1"]


def test_an_alias_that_came_along_with_another_stays_unknown_where_that_one_was_present(merged):
    ana, project_id, recording, robin = merged
    box = ana.post(f"{recording}/annotations", start_s=1, end_s=2, label="Wren")
    ana.post(f"{recording}/reviews", start_s=0, end_s=3)
    ana.post(f"/projects/{project_id}/labels", names=["Songbird"])
    ana.post(f"/labels/{box['label_id']}/merge", into="Songbird")
    for label in (f"/labels/{box['label_id']}", robin):
        ana.post(f"{label}/separate")

    assert get_states(ana, project_id, "Robin") == "??1"


def test_a_no_to_one_alias_is_exported_as_no_review_of_the_whole(merged):
    ana, project_id, recording, robin = merged
    ana.post(f"{robin}/separate")
    ana.post(f"{recording}/decisions", start_s=0, end_s=3, label="Robin", present=False)
    ana.post(f"{robin}/merge", into="Wren")
    ana.post(f"{recording}/decisions", start_s=3, end_s=6, label="Wren", present=False)

    assert sorted(float(row["start_s"]) for row in read_export(ana, project_id, "reviews")) == [3, 6]
