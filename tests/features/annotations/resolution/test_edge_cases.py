"""Cases and exports at window edges, after label removal, and after large imports are undone."""

import time

import pytest
from sqlalchemy import update

from callbox.features.annotations.resolution import revisions
from callbox.features.recordings.tables import Recording
from tests.features.annotations.resolution.test_consumers import (
    create_decision,
    create_review,
    get_states,
    list_cases,
    read_export,
)
from tests.features.exchange.helpers import import_tables


def import_boxes(team, box_count, step_s):
    rows = (f"dawn.wav,{index * step_s:.3f},{(index + 0.5) * step_s:.3f},Wren\n" for index in range(box_count))
    return import_tables(team.ana, team.project_id, "recording,start_s,end_s,label\n" + "".join(rows))["batch_id"]


def test_a_box_that_only_touches_the_window_of_a_removed_box_does_not_hide_its_case(team):
    box = team.draw_box(team.bo)
    team.draw_box(team.bo, start_s=2.9, end_s=4)
    create_review(team, team.cy)
    team.bo.delete(f"/annotations/{box['id']}", version=1)

    assert get_states(team) == "?100"
    assert [(case["start_s"], case["reason"]) for case in list_cases(team)] == [(1, "removed")]


def test_the_case_of_a_removed_box_follows_the_removal_of_its_label(team):
    box = team.draw_box(team.bo)
    team.draw_box(team.bo, label="Robin")
    create_review(team, team.cy)
    team.bo.delete(f"/annotations/{box['id']}", version=1)
    assert len(list_cases(team)) == 1

    team.ana.delete(f"/labels/{box['label_id']}")
    assert list_cases(team) == []
    team.ana.post(f"{team.project}/labels", names=["Wren"])
    assert len(list_cases(team)) == 1


def test_a_yes_is_no_review_of_time_that_its_box_no_longer_covers(team):
    box = team.draw_box(team.bo, start_s=0, end_s=9, sure=False)
    create_decision(team, present=True, start_s=0, end_s=9)
    assert len(read_export(team, "reviews")) == 1

    team.bo.patch(f"/annotations/{box['id']}", version=1, end_s=1)
    assert get_states(team) == "1???"
    assert [(row["start_s"], row["end_s"]) for row in read_export(team, "reviews")] == [("0.0", "1.0")]


def test_a_later_decision_on_an_overlapping_span_does_not_hide_a_conflict(team):
    team.draw_box(team.bo, sure=False)
    create_decision(team, present=True)
    create_decision(team, present=False, start_s=1.8, end_s=2.5)

    body = {"start_s": 1, "end_s": 2, "label": "Wren", "present": False, "seen_batch_id": 0}
    assert team.ana.http.post(f"{team.recording}/decisions", json=body).status_code == 409


def test_a_yes_on_a_box_of_two_windows_outlasts_the_undo_of_that_box(team):
    box = team.draw_box(team.bo, start_s=2, end_s=4, sure=False)
    create_decision(team, present=True, start_s=2, end_s=4)
    team.bo.post(f"/batches/{box['batch_id']}/undo")

    assert get_states(team) == "11??"


def test_a_yes_on_a_removed_box_outlasts_the_endorsers_next_review(team):
    box = team.draw_box(team.bo, start_s=2, end_s=4)
    create_review(team, team.cy)
    team.bo.delete(f"/annotations/{box['id']}", version=1)
    create_decision(team, present=True, start_s=2, end_s=4)
    create_review(team, team.cy)

    assert get_states(team) == "1100"


def test_deleting_an_overruled_box_that_was_moved_reopens_no_case(team):
    box = team.draw_box(team.bo)
    create_review(team, team.bo)
    create_decision(team, present=False)
    team.bo.patch(f"/annotations/{box['id']}", version=1, start_s=1.05, end_s=2.05)
    team.dee.delete(f"/annotations/{box['id']}", version=2)

    assert (get_states(team), list_cases(team)) == ("0000", [])


def test_undoing_a_box_that_its_author_drew_and_corrected_after_their_review_leaves_no_case(team):
    create_review(team, team.bo)
    box = team.draw_box(team.bo)
    team.bo.patch(f"/annotations/{box['id']}", version=1, end_s=2.2)
    team.bo.post(f"/batches/{box['batch_id']}/undo")

    assert (get_states(team), list_cases(team)) == ("0000", [])


def test_loading_a_span_includes_only_the_histories_of_boxes_that_were_in_it(any_team):
    box, other = any_team.draw_box(any_team.bo), any_team.draw_box(any_team.bo, start_s=7, end_s=8)
    create_review(any_team, any_team.cy)
    any_team.bo.delete(f"/annotations/{other['id']}", version=1)
    assert any_team.bo.patch(f"/annotations/{box['id']}", version=1, start_s=10, end_s=11)["status"] == "contested"

    with any_team.server.backend.read() as session:
        histories = revisions.load_histories(session, [any_team.recording_id], after_batch_id=0, span=(0, 3))
        assert [history.id for history in histories[any_team.recording_id]] == [box["id"]]


@pytest.mark.parametrize("removal", ["undo", "revert"])
def test_only_a_review_made_while_an_import_was_active_endorses_its_boxes(any_team, removal):
    team = any_team

    def reverse_import(batch_id):
        if removal == "undo":
            team.ana.post(f"/batches/{batch_id}/undo")
        else:
            team.ana.post(f"{team.project}/reverts", user_id=team.ana.id)

    create_review(team, team.cy)
    reverse_import(unseen_id := import_boxes(team, 120, 0.02))
    assert get_states(team) == "0000"

    seen_id = import_boxes(team, 120, 0.021)
    review = create_review(team, team.cy)
    reverse_import(seen_id)
    assert get_states(team) == "?000"
    with team.server.backend.read() as session:
        assert revisions.find_unjudged_batch_ids(session, team.project_id, [review["batch_id"]]) == [unseen_id]


def test_listing_the_cases_of_5000_boxes_takes_linear_time(team):
    with team.server.backend.write() as session:
        session.execute(update(Recording).values(duration_s=7200, frames=Recording.sample_rate * 7200))
    import_boxes(team, 5000, 1.4)
    create_review(team, team.cy, end_s=7200, blind=True)

    started_s = time.process_time()
    assert team.dee.get(f"{team.project}/cases")["items"][0]["reason"] == "disagreement"
    # About 1 s. Comparing each case with each box takes 15 s.
    assert time.process_time() - started_s < 6
