"""Exports, counts, cases and agreement after edits, undo, revert and decisions."""

import csv
import io
import zipfile

import pytest
from playwright.sync_api import expect


def read_export(team, format, **params):
    response = team.ana.http.get(f"{team.project}/export", params={"format": format, **params})
    return list(csv.DictReader(response.text.splitlines()))


def get_states(team, label="Wren"):
    return "".join(row[label] or "?" for row in read_export(team, "windows"))


def list_cases(team):
    return team.dee.items(f"{team.project}/cases")


def list_statuses(team):
    return [annotation["status"] for annotation in team.ana.items(f"{team.recording}/annotations")]


def create_review(team, person, **fields):
    return person.post(f"{team.recording}/reviews", **{"start_s": 0, "end_s": 12} | fields)


def create_decision(team, present, **fields):
    body = {"start_s": 1, "end_s": 2, "label": "Wren", "present": present}
    return team.dee.post(f"{team.recording}/decisions", **body | fields)


REMOVALS = {
    "undo": lambda team, box: team.bo.post(f"/batches/{box['batch_id']}/undo"),
    "revert": lambda team, box: team.ana.post(f"{team.project}/reverts", user_id=team.bo.id),
    "delete": lambda team, box: team.bo.delete(f"/annotations/{box['id']}", version=1),
    "relabel": lambda team, box: team.bo.patch(f"/annotations/{box['id']}", version=1, label="Robin"),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_removing_an_endorsed_box_leaves_its_window_unknown_until_a_decision(team, removal):
    box = team.draw_box(team.bo)
    create_review(team, team.ana)
    REMOVALS[removal](team, box)

    assert get_states(team) == "?000"
    effort = [(row["start_s"], row["end_s"]) for row in read_export(team, "reviews", label="Wren")]
    assert effort == [("0.0", "1.0"), ("2.0", "12.0")]
    [case] = (case for case in list_cases(team) if case["label"] == "Wren")
    assert (case["reason"], case["opinions"]) == ("removed", [{"author": "ana", "opinion": "present"}])
    create_decision(team, present=False)
    assert get_states(team) == "0000"


def test_a_yes_on_a_removed_box_makes_each_of_its_windows_present(team):
    box = team.draw_box(team.bo, start_s=2, end_s=4)
    create_review(team, team.cy)
    REMOVALS["delete"](team, box)
    create_decision(team, present=True, start_s=2, end_s=4)

    assert (get_states(team), list_cases(team)) == ("1100", [])


def test_the_endorser_may_remove_the_box_or_review_again(team):
    deleted, undone = team.draw_box(team.bo), team.draw_box(team.bo, start_s=4, end_s=5)
    create_review(team, team.cy)
    team.cy.delete(f"/annotations/{deleted['id']}", version=1)
    REMOVALS["undo"](team, undone)
    assert get_states(team) == "0?00"

    create_review(team, team.cy)
    assert (get_states(team), list_cases(team)) == ("0000", [])


def test_a_review_has_not_endorsed_the_label_that_a_box_got_later(team):
    box = team.draw_box(team.bo)
    create_review(team, team.cy)
    REMOVALS["relabel"](team, box)

    assert (get_states(team, "Robin"), list_statuses(team)) == ("?000", ["contested"])


def test_a_box_that_a_blind_review_contradicts_is_unsure_in_every_export_and_on_open_pages(team):
    team.draw_box(team.bo)
    batch_id = team.bo.get(f"{team.recording}/changes")["batch_id"]
    create_review(team, team.cy, blind=True)

    assert (get_states(team), [row["sure"] for row in read_export(team, "csv")]) == ("?000", ["FALSE"])
    assert read_export(team, "csv", sure_only=True) == []
    changes = team.bo.get(f"{team.recording}/changes", after=batch_id)
    assert [annotation["status"] for annotation in changes["annotations"]] == ["contested"]


def test_a_no_in_a_grid_endorses_no_box(team):
    team.draw_box(team.bo)
    clip = {"recording_id": team.recording_id, "start_s": 0, "end_s": 3, "answer": "no"}
    team.cy.post(f"{team.project}/answers", label="Wren", clips=[clip], blind=False)

    assert (get_states(team), len(list_cases(team))) == ("????", 1)


def test_a_review_of_another_band_is_no_opinion(team):
    create_review(team, team.dee, high_hz=500)
    team.draw_box(team.bo, low_hz=3000, high_hz=6000, sure=False)

    [case] = list_cases(team)
    assert (case["opinions"], case["own_work"]) == ([{"author": "bo", "opinion": "unsure"}], False)
    create_decision(team, present=True)


def test_blind_agreement_does_not_follow_later_boxes_or_answers(team):
    team.ana.patch(team.project, second_share=1)
    clip = team.answer_clip(team.bo, "Wren")
    second = team.answer_clip(team.cy)
    create_decision(team, present=True, start_s=clip["start_s"], end_s=clip["end_s"])
    before = team.dee.get(f"{team.project}/agreement")
    assert before["labels"][0]["on_presence"] == 0

    [answer] = team.bo.items(f"{team.recording}/annotations")
    team.draw_box(team.cy, start_s=clip["start_s"] + 1, end_s=clip["start_s"] + 2)
    team.bo.delete(f"/annotations/{answer['id']}", version=1)
    team.cy.post(f"/queue/{second['id']}/answer", present=["Wren"])
    assert team.dee.get(f"{team.project}/agreement") == before


def test_an_overruled_box_counts_nowhere_and_stays_overruled_when_moved(team):
    box = team.draw_box(team.bo)
    team.draw_box(team.bo, start_s=4, end_s=5)
    create_review(team, team.bo)
    create_decision(team, present=False)
    assert team.bo.patch(f"/annotations/{box['id']}", version=1, start_s=1.05, end_s=2.05)["status"] == "overruled"

    team.ana.post(f"{team.project}/versions", name="Spring")
    team.server.run_jobs()
    [version] = team.ana.items(f"{team.project}/versions")
    archive = zipfile.ZipFile(io.BytesIO(team.ana.http.get(f"/versions/{version['id']}/archive").content))
    assert version["annotations"] == len(archive.read("annotations.csv").splitlines()) - 1 == 1
    assert sum(person["annotations"] for person in team.ana.get(f"{team.project}/progress")["people"]) == 1
    assert get_states(team) == "0100"


def test_only_a_full_review_completes_a_recording(team):
    def count_done():
        return team.ana.get(f"{team.project}/progress")["total"]["done"]

    create_review(team, team.bo, labels=["Wren"])
    create_review(team, team.bo, high_hz=2000)
    assert count_done() == 0
    create_review(team, team.cy, labels=["Robin"])
    assert count_done() == 1
    team.ana.post(f"{team.project}/labels", names=["Owl"])
    team.draw_box(team.bo, label="Owl")
    assert count_done() == 1


@pytest.mark.parametrize("removal", ["revert", "undo"])
def test_a_box_that_the_owner_corrected_survives_the_owners_revert(team, removal):
    box = team.draw_box(team.bo)
    team.ana.patch(f"/annotations/{box['id']}", version=1, label="Robin")
    path, body = (f"{team.project}/reverts", {"user_id": team.bo.id})
    if removal == "undo":
        path, body = f"/batches/{box['batch_id']}/undo", {}

    assert (team.ana.post(path, **body)["kept"], team.list_box_labels()) == (1, ["Robin"])


def test_undoing_an_action_removes_the_label_that_it_created(team):
    undone = team.bo.post(f"/batches/{team.draw_box(team.bo, label='Owl')['batch_id']}/undo")
    assert [label["name"] for label in team.ana.items(f"{team.project}/labels")] == ["Wren", "Robin"]
    team.bo.post(f"/batches/{undone['batch_id']}/undo")
    assert team.list_box_labels() == ["Owl"]


def test_the_second_reviewer_of_a_case_sees_the_first_decision_and_may_overturn_it(team, open_page):
    team.draw_box(team.bo, sure=False)
    page = open_page(team.server, team.ana, f"{team.project}/review")
    create_decision(team, present=True)

    page.get_by_role("button", name="Absent").click()
    expect(page.get_by_role("alert").filter(has_text="dee has meanwhile decided")).to_be_visible()
    assert list_statuses(team) == ["accepted"]
    page.get_by_role("button", name="Overturn it").click()
    expect(page.get_by_text("Decided: absent")).to_be_visible()
    assert list_statuses(team) == ["overruled"]
