import numpy as np
import pytest
from scipy.special import logit

from callbox.learning.classifiers.model import LinearModel
from callbox.learning.strategies.baselines import compute_ratio_uncertainty
from callbox.learning.strategies.names import STRATEGIES
from callbox.learning.strategies.selection import select_windows
from tests.learning.synthetic_data import make_dataset, make_empty_labels, make_identity_model, make_training_labels


def run_strategy(strategy, pool, count, *, model=None, training_labels=None, **options):
    pool = np.array(pool, np.float32)
    model = model or LinearModel(np.zeros((pool.shape[1], 1), np.float32), np.full(1, -2.5, np.float32))
    training_labels = training_labels or make_empty_labels(len(model.bias))
    candidates = ~np.isin(np.arange(len(pool)), training_labels.rows)
    return select_windows(
        strategy, pool, model, training_labels, count=count, **{"candidates": candidates, "seed": 0} | options
    )


def list_rows(chosen):
    return [pick.row for pick in chosen]


def test_ratio_uncertainty_is_the_papers_equation():
    assert compute_ratio_uncertainty(logit([0.5, 0.25, 0.75, 0.9, 0.01])) == pytest.approx(
        [1, 1 / 3, 1 / 3, 1 / 9, 1 / 99]
    )


def test_ratio_max_ranks_a_window_by_its_least_certain_label():
    # The largest ratios are 1/9, 9/11, 2/3 and 1/4. By their sum, row 2 would lead.
    pool = logit([[0.9, 0.05], [0.01, 0.55], [0.4, 0.35], [0.2, 0.99]])
    chosen = run_strategy("ratio-max", pool, 3, model=make_identity_model(2))

    assert [(pick.row, pick.label, pick.reason) for pick in chosen] == [
        (1, 1, "uncertain"),
        (2, 0, "uncertain"),
        (3, 0, "uncertain"),
    ]


@pytest.mark.parametrize("strategy", ["ratio-max", "default"])
def test_only_labels_in_focus_count(strategy):
    pool = logit([[0.5, 0.001], [0.001, 0.45], [0.001, 0.001]])
    [pick] = run_strategy(strategy, pool, 1, model=make_identity_model(2), focus=np.array([False, True]))

    assert (pick.row, pick.label) == (1, 1)


def test_clustering_takes_the_centroid_the_outlier_and_three_others_of_each_cluster():
    # The mean of these is 3: row 3 lies on it, and row 6 is farthest.
    offsets = np.array([0, 1, 1.5, 3, 2, 4.5, 9])
    chosen = run_strategy("clustering", np.concatenate([offsets, 1000 + offsets])[:, None], 10)

    assert {pick.row for pick in chosen if pick.reason == "typical"} == {3, 10}
    assert {pick.row for pick in chosen if pick.reason == "outlier"} == {6, 13}
    assert sorted(pick.row // 7 for pick in chosen if pick.reason == "cluster") == [0, 0, 0, 1, 1, 1]


def test_the_coreset_takes_the_window_farthest_from_all_that_are_labelled_or_picked():
    # From 0, 10 is farthest. Then 4 is 4 from both, 7 is 3, and 9 and 1 are 1 from one of them.
    chosen = run_strategy(
        "coreset", [[0], [1], [9], [10], [4], [7]], 3, training_labels=make_training_labels([0], [[0]])
    )

    assert list_rows(chosen) == [3, 4, 5]


def test_random_gives_every_candidate_the_same_chance():
    drawn = [row for seed in range(600) for row in list_rows(run_strategy("random", np.zeros((6, 1)), 2, seed=seed))]

    assert np.bincount(drawn) == pytest.approx([200] * 6, abs=40)


def test_the_default_prefers_uncertainty_about_the_label_with_fewer_examples():
    # The two are equally novel.
    # Row 0 has ratio 1 for a label with 7 positives: 1 / 8^0.75 = 0.21. Row 1 has 0.67 for one with none: 0.67.
    pool = np.zeros((9, 4))
    pool[:2] = [[0, -9, 50, 0], [-9, logit(0.41), -50, 0]]
    pool[2:, 3] = 500
    training_labels = make_training_labels(range(2, 9), [[1, 0]] * 7)
    chosen = run_strategy("default", pool, 2, model=make_identity_model(2, 4), training_labels=training_labels)

    assert [(pick.row, pick.reason, pick.label) for pick in chosen] == [(1, "rare", 1), (0, "uncertain", 0)]


def test_the_default_does_not_fill_a_batch_with_one_sound():
    pool = [[0, 10, 0], [0, 10, 0.1], [0, 10, -0.1], [-1, -10, 0], [-1, -10, 0.1], [-1, -10, -0.1]]
    chosen = list_rows(run_strategy("default", pool, 2, model=make_identity_model(1, 3)))

    assert [row // 3 for row in chosen] == [0, 1]


def test_with_nothing_learnt_the_default_covers_every_kind_of_sound():
    kinds = np.repeat(range(4), [200, 20, 5, 2])
    chosen = run_strategy("default", 10 * np.eye(4)[kinds] + np.random.default_rng(0).normal(0, 0.01, (227, 4)), 4)

    assert sorted(kinds[list_rows(chosen)]) == [0, 1, 2, 3]
    assert {pick.reason for pick in chosen} == {"coverage"}


def test_a_long_species_list_still_finds_the_uncertain_window_of_a_label_with_positives():
    pool = np.full((3000, 300), -9, np.float32) + np.random.default_rng(0).normal(0, 0.1, (3000, 300))
    pool[1234, 7] = 0
    training_labels = make_training_labels([0], np.eye(300)[[7]])

    assert list_rows(
        run_strategy("default", pool, 1, model=make_identity_model(300), training_labels=training_labels)
    ) == [1234]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize("free", [0, 1, 7, 60])
def test_a_batch_holds_different_candidates_and_as_many_as_there_are(strategy, silent, free):
    pool = make_dataset(windows=100).embeddings * (not silent)
    candidates = np.arange(100) >= 100 - free
    chosen = list_rows(
        run_strategy(strategy, pool, 20, model=make_identity_model(3, 24), candidates=candidates, random_every=10)
    )

    assert len(chosen) == len(set(chosen)) == min(free, 20)
    assert candidates[chosen].all()


def test_random_clips_are_drawn_without_regard_to_what_the_strategy_wants():
    pool = np.linspace(0, 5, 40)[:, None]
    batches = [
        run_strategy("ratio-max", pool, 20, model=make_identity_model(1), random_every=10, seed=seed)
        for seed in range(200)
    ]
    random_rows = [pick.row for batch in batches for pick in batch if pick.reason == "random"]

    assert len(random_rows) == 400
    assert np.mean(np.array(random_rows) < 20) == pytest.approx(0.5, abs=0.08)
