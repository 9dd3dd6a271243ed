from dataclasses import replace

import numpy as np
import optax
import pytest

from callbox.learning.simulation import paper
from callbox.learning.simulation.results import run_strategies, summarize_runs
from callbox.learning.simulation.simulator import Simulator
from callbox.learning.simulation.types import Protocol
from tests.learning.synthetic_data import make_dataset, make_training_labels

DATA = make_dataset()


def test_adam_takes_the_steps_of_the_reference():
    gradients = np.random.default_rng(0).normal(size=(30, 5)).astype(np.float32)
    ours, theirs = np.ones(5, np.float32), np.ones(5, np.float32)
    adam, reference = paper.Adam(ours), optax.adam(1e-3, eps=1e-7)
    state = reference.init(theirs)
    for gradient in gradients:
        adam.apply_gradient(gradient.copy())
        update, state = reference.update(gradient, state)
        theirs = theirs + update

    assert ours == pytest.approx(np.array(theirs), abs=1e-5)


@pytest.mark.parametrize(
    ("losses", "best", "last"),
    [([0.5] + [0.41] * 30, 50, 60), ([0.5, 0.45, 0.39] + [0.3] * 30, 52, 62), ([0.09] + [0] * 30, 50, 50)],
)
def test_training_stops_ten_epochs_after_the_last_fall_of_a_tenth(losses, best, last):
    stopping = paper.EarlyStopping()
    for epoch, loss in enumerate(losses, paper.FIRST_MONITORED_EPOCH):
        stopping.is_best(epoch, loss)
        if stopping.should_stop(epoch):
            break

    assert (stopping.best_epoch, epoch) == (best, last)


def test_the_papers_classifier_goes_on_from_the_last_rounds_weights():
    training_labels, model, errors = make_training_labels(range(600), DATA.labels[:600]), None, []
    for seed in range(3):
        model = paper.train_paper_classifier(DATA.embeddings, training_labels, previous=model, seed=seed)
        errors.append(np.abs(model.predict_probabilities(DATA.embeddings) - DATA.labels)[600:].mean())

    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.1


def test_rounds_are_of_twenty_up_to_1400_or_the_size_of_the_pool():
    assert Simulator(make_dataset(windows=3000), Protocol()).labelled.tolist() == list(range(20, 1401, 20))
    assert Simulator(make_dataset(windows=75), Protocol()).labelled.tolist() == [20, 40, 50]


def test_the_papers_strategies_share_their_first_batch_and_a_seed_repeats():
    simulator = Simulator(DATA, Protocol("paper", budget=40))
    random, ratio_max, again = (simulator.run_strategy(name, 3) for name in ("random", "ratio-max", "ratio-max"))

    assert np.array_equal(random.counts[0], ratio_max.counts[0])
    assert not np.array_equal(random.counts[1], ratio_max.counts[1])
    assert np.array_equal(ratio_max.counts, again.counts)


def test_the_test_windows_never_steer_the_choice():
    spoilt = replace(
        DATA, embeddings=np.where(DATA.test[:, None], 0, DATA.embeddings), labels=DATA.labels | DATA.test[:, None]
    )
    scores, other = (Simulator(data, Protocol(budget=80)).run_strategy("default", 0) for data in (DATA, spoilt))

    assert np.array_equal(scores.positives, other.positives)


def test_wrong_answers_reach_the_classifier_but_not_the_ceiling():
    clean, wrong = (Simulator(DATA, Protocol(budget=100, wrong_share=share)) for share in (0, 0.9))

    assert (
        wrong.run_strategy("random", 0).average_precision[-1].mean()
        < 0.5
        < clean.run_strategy("random", 0).average_precision[-1].mean()
    )
    assert np.array_equal(clean.score_ceiling(0).counts, wrong.score_ceiling(0).counts)


def test_the_default_saves_labels_on_sparse_data():
    data, protocol = make_dataset(windows=3000, shares=[0.005] * 8), Protocol(budget=300, seeds=3)
    default = summarize_runs(data, protocol, run_strategies(data, protocol, ["default"])).strategies["default"]

    assert default.speedup_interval[0] < default.speedup < default.speedup_interval[1]
    assert default.speedup < 0.75
