import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from callbox.learning.evaluation.metrics import compute_average_precision, compute_macro_f1, count_confusion
from callbox.learning.simulation.curves import (
    compute_ratio_interval,
    count_clips_to_reach,
    fit_curve,
    fit_shifted_curve,
)
from callbox.learning.simulation.results import Runs
from callbox.learning.simulation.simulator import Scores

LABELLED = np.arange(20, 1401, 20)


def make_curve(b, shift=0):
    return 0.9 * (1 - np.exp(-np.maximum(LABELLED - shift, 0) / b))


def make_scores(f1_by_seed):
    """Return counts of one label whose precision, recall and F1 all equal `f1_by_seed`."""
    hits = 1000 * np.array(f1_by_seed)[..., None]
    return Scores(np.stack([hits, 1000 - hits, 1000 - hits], axis=-1), hits, hits)


@pytest.mark.parametrize("b", [15, 150, 600, 5000])
def test_a_known_b_is_recovered(b):
    noise = np.random.default_rng(0).normal(0, 0.005, len(LABELLED))

    assert fit_curve(LABELLED, make_curve(b), ceiling=0.9).b == pytest.approx(b, rel=1e-4)
    assert fit_curve(LABELLED, make_curve(b) + noise, ceiling=0.9).b == pytest.approx(b, rel=0.05)


@pytest.mark.parametrize("shift", [-80, 0, 410])
def test_a_known_shift_is_recovered(shift):
    fit = fit_shifted_curve(LABELLED, make_curve(200, shift), ceiling=0.9)

    assert (fit.b, fit.shift) == pytest.approx((200, shift), abs=0.5)


def test_the_papers_first_figure_has_a_factor_of_a_quarter():
    strategies = {"random": make_scores([make_curve(600)]), "ratio-max": make_scores([make_curve(150)])}

    assert Runs(LABELLED, make_scores([0.9]), strategies).compute_speedup("ratio-max") == pytest.approx(0.25, rel=1e-3)


@pytest.mark.parametrize(
    ("level", "ceiling", "words"),
    [(0, 0.9, "hardly rises"), (0.95, 0.9, "from the first round"), (0, 0, "finds nothing")],
)
def test_a_curve_that_cannot_be_fitted_says_why(level, ceiling, words):
    for fit in (fit_curve, fit_shifted_curve):
        result = fit(LABELLED, np.full(len(LABELLED), level), ceiling=ceiling)
        assert result.b is None
        assert words in result.error_message


def test_counts_are_averaged_over_seeds_before_f1_is_taken():
    # The seeds have F1 of 1 and 0, whose mean is 1/2; their mean counts, 5, 0 and 5, give 2/3.
    counts = np.array([[[[10, 0, 0]]], [[[0, 0, 10]]]])
    scores = Scores(counts, counts[..., 0], counts[..., 0])

    assert Runs(LABELLED[:1], scores, {"random": scores}).compute_curve("random") == pytest.approx([2 / 3])


def test_the_interval_holds_the_true_ratio_about_95_times_in_100():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(300):
        seeds = rng.lognormal(0, 0.5, 5)
        top, bottom = 0.4 * seeds * rng.normal(1, 0.1, 5), seeds * rng.normal(1, 0.1, 5)
        low, high = compute_ratio_interval(lambda indices, a=top, b=bottom: a[indices].mean() / b[indices].mean(), 5)
        covered_count += low < 0.4 < high

    assert 0.9 < covered_count / 300 < 0.99
    assert compute_ratio_interval(lambda indices: 0.4, 1) is None


@pytest.mark.parametrize(("level", "clips"), [(0.05, 20), (0.3, 30), (0.5, 40), (0.55, 75), (0.7, None)])
def test_clips_to_reach_a_level_are_read_between_rounds(level, clips):
    assert count_clips_to_reach(level, LABELLED[:4], np.array([0.1, 0.5, 0.4, 0.6])) == pytest.approx(clips)


def test_macro_f1_leaves_out_a_label_that_never_occurs():
    ground_truth, predicted = np.array([[1, 1, 0], [1, 0, 0]], bool), np.array([[1, 0, 1], [0, 0, 0]], bool)

    assert compute_macro_f1(count_confusion(predicted, ground_truth)) == pytest.approx((2 / 3 + 0) / 2)


def test_average_precision_is_scikit_learns_also_with_ties():
    rng = np.random.default_rng(0)
    scores, ground_truth = rng.integers(0, 8, (200, 3)).astype(float), rng.random((200, 3)) < 0.2

    assert compute_average_precision(scores, ground_truth) == pytest.approx(
        average_precision_score(ground_truth, scores, average=None)
    )
