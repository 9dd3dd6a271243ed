from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from callbox.learning.classifiers.model import TrainingLabels
from callbox.learning.evaluation.cross_validation import classify_outlook, estimate_proportion, estimate_quality
from tests.learning.synthetic_data import make_dataset, make_training_labels

DATA = make_dataset(windows=400, shares=(0.3, 0.005))
ALL = make_training_labels(range(400), DATA.labels)
TWENTY_RECORDINGS = 1 + np.arange(400) // 20


def run_assessment(training_labels=ALL, *, pool=DATA.embeddings, recording_ids=TWENTY_RECORDINGS, random_rows=()):
    is_random = np.broadcast_to(np.isin(training_labels.rows, random_rows)[:, None], training_labels.weights.shape)
    return estimate_quality(pool, training_labels, recording_ids=recording_ids, is_random=is_random, prior=None)


def test_a_common_label_gets_figures_and_a_rare_one_too_few_to_say():
    common, rare = run_assessment().labels

    assert (common.present, common.absent) == (DATA.labels[:, 0].sum(), 400 - DATA.labels[:, 0].sum())
    assert 0.8 < common.all_clips.recall.interval[0] < common.all_clips.recall.share
    assert (len(common.curve), common.outlook) == (4, "learnt")
    assert (rare.all_clips.recall.share, rare.curve, rare.outlook) == (None, [], "too_few")


def test_recognising_the_recording_earns_nothing():
    # Each recording has its own hum, and the label is in every second one: a split by window would score 100%.
    pool = 10 * np.eye(21, dtype=np.float32)[TWENTY_RECORDINGS]
    [label] = run_assessment(make_training_labels(range(400), TWENTY_RECORDINGS[:, None] % 2), pool=pool).labels

    assert (label.all_clips.precision.share or 0) <= 0.5


def test_random_clips_are_counted_apart():
    quality = run_assessment(random_rows=range(0, 400, 10))

    assert quality.random_windows == 40
    assert quality.labels[0].random_clips.recall.total == DATA.labels[::10, 0].sum()


def test_boxes_alone_give_a_recall_but_no_precision():
    rows = np.flatnonzero(DATA.labels[:, 0])
    ones = np.ones((len(rows), 1), np.float32)
    [label] = run_assessment(TrainingLabels(rows, ones, ones, np.ones(len(rows), bool))).labels

    assert label.all_clips.recall.share > 0.5
    assert (label.all_clips.precision.total, label.outlook) == (0, "too_few")


def test_a_weak_negative_is_never_evaluated_on():
    quality = run_assessment(replace(ALL, weights=np.where(ALL.targets > 0, 1, 0.3).astype(np.float32)))

    assert quality.labels[0].absent == 0


@pytest.mark.parametrize("training_labels", [ALL, ALL.select_examples(np.arange(0))])
def test_one_recording_or_none_is_too_few_to_say(training_labels):
    label = run_assessment(training_labels, recording_ids=np.ones(400, int)).labels[0]

    assert (label.all_clips.recall.share, label.outlook) == (None, "too_few")


def test_the_interval_is_wilsons_for_separate_recordings_and_wider_when_they_fail_together():
    hits, everything = np.arange(100) < 80, np.ones(100, bool)
    apart, together = (estimate_proportion(hits, everything, np.arange(100) // size).interval for size in (1, 20))

    assert apart == pytest.approx(tuple(binomtest(80, 100).proportion_ci(method="wilson")), abs=0.002)
    assert together[0] < 0.4 < 0.95 < together[1]


@pytest.mark.parametrize(
    ("curve", "positives", "expected"),
    [
        ([0.2, 0.4, 0.5, 0.6], 12, "rising"),
        ([0.5, 0.7, 0.72, 0.71], 80, "level"),
        ([0.5, 0.7, 0.72, 0.71], 12, "too_few"),
        ([0.5, 0.7, 0.9, 0.97], 80, "learnt"),
    ],
)
def test_the_outlook_follows_the_end_of_the_curve(curve, positives, expected):
    assert classify_outlook(curve, positives=positives) == expected


def test_a_label_that_is_present_in_every_clip_has_no_precision():
    rows = np.flatnonzero(DATA.labels[:, 0])
    [label] = run_assessment(make_training_labels(rows, DATA.labels[rows, :1])).labels

    assert (label.all_clips.precision.total > 50, label.all_clips.precision.share) == (True, None)
