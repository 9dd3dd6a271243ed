import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.intervals import find_overlapping
from callbox.learning.classifiers.model import LinearModel
from callbox.learning.detection.effort import build_cross_table, split_spans
from callbox.learning.detection.merging import detect_from_scores, from_spans
from callbox.learning.detection.scanning import scan_recordings
from callbox.learning.windows import WindowGrid


def detect_spans(scores, grid=WindowGrid(), duration_s=1e6):  # noqa: B008
    numbers = np.arange(len(scores))
    detections = detect_from_scores(grid, 0 * numbers, numbers, np.full(len(scores), duration_s), np.array(scores))
    return detections[["start_s", "end_s", "score", "clip_start_s"]].tolist()


def test_neighbouring_windows_merge_and_keep_their_best_one():
    assert detect_spans([0, 0.6, 0.9, 0.7, 0.1, 0.8], duration_s=16.5) == [(3, 12, 0.9, 6), (15, 16.5, 0.8, 15)]


def test_doubtful_neighbours_do_not_draw_a_clear_call_out():
    assert detect_spans([0.3, 0.4, 0.95, 0.3]) == [(0, 6, 0.4, 3), (6, 9, 0.95, 6), (9, 12, 0.3, 9)]


def test_a_long_song_counts_once_for_every_ten_windows():
    assert [span[:2] for span in detect_spans([0.9] * 25)] == [(0, 30), (30, 60), (60, 75)]


def test_overlapping_windows_make_one_detection():
    assert detect_spans([0.7, 0.9, 0, 0.8], WindowGrid(3, 1)) == [(0, 6, 0.9, 1)]


def test_scanning_keeps_recordings_apart_wherever_they_lie_in_the_pool():
    pool = np.array([[9, -9], [9, -9], [9, 9], [9, -9], [-9, 9]], np.float16)
    model = LinearModel(np.eye(2, dtype=np.float32), np.zeros(2, np.float32))
    first, second = scan_recordings(pool, model, WindowGrid(), [4, 7], [range(3, 5), range(2)], [5.0, 6.0])
    assert first[["recording_id", "start_s", "end_s"]].tolist() == [(4, 0, 3), (7, 0, 6)]
    assert second[["recording_id", "start_s", "end_s"]].tolist() == [(4, 3, 5)]


spans = st.lists(
    st.tuples(st.integers(1, 3), st.integers(0, 20), st.integers(1, 6)).map(lambda s: (*s[:2], s[1] + s[2]))
)


@given(spans, spans)
@settings(deadline=None, derandomize=True)
def test_overlaps_are_those_found_pair_by_pair(some, others):
    expected = [any(a[0] == b[0] and a[1] < b[2] and b[1] < a[2] for b in others) for a in sorted(some)]
    assert find_overlapping(from_spans(some), from_spans(others)).tolist() == expected


def test_effort_is_shared_out_over_the_hours_that_a_recording_crosses():
    spans, hours, seconds = split_spans(np.array([3000.0, 7200]), np.array([7500.0, 10_800]), step_s=3600)
    assert build_cross_table(spans, hours, (2, 4), seconds).tolist() == [[600, 3600, 300, 0], [0, 0, 3600, 0]]
