import pytest
from sqlalchemy import select

from callbox.api import pending
from callbox.features.annotations.tables import Rejection
from callbox.features.proposals import service as proposal_service
from tests.learning.maps.scenes import LOW, synthesize_calls


def test_proposals_are_stored_and_none_is_an_annotation_until_accepted(any_map_project):
    map_project, ana = any_map_project, any_map_project.ana
    offered = map_project.request_proposals(20)
    assert len(offered) == len(map_project.second_boxes)
    assert [item["score"] for item in offered] == sorted((item["score"] for item in offered), reverse=True)
    assert (map_project.request_proposals(3), map_project.list_annotations()) == (offered[:3], [])

    accepted = ana.post(f"/proposals/{offered[0]['id']}/accept", label="Dove")
    assert (accepted["start_s"], accepted["high_hz"]) == (offered[0]["start_s"], offered[0]["high_hz"])
    assert (accepted["origin"], accepted["label"]) == ("proposal", "Dove")
    edited = ana.post(f"/proposals/{offered[1]['id']}/accept", start_s=31.5, end_s=31.8)
    assert (edited["start_s"], edited["low_hz"]) == (31.5, offered[1]["low_hz"])
    rejected = ana.post(f"/proposals/{offered[2]['id']}/reject")
    assert map_project.request_proposals(20) == offered[3:]
    assert [ana.http.post(f"/proposals/{item['id']}/accept").status_code for item in offered[:3]] == [409] * 3
    assert len(map_project.list_annotations()) == 2

    for batch in (accepted, rejected):
        ana.post(f"/batches/{batch['batch_id']}/undo")
    assert map_project.request_proposals(2) == [offered[0], offered[2]]
    ana.post(f"/proposals/{offered[2]['id']}/accept")


def test_an_edit_that_makes_no_sense_leaves_the_proposal_open(map_project):
    (proposal,) = map_project.request_proposals(1)
    assert map_project.ana.http.post(f"/proposals/{proposal['id']}/accept", json={"end_s": 0}).status_code == 422
    assert map_project.request_proposals(1) == [proposal]


def test_nothing_is_proposed_where_someone_drew_a_box_or_found_nothing(map_project):
    map_project.draw_boxes(map_project.second_boxes[:2], map_project.second)
    map_project.ana.post(f"/recordings/{map_project.second}/reviews", start_s=8, end_s=20)
    map_project.ana.post(f"/recordings/{map_project.second}/reviews", start_s=20, end_s=32, labels=["Dove"])
    expected = [box.start_s for box in map_project.second_boxes if box.start_s > 20]
    assert sorted(item["start_s"] for item in map_project.request_proposals(20)) == pytest.approx(expected, abs=0.3)


def test_rejections_train_the_model_and_mark_nothing_absent(map_project):
    map_project.draw_boxes([box for box in map_project.first_boxes if box.label == LOW])
    # A machine's beep, at the dove's pitch but shorter.
    lookalikes = [(start, start + 0.3, 1000) for start in range(2, 28, 5)]
    rejected_in, unseen = (map_project.add_recording(synthesize_calls(32, *lookalikes, seed=seed)) for seed in (5, 6))
    map_project.run_training()
    (before,) = map_project.request_proposals(1, unseen)
    for proposal in map_project.request_proposals(len(lookalikes), rejected_in):
        assert proposal["label"] == "Dove"
        map_project.ana.post(f"/proposals/{proposal['id']}/reject")
    map_project.ana.post(f"/projects/{map_project.project}/maps/train", epochs=60)
    map_project.run_training()

    assert max((item["score"] for item in map_project.request_proposals(20, unseen)), default=0) < before["score"] / 2
    assert not [
        item for item in map_project.request_proposals(20, rejected_in) if item["low_hz"] < 1000 < item["high_hz"]
    ]
    assert (
        map_project.ana.items(f"/recordings/{rejected_in}/reviews") == map_project.list_annotations(rejected_in) == []
    )
    with map_project.site.backend.read() as session:
        assert len(session.scalars(select(Rejection)).all()) == len(lookalikes)


def test_a_worker_goes_through_a_long_recording_and_cuts_no_call_in_two(map_project, monkeypatch):
    monkeypatch.setattr(proposal_service, "MAX_INLINE_MINUTES", 2)
    monkeypatch.setattr(pending, "_INLINE_TIMEOUT_S", 0)
    long = map_project.add_recording(synthesize_calls(320, (299, 301, 1500), sample_rate=4000), sample_rate=4000)
    map_project.run_training()
    assert map_project.ana.http.post(f"/recordings/{long}/proposals").status_code == 202
    map_project.run_training()
    (proposal,) = map_project.request_proposals(5, long)
    assert (proposal["start_s"], proposal["end_s"]) == pytest.approx((299, 301), abs=0.3)
