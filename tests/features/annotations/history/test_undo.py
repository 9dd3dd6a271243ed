import pytest

from tests.support.problems import get_error_code


@pytest.fixture
def members(any_server):
    ana = any_server.create_user("ana")
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    any_server.run_jobs()
    return ana, ana.add_screened_member(project_id, any_server.create_user("bo")), f"/recordings/{recording_id}"


def draw_box(person, recording, **fields):
    return person.post(f"{recording}/annotations", **{"start_s": 1, "end_s": 2, "label": "Wren"} | fields)


def undo_batch(person, batch_id):
    return person.post(f"/batches/{batch_id}/undo")


def test_undoing_an_undo_redoes_and_asking_twice_does_it_once(members):
    ana, _, recording = members
    undone = undo_batch(ana, draw_box(ana, recording)["batch_id"])
    assert ana.items(f"{recording}/annotations") == []

    redone = undo_batch(ana, undone["batch_id"])
    assert undo_batch(ana, undone["batch_id"]) == {"batch_id": redone["batch_id"], "changed": 0, "kept": 0}
    assert [annotation["label"] for annotation in ana.items(f"{recording}/annotations")] == ["Wren"]


def test_an_undo_keeps_what_a_colleague_has_edited_since(members):
    ana, bo, recording = members
    box = draw_box(ana, recording)
    bo.patch(f"/annotations/{box['id']}", version=1, note="two birds")

    assert undo_batch(ana, box["batch_id"])["kept"] == 1
    assert ana.items(f"{recording}/annotations")[0]["note"] == "two birds"


def test_only_its_author_or_an_owner_undoes_a_batch(members):
    ana, bo, recording = members
    assert bo.http.post(f"/batches/{draw_box(ana, recording)['batch_id']}/undo").status_code == 403
    assert undo_batch(ana, draw_box(bo, recording)["batch_id"])["changed"] == 1


def test_a_stale_edit_is_rejected_with_what_is_there_now(members):
    ana, bo, recording = members
    box = draw_box(ana, recording)
    bo.patch(f"/annotations/{box['id']}", version=1, label="Robin")
    response = ana.http.patch(f"/annotations/{box['id']}", json={"version": 1, "end_s": 3})

    assert (response.status_code, get_error_code(response)) == (409, "version-conflict")
    assert (response.json()["current"]["label"], response.json()["current"]["end_s"]) == ("Robin", 2)
    assert ana.http.delete(f"/annotations/{box['id']}", params={"version": 1}).status_code == 409


def test_a_deleted_annotation_can_be_restored(members):
    ana, _, recording = members
    box = draw_box(ana, recording)
    deleted = ana.delete(f"/annotations/{box['id']}", version=1)
    assert ana.items(f"{recording}/annotations") == []

    ana.patch(f"/annotations/{box['id']}", version=deleted["version"], deleted=False)
    assert [annotation["id"] for annotation in ana.items(f"{recording}/annotations")] == [box["id"]]


def test_a_decision_needs_a_reviewer(members):
    ana, bo, recording = members
    decision = {"start_s": 0, "end_s": 3, "label": "Wren", "present": True}
    assert bo.http.post(f"{recording}/decisions", json=decision).status_code == 403
    assert ana.post(f"{recording}/decisions", **decision)["author"] == "ana"
