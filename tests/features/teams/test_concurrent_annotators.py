from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

SHARE = 0.25


@pytest.mark.parametrize(
    ("kind", "people", "clips"),
    [("postgres", 20, 100), ("sqlite", 5, 60), pytest.param("postgres", 20, 2000, marks=pytest.mark.soak)],
)
def test_annotators_side_by_side_share_the_queue_and_lose_nothing(make_server, kind, people, clips):
    server = make_server(kind)
    ana = server.create_user("ana")
    project_id = ana.create_project()
    project = f"/projects/{project_id}"
    recording_ids = [ana.upload(project_id, duration_s=60) for _ in range(clips // 20)]
    ana.patch(project, second_share=SHARE)
    annotators = [
        ana.add_screened_member(project_id, server.create_user(f"volunteer {index}")) for index in range(people)
    ]
    server.run_jobs()
    server.run_jobs_in_background()

    def answer_all_clips(person):
        """Every call asserts that it succeeded."""
        answered_clips = []
        while clip := person.post(f"{project}/queue/next"):
            answered_clips.append((clip["recording_id"], clip["start_s"], person.name))
            if clip["id"] % 7 == 0:
                person.post(f"/queue/{clip['id']}/answer", present=["Robin"])
                person.post(f"/queue/{clip['id']}/undo")
            # Sent twice, as a browser does when the first reply is lost.
            for _ in range(1 + (clip["id"] % 5 == 0)):
                person.post(f"/queue/{clip['id']}/answer", present=["Wren"])
        return answered_clips

    with ThreadPoolExecutor(people) as threads:
        answered_clips = [item for person_clips in threads.map(answer_all_clips, annotators) for item in person_clips]
    # The last answers may ask for second opinions after everyone else has stopped.
    answered_clips += answer_all_clips(ana)

    answer_counts = Counter(item[:2] for item in answered_clips)
    repeated_count = sum(count == 2 for count in answer_counts.values())
    assert len(set(answered_clips)) == len(answered_clips) == clips + repeated_count
    assert len(answer_counts) == clips
    assert repeated_count == ana.get(f"{project}/agreement")["clips"] == pytest.approx(SHARE * clips, rel=0.5)
    for resource in ("reviews", "annotations"):
        stored = [item for id_ in recording_ids for item in ana.items(f"/recordings/{id_}/{resource}")]
        assert sorted((item["recording_id"], item["start_s"], item["author"]) for item in stored) == sorted(
            answered_clips
        )
    assert {item["label"] for item in stored} == {"Wren"}
