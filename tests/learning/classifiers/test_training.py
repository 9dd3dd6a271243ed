from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from callbox.learning import scoring
from callbox.learning.classifiers.logistic import fit_logistic, sigmoid
from callbox.learning.classifiers.model import LinearModel, Prior, TrainingLabels
from callbox.learning.classifiers.priors import is_prior_compatible
from callbox.learning.classifiers.training import train_classifier
from callbox.learning.evaluation.metrics import compute_f1, count_confusion
from tests.learning.synthetic_data import make_dataset, make_empty_labels, make_training_labels

DATA = make_dataset()
POOL, GROUND_TRUTH = DATA.embeddings, DATA.labels
FIRST = make_training_labels(range(300), GROUND_TRUTH[:300])
PRIOR = Prior(3 * np.eye(24, 3), np.full(3, -15.5), np.array([True, False, True]))


def compute_held_out_f1(model, pool=POOL):
    return compute_f1(count_confusion(model.compute_logits(pool[300:]) > 0, GROUND_TRUTH[300:]))


def test_the_solver_finds_what_scikit_learn_does():
    features, weights = POOL[:200] - 1, np.random.default_rng(0).random((200, 3), np.float32)
    targets = GROUND_TRUTH[:200].astype(np.float32)
    fitted = fit_logistic(features, targets, weights, offsets=np.zeros((200, 3)), penalty=2.0, steps=60)

    for label in range(3):
        reference = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8)
        reference.fit(features.astype(float), targets[:, label], sample_weight=weights[:, label])
        assert fitted[:, label] == pytest.approx(reference.coef_[0], abs=0.005)


@pytest.mark.parametrize("offset", [-12, -6, -2.5, 0, 4, 9])
@pytest.mark.parametrize("weight", [0.1, 7, 300])
def test_the_solver_converges_from_far_away_on_separable_data(offset, weight):
    features = np.array([[1.5, 0.35]] * 3 + [[-0.5, 0.35]] * 40, np.float32)
    targets = (features[:, :1] > 0).astype(np.float32)
    weights, offsets = 0.3 + weight * targets, np.full((43, 1), offset)
    fitted = fit_logistic(features, targets, weights, offsets=offsets, penalty=0.1, steps=15)

    gradient = features.T @ (weights * (sigmoid(offsets + features @ fitted) - targets)) + 0.1 * fitted
    assert np.abs(gradient).max() < 0.02


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.001, 0), (100, -3000)])
def test_it_learns_every_label_whatever_the_scale_of_the_vectors(scale, shift):
    pool = (POOL * scale + shift).astype(np.float16)

    assert compute_held_out_f1(train_classifier(pool, FIRST, seed=0), pool).min() > 0.8


def test_what_is_unknown_has_no_effect():
    weights = FIRST.weights.copy()
    weights[::2, 1] = 0
    flipped = np.where(weights > 0, FIRST.targets, 1 - FIRST.targets)
    model, other = (
        train_classifier(POOL, TrainingLabels(FIRST.rows, targets, weights), seed=0)
        for targets in (FIRST.targets, flipped)
    )

    assert np.array_equal(model.weights, other.weights)


def test_boxes_alone_give_a_model_that_does_not_say_yes_to_everything():
    rows = np.flatnonzero(GROUND_TRUTH[:300].any(axis=1))
    targets = GROUND_TRUTH[rows].astype(np.float32)

    assert (
        compute_held_out_f1(
            train_classifier(POOL, TrainingLabels(rows, targets, targets, np.ones(len(rows), bool)), seed=0)
        ).min()
        > 0.7
    )


def test_a_label_that_is_nearly_everywhere_is_not_presumed_absent():
    data = make_dataset(shares=(0.9,))
    model = train_classifier(data.embeddings, make_training_labels(range(300), data.labels[:300]), seed=0)

    assert compute_f1(count_confusion(model.compute_logits(data.embeddings) <= 0, ~data.labels)) > 0.9


def test_without_training_labels_a_label_follows_its_prior_or_is_suggested_nowhere():
    model = train_classifier(POOL, make_empty_labels(3), prior=PRIOR, seed=0)

    assert compute_held_out_f1(model)[[0, 2]].min() > 0.9
    assert model.predict_probabilities(POOL)[:, 1].max() < 0.1


def test_training_labels_correct_a_wrong_prior():
    wrong = replace(PRIOR, weights=np.roll(PRIOR.weights, 5, axis=0) / 3, bias=np.full(3, -6))

    assert compute_held_out_f1(train_classifier(POOL, FIRST, prior=wrong, seed=0))[0] > 0.8


def test_rows_that_are_not_live_are_never_read():
    pool = POOL.copy()
    pool[400:] = np.nan

    assert np.isfinite(
        train_classifier(pool, make_training_labels([0, 1], np.eye(2, 3)), live=np.arange(900) < 400, seed=0).weights
    ).all()


def test_a_pool_of_silence_gives_a_finite_model():
    model = train_classifier(np.zeros((50, 4), np.float16), make_training_labels([0, 1], [[1], [0]]), seed=0)

    assert np.isfinite(model.predict_probabilities(np.zeros((1, 4)))).all()


def test_thinning_keeps_the_examples_of_a_rare_label():
    ground_truth = np.column_stack([np.arange(5000) % 2, np.arange(5000) < 8])
    thinned = make_training_labels(range(5000), ground_truth).sample_examples(200, seed=0)

    assert len(thinned.rows) == 200
    assert thinned.positives[1] == 8


def test_a_model_survives_storage():
    model = train_classifier(POOL, FIRST, seed=0)

    assert np.array_equal(LinearModel.from_bytes(model.to_bytes()).compute_logits(POOL), model.compute_logits(POOL))


def test_a_prior_suits_only_the_vectors_that_it_was_made_for():
    assert is_prior_compatible(PRIOR, POOL, GROUND_TRUTH)
    assert not is_prior_compatible(PRIOR, POOL[:, ::-1], GROUND_TRUTH)
    assert not is_prior_compatible(PRIOR, POOL[:, :20], GROUND_TRUTH)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("wanted_share", [0.1, 0.9, 1])
@pytest.mark.parametrize("unit", [False, True])
def test_scoring_in_blocks_equals_one_product(monkeypatch, dtype, wanted_share, unit):
    monkeypatch.setattr(scoring, "BLOCK_ROWS", 300)
    rng = np.random.default_rng(0)
    pool, weights, bias = rng.normal(size=(3001, 8)).astype(dtype), rng.normal(size=(8, 3)), np.arange(3.0)
    pool[5], mask = 0, rng.random(3001) < wanted_share
    top_k, blocks = (
        scoring.TopKAccumulator(columns=3, count=10),
        list(scoring.score_blocks(pool, weights, bias, mask=mask, normalize=unit)),
    )
    for block in blocks:
        top_k.add_block(*block)

    vectors = pool.astype(float)
    expected = (
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9) if unit else vectors
    ) @ weights + bias
    rows, scores = map(np.concatenate, zip(*blocks, strict=True))
    assert np.array_equal(rows, np.flatnonzero(mask))
    np.testing.assert_allclose(scores, expected[mask], atol=1e-4)
    assert np.array_equal(top_k.get_ranked(2)[0], rows[np.argsort(-scores[:, 2])[:10]])
