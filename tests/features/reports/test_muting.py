import pytest

from callbox.learning.detection.merging import from_spans, merge_windows
from callbox.learning.detection.muting import move_muted_clips
from tests.features.detections.helpers import (
    create_project_with_site,
    get_detector_id,
    get_occupancy_history,
    import_results,
    make_recording_name,
)


@pytest.mark.parametrize(
    ("boxes", "muted", "clips"),
    [
        ([(0, 60)], (50, 52), [(0, 50)]),
        ([(0, 60)], (0, 2), [(2, 60)]),
        ([(1, 2), (2, 3)], (0, 2), [(2, 3)]),
        ([(1, 2)], (0, 2), []),
    ],
)
def test_a_confirmed_sound_counts_once_unless_all_of_it_is_muted(server, boxes, muted, clips):
    ana = server.create_user()
    project = create_project_with_site(ana)
    recording = ana.upload(project, name=make_recording_name(1), duration_s=60)
    for start_s, end_s in boxes:
        ana.post(f"/recordings/{recording}/annotations", start_s=start_s, end_s=end_s, label="Wren")
    ana.post(f"/recordings/{recording}/reviews", start_s=0, end_s=60)
    ana.post(f"/recordings/{recording}/speech", start_s=muted[0], end_s=muted[1])
    assert get_occupancy_history(ana, project) == [len(clips)]
    shown = ana.items(f"/projects/{project}/activity/clips", basis="confirmed", label="Wren")
    assert [(item["start_s"], item["end_s"]) for item in shown] == clips


def test_muting_one_imported_row_leaves_its_neighbours_with_their_own_scores(server):
    ana = server.create_user()
    project = create_project_with_site(ana)
    recording = ana.upload(project, name=make_recording_name(1))
    import_results(ana, project, recording, (0, 0.99), (3, 0.7), (6, 0.8))
    ana.post(f"/recordings/{recording}/speech", start_s=1, end_s=2)
    scope = {"detector_id": get_detector_id(ana, project), "min_score": 0.5}
    assert [get_occupancy_history(ana, project, basis=basis, **scope) for basis in ("machine", "checked")] == [
        [1],
        [None],
    ]
    (shown,) = ana.items(f"/recordings/{recording}/detections")
    assert (shown["start_s"], shown["end_s"], shown["score"]) == (3, 9, 0.8)


@pytest.mark.parametrize(
    ("muted", "clips"),
    [([(4, 5)], [(0, 3)]), ([(1, 2)], [(9, 12)]), ([(1, 2), (10, 11)], [(2, 5)]), ([(1, 10)], [])],
)
def test_a_long_detection_whose_clip_is_muted_gets_another(muted, clips):
    detections = merge_windows(from_spans((1, start_s, start_s + 3) for start_s in (0, 3, 6, 9)))
    left = move_muted_clips(detections, from_spans((1, *span) for span in muted))
    assert left[["clip_start_s", "clip_end_s"]].tolist() == clips
