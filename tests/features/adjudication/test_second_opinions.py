import csv
import io

import pytest

from callbox.features.adjudication.agreement import compute_label_agreement


def get_span(clip):
    return {name: clip[name] for name in ("start_s", "end_s")}


def get_window_state(team, clip, label="Wren"):
    rows = csv.DictReader(
        io.StringIO(team.ana.http.get(f"{team.project}/export?format=windows").content.decode("utf-8-sig"))
    )
    return next(row[label] for row in rows if float(row["window_start_s"]) == clip["start_s"])


def list_cases(team, person=None):
    return (person or team.dee).items(f"{team.project}/cases")


def test_a_disagreement_is_unknown_until_a_third_person_decides(any_team):
    team = any_team
    team.ana.patch(team.project, second_share=1)
    first = team.answer_clip(team.bo, "Wren", "Robin")
    assert get_span(team.claim_clip(team.bo)) != get_span(first)
    second = team.answer_clip(team.cy, "Robin")
    assert (get_span(second), second["reason"]) == (get_span(first), first["reason"])
    assert get_span(team.claim_clip(team.ana)) != get_span(first)

    [case] = list_cases(team)
    assert (case["label"], case["reason"]) == ("Wren", "disagreement")
    assert case["opinions"] == [{"author": "bo", "opinion": "present"}, {"author": "cy", "opinion": "absent"}]
    assert (get_window_state(team, first), get_window_state(team, first, "Robin")) == ("", "1")

    decision = team.dee.post(f"{team.recording}/decisions", **get_span(case), label="Wren", present=False)
    assert (list_cases(team), get_window_state(team, first)) == ([], "0")
    agreement = team.dee.get(f"{team.project}/agreement")
    assert [(row["label"], row["both"], row["one"], row["neither"]) for row in agreement["labels"]] == [
        ("Robin", 1, 0, 0),
        ("Wren", 0, 1, 0),
    ]
    assert [
        (row["name"], row["compared"], row["agreed"], row["only_they_heard"], row["upheld"], row["overruled"])
        for row in agreement["people"]
    ] == [("bo", 1, 0, 1, 0, 1), ("cy", 1, 0, 0, 1, 0)]
    assert [row["name"] for row in team.cy.get(f"{team.project}/agreement")["people"]] == ["cy"]

    team.dee.post(f"/batches/{decision['batch_id']}/undo")
    assert list_cases(team) == [case]


def test_unsure_answers_disputes_and_boxes_in_a_span_reviewed_as_empty_wait_for_a_reviewer(team):
    team.draw_box(team.bo, sure=False)
    disputed = team.draw_box(team.bo, start_s=4, end_s=5)
    team.cy.patch(f"/annotations/{disputed['id']}", version=1, disputed=True)
    team.draw_box(team.bo, start_s=10, end_s=11)
    team.cy.post(f"{team.recording}/reviews", start_s=6, end_s=12)
    team.draw_box(team.bo, start_s=7, end_s=8)

    assert [(row["start_s"], row["reason"]) for row in list_cases(team)] == [
        (1, "unsure"),
        (4, "disputed"),
        (7, "disagreement"),
    ]
    for case in list_cases(team):
        team.dee.post(f"{team.recording}/decisions", **get_span(case), label="Wren", present=True)
    assert list_cases(team) == []
    assert [get_window_state(team, {"start_s": start_s}) for start_s in (0, 3, 6, 9)] == ["1"] * 4


def test_nobody_decides_on_their_own_work_unless_they_work_alone(team):
    decision = get_span(team.answer_clip(team.ana, unsure=["Wren"])) | {"label": "Wren", "present": True}
    assert [list_cases(team, person)[0]["own_work"] for person in (team.ana, team.dee)] == [True, False]
    assert team.ana.http.post(f"{team.recording}/decisions", json=decision).status_code == 403

    for other in (team.bo, team.cy, team.dee):
        team.ana.add_screened_member(team.project_id, other, "viewer")
    team.ana.post(f"{team.recording}/decisions", **decision)


def test_a_first_answer_that_is_undone_needs_no_second(team):
    team.ana.patch(team.project, second_share=1)
    first = team.answer_clip(team.bo, "Wren")
    team.bo.post(f"/queue/{first['id']}/undo")
    assert get_span(team.claim_clip(team.cy)) != get_span(first)


def test_kappa_is_that_of_a_table_worked_by_hand():
    # Agreement is 0.8; chance, from 25 presences in 100 answers, is 0.625.
    counts = compute_label_agreement("Wren", 109, both=15, differing=20, unsure=9)
    assert (counts.on_presence, counts.kappa) == pytest.approx((0.6, 0.175 / 0.375))
    assert compute_label_agreement("Owl", 5, both=0, differing=0, unsure=0).kappa is None
