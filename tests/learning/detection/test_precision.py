import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from benchmarks.search.simulated import simulate_validation
from callbox.learning.detection.calibration import fit_calibration
from callbox.learning.detection.precision import StratumCounts, compute_precision_curve, find_lowest_threshold
from callbox.learning.detection.sampling import allocate_draws, assign_strata, compute_strata_edges, to_logits


def compute_curve(sizes, answered, right, unsure=0):
    edges = np.linspace(0.3, 0.9, len(sizes))
    return compute_precision_curve(
        StratumCounts(edges, *map(np.array, (sizes, answered, right)), np.zeros(len(sizes), int) + unsure)
    )


@pytest.mark.parametrize("right", [0, 1, 17, 29, 30])
def test_one_stratum_gives_clopper_and_pearsons_interval(right):
    (point,) = compute_curve([5000], [30], [right])
    assert (point.low, point.high) == pytest.approx(stats.binomtest(right, 30).proportion_ci())


def test_strata_weigh_by_their_sizes_and_not_by_their_answers():
    low, high = compute_curve([900, 100], [20, 20], [4, 20])
    assert (low.estimate, high.estimate) == pytest.approx((0.28, 1))


def test_hearing_all_of_five_detections_proves_no_threshold():
    assert find_lowest_threshold(compute_curve([5], [5], [5]), 0.9) is None


def test_a_stratum_without_answers_could_be_all_wrong_or_all_right():
    point, _ = compute_curve([100, 100], [0, 50], [0, 25])
    assert point.estimate is None
    assert point.low < 0.25
    assert point.high > 0.75


def test_unsure_answers_widen_the_interval_to_hold_either_truth():
    (doubted,), (wrong,), (right,) = (
        compute_curve([999], [40], [30], 6),
        compute_curve([999], [40], [30]),
        compute_curve([999], [40], [36]),
    )
    assert (doubted.estimate, doubted.low, doubted.high) == (wrong.estimate, wrong.low, right.high)


@pytest.mark.parametrize("scores", [[0.7], [1.0] * 50, [0.25, 0.999999], np.linspace(0.25, 1, 500), [0.0, 0.01]])
def test_every_detection_has_a_stratum_and_no_stratum_is_empty(scores):
    edges = compute_strata_edges(np.array(scores))
    assert set(assign_strata(np.array(scores), edges)) == set(range(len(edges)))


def test_a_sample_is_spread_over_the_strata_wherever_one_stops():
    order = allocate_draws(np.ones(3), np.zeros(3, int), np.array([50, 2, 50]), 10)
    assert sorted(order[:3]) == [0, 1, 2]
    assert np.bincount(order).tolist() == [4, 2, 4]


@pytest.mark.parametrize(("middle", "intercept", "slope"), [(-1, 0, 1), (2, -1, 0.6), (0, 1, 0)])
def test_intervals_cover_the_true_precision_also_for_someone_who_stops_at_the_first_success(middle, intercept, slope):
    covered, misled = [], []
    for rng in map(np.random.default_rng, range(100)):
        odds = rng.normal(middle, 3, 3000)
        odds = odds[odds > -1.1]
        scores, right = 1 / (1 + np.exp(-odds)), rng.logistic(size=len(odds)) < intercept + slope * odds
        points = simulate_validation(scores, right, target_precision=0.8, max_answers=144, rng=rng)
        truths = {point: right[scores >= point.threshold].mean() for point in points}
        covered += [point.low <= truth <= point.high for point, truth in truths.items()]
        misled.append(bool(offer := find_lowest_threshold(points, 0.8)) and truths[offer] < 0.8)
    assert np.mean(covered) >= 0.95
    assert np.mean(misled) <= 0.05


def test_calibration_is_the_logistic_regression_of_the_answers():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.25, 0.999, 600)
    right = rng.logistic(size=600) < 2 * to_logits(scores) - 1
    fitted, reference = fit_calibration(scores, right), LogisticRegression(C=1e6).fit(to_logits(scores)[:, None], right)
    assert fitted.predict_probabilities(scores) == pytest.approx(
        reference.predict_proba(to_logits(scores)[:, None])[:, 1], abs=0.005
    )
    assert fit_calibration(scores, scores > 0) is None
