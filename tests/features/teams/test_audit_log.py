import hashlib
import io
import json
import zipfile

from callbox.features.snapshots import tasks as snapshot_tasks
from callbox.storage.schema import get_utc_now


def test_an_annotation_shows_who_did_what(team):
    box = team.draw_box(team.bo)
    team.cy.patch(f"/annotations/{box['id']}", version=1, label="Robin")
    team.dee.post(f"{team.recording}/decisions", start_s=0, end_s=3, label="Robin", present=True)

    steps = team.bo.items(f"/annotations/{box['id']}/history")
    assert [(item["author"], item["kind"], item["after"].get("label")) for item in steps] == [
        ("bo", "draw", "Wren"),
        ("cy", "edit", "Robin"),
        ("dee", "decision", None),
    ]


def test_an_open_page_is_told_only_what_has_changed(team):
    team.draw_box(team.bo)
    edited = team.draw_box(team.bo)
    after = team.cy.get(f"{team.recording}/changes")["batch_id"]
    team.bo.delete(f"/annotations/{edited['id']}", version=1)

    changes = team.cy.get(f"{team.recording}/changes", after=after)
    assert ([(item["id"], item["deleted"]) for item in changes["annotations"]], changes["reviews"]) == (
        [(edited["id"], True)],
        False,
    )
    assert team.cy.get(f"{team.recording}/changes", after=changes["batch_id"])["annotations"] == []


def test_a_revert_reverses_one_person_in_one_period_and_can_be_undone(any_team):
    team = any_team
    team.draw_box(team.bo, label="Before")
    relabelled, deleted = team.draw_box(team.cy, label="Cy one"), team.draw_box(team.cy, label="Cy two")
    since = get_utc_now().isoformat()
    for version, label in enumerate(["Wrong", "Worse"], start=1):
        team.bo.patch(f"/annotations/{relabelled['id']}", version=version, label=label)
    team.bo.delete(f"/annotations/{deleted['id']}", version=1)
    team.bo.patch(f"/annotations/{team.draw_box(team.bo)['id']}", version=1, label="Own")
    team.bo.delete(f"/annotations/{team.draw_box(team.bo)['id']}", version=1)
    team.cy.patch(f"/annotations/{team.draw_box(team.bo, label='Adopted')['id']}", version=1, note="checked")
    period = {"user_id": team.bo.id, "since": since, "until": get_utc_now().isoformat()}
    team.draw_box(team.bo, label="After")
    labels_before = team.list_box_labels()

    dry_run = team.ana.post(f"{team.project}/reverts", **period, dry_run=True)
    assert team.list_box_labels() == labels_before
    done = team.ana.post(f"{team.project}/reverts", **period)
    assert dry_run == done | {"batch_id": None} == {"batch_id": None, "actions": 8, "changed": 3, "kept": 1}
    assert team.list_box_labels() == ["Adopted", "After", "Before", "Cy one", "Cy two"]

    undone = team.ana.post(f"/batches/{done['batch_id']}/undo")
    assert team.list_box_labels() == labels_before
    assert not any(item["undone"] for item in team.ana.items(f"{team.project}/history", user_id=team.bo.id))
    team.ana.post(f"/batches/{undone['batch_id']}/undo")
    assert team.list_box_labels() == ["Adopted", "After", "Before", "Cy one", "Cy two"]


def test_undoing_a_reverted_action_does_not_bring_it_back(team):
    box = team.draw_box(team.bo)
    team.ana.post(f"{team.project}/reverts", user_id=team.bo.id)
    revert_id = team.bo.post(f"/batches/{box['batch_id']}/undo")["batch_id"]

    assert team.bo.http.post(f"/batches/{revert_id}/undo").status_code == 403
    assert team.list_box_labels() == []


def test_reverted_answers_return_to_the_queue_and_leave_it_again(team):
    starts = {team.answer_clip(team.bo, "Wren")["start_s"] for _ in range(4)}
    assert team.claim_clip(team.cy) is None
    done = team.ana.post(f"{team.project}/reverts", user_id=team.bo.id)

    assert team.bo.get(f"{team.project}/my-work")["me"]["answers"] == 0
    assert team.claim_clip(team.cy)["start_s"] in starts
    team.ana.post(f"/batches/{done['batch_id']}/undo")
    assert team.claim_clip(team.dee) is None
    assert team.bo.get(f"{team.project}/my-work")["me"]["answers"] == 4


def test_a_snapshot_is_consistent_and_never_changes(any_team, monkeypatch):
    team = any_team
    team.draw_box(team.bo)
    version = team.ana.post(f"{team.project}/versions", name="Spring report")
    real_zip_chunks = snapshot_tasks.stream_zip

    def draw_then_zip(files):
        team.draw_box(team.cy, label="Robin")
        return real_zip_chunks(files)

    monkeypatch.setattr(snapshot_tasks, "stream_zip", draw_then_zip)
    team.server.run_jobs()
    team.ana.post(f"{team.project}/reverts", user_id=team.bo.id)

    content = team.dee.http.get(f"/versions/{version['id']}/archive").content
    archive = zipfile.ZipFile(io.BytesIO(content))
    table = archive.read("annotations.csv").decode()
    assert ("Wren" in table, "Robin" in table) == (True, False)
    assert json.loads(archive.read("version.json"))["version"] == "Spring report"
    [listed] = team.bo.items(f"{team.project}/versions")
    assert (listed["sha256"], listed["annotations"]) == (hashlib.sha256(content).hexdigest(), 1)
    assert team.ana.http.post(f"{team.project}/versions", json={"name": "spring  report"}).status_code == 409


def test_the_history_says_where_each_single_action_was(team):
    box = team.draw_box(team.bo, start_s=4, end_s=5)
    team.bo.delete(f"/annotations/{box['id']}", version=1)
    team.bo.post(f"{team.recording}/reviews", start_s=0, end_s=3)
    location = {"recording_id": team.recording_id, "recording": "dawn.wav"}
    assert [action["place"] for action in team.bo.items(f"{team.project}/history")] == [
        location | {"start_s": 0, "end_s": 3, "labels": []},
        *[location | {"start_s": 4, "end_s": 5, "labels": ["Wren"]}] * 2,
    ]


def test_not_found_messages_use_the_public_resource_names(team):
    assert team.ana.http.get("/versions/999/archive").json()["detail"].startswith("There is no such version,")
    assert team.ana.http.delete("/pins/999").json()["detail"].startswith("There is no such example,")
