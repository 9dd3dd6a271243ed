def test_recordings_are_assigned_by_length_and_progress_follows_reviews(any_team):
    team = any_team
    for name in ("b.wav", "c.wav"):
        team.ana.upload(team.project_id, name=name, duration_s=6)
    team.server.run_jobs()
    assert team.ana.post(f"{team.project}/assignments", user_ids=[team.bo.id, team.cy.id]) == {"recordings": 3}
    assert team.ana.http.post(f"{team.project}/assignments", json={"user_ids": [team.dee.id]}).status_code == 422

    work = team.cy.get(f"{team.project}/my-work")
    assert [item["name"] for item in work["recordings"]] == ["b.wav", "c.wav"]
    for start_s, end_s in [(0, 4), (3, 6)]:
        team.cy.post(f"/recordings/{work['recordings'][0]['id']}/reviews", start_s=start_s, end_s=end_s)
    work = team.cy.get(f"{team.project}/my-work")
    assert [(item["name"], item["done"]) for item in work["recordings"]] == [("c.wav", False), ("b.wav", True)]
    assert (work["me"]["reviewed_s"], work["me"]["assigned"]["audible_s"]) == (6, 12)
    [site_progress] = team.bo.get(f"{team.project}/progress")["sites"]
    assert (site_progress["reviewed_s"], site_progress["audible_s"], site_progress["done"]) == (6, 24, 1)

    team.ana.delete(f"{team.project}/members/{team.bo.id}")
    assert team.ana.post(f"{team.project}/assignments", user_ids=[team.dee.id]) == {"recordings": 1}


def test_the_queue_gives_ones_own_recordings_first_and_others_last(team):
    assigned_id, unassigned_id = (
        team.ana.upload(team.project_id, name=name, duration_s=6) for name in ("b.wav", "c.wav")
    )
    team.server.run_jobs()
    for person, recording_id in [(team.bo, assigned_id), (team.cy, team.recording_id)]:
        team.ana.post(f"{team.project}/assignments", user_ids=[person.id], selection={"recording_ids": [recording_id]})

    assert [team.claim_clip(team.bo)["recording_id"] for _ in range(5)] == [
        assigned_id,
        assigned_id,
        unassigned_id,
        unassigned_id,
        team.recording_id,
    ]


def test_a_share_of_the_queue_counts_from_when_it_was_given(team):
    team.answer_clip(team.bo)
    team.ana.post(f"{team.project}/queue-shares", user_ids=[team.bo.id, team.cy.id], clips=5)
    team.answer_clip(team.bo, "Wren")

    me = team.bo.get(f"{team.project}/my-work")["me"]
    assert (me["clips_asked"], me["clips_answered"], me["answers"], me["annotations"]) == (3, 1, 2, 1)
    team.ana.delete(f"{team.project}/assignments/{team.bo.id}")
    assert [item["clips_asked"] for item in team.ana.get(f"{team.project}/progress")["people"]] == [0, 0, 2, 0]
