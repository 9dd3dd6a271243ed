"""One run of the paper's protocol: label a few windows, train, score on the test windows, and again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from callbox.learning.classifiers.model import LinearModel, TrainingLabels
from callbox.learning.classifiers.training import train_classifier
from callbox.learning.evaluation.metrics import compute_average_precision, count_confusion
from callbox.learning.simulation.dataset import Dataset
from callbox.learning.simulation.paper import train_paper_classifier
from callbox.learning.simulation.types import PAPER_BUDGET, Protocol
from callbox.learning.strategies.names import RANDOM_EVERY
from callbox.learning.strategies.selection import select_windows


@dataclass(frozen=True)
class Scores:
    """Results per label on the test windows. Leading axes, where there are any, are seeds and then rounds."""

    counts: Int[np.ndarray, "*runs labels 3"]
    average_precision: Float[np.ndarray, "*runs labels"]
    # Among the labelled windows.
    positives: Int[np.ndarray, "*runs labels"]

    @classmethod
    def stack(cls, parts: list["Scores"]) -> "Scores":
        return cls(*(np.stack([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))

    def slice_labels(self, columns: Sequence[int]) -> "Scores":
        indices = list(columns)
        return Scores(self.counts[..., indices, :], self.average_precision[..., indices], self.positives[..., indices])


def compute_round_sizes(budget: int, batch: int, *, pool: int) -> Int[np.ndarray, "rounds"]:
    """Count the labelled windows after each round, up to the budget or the size of the pool."""
    last = min(budget, pool)
    return np.append(np.arange(batch, last, batch), last)


class Simulator:
    """A data set split into its pool and its test windows, under one protocol."""

    def __init__(self, dataset: Dataset, protocol: Protocol) -> None:
        self.protocol = protocol
        self._prior = dataset.prior
        self._pool = np.asarray(dataset.embeddings[~dataset.test], np.float32)
        self._truth = dataset.labels[~dataset.test]
        self._test = np.asarray(dataset.embeddings[dataset.test], np.float32)
        self._test_truth = dataset.labels[dataset.test]
        self.labelled = compute_round_sizes(protocol.budget, protocol.batch, pool=len(self._pool))

    def run_strategy(self, strategy: str, seed: int) -> Scores:
        """Score the classifier after each round. The paper's strategies all start from the same random batch."""
        rng = np.random.default_rng(seed)
        answers = self._simulate_answers(np.random.default_rng([seed, 1]))
        is_unlabelled = np.ones(len(self._pool), bool)
        training_labels = self._build_training_labels(~is_unlabelled, answers)
        prior = self._prior if self.protocol.classifier == "default" else None
        model = train_classifier(self._pool, training_labels, prior=prior, seed=seed)
        scores: list[Scores] = []
        for count in np.diff(self.labelled, prepend=0):
            choice_seed, training_seed = rng.integers(2**31, size=2).tolist()
            picks = select_windows(
                strategy if scores or strategy == "default" else "random",
                self._pool,
                model,
                training_labels,
                candidates=is_unlabelled,
                count=int(count),
                seed=choice_seed,
                # The default is measured as the queue runs it, random clips included.
                random_every=RANDOM_EVERY if strategy == "default" else None,
            )
            is_unlabelled[[pick.row for pick in picks]] = False
            training_labels = self._build_training_labels(~is_unlabelled, answers)
            model = self._train_model(training_labels, previous=model if scores else None, seed=training_seed)
            scores.append(self._score_model(model, ~is_unlabelled))
        return Scores.stack(scores)

    def score_ceiling(self, seed: int) -> Scores:
        """Score the classifier trained on the whole pool, truly labelled.

        The paper's classifier keeps its weights between rounds, so a run's last model has had far more steps than one
        training gives; on a small pool, one training ends well under the curves that it should bound. So the schedule
        is repeated until it has shown as many examples as a run with the paper's budget does.
        """
        everything = np.ones(len(self._pool), bool)
        training_labels = TrainingLabels.from_ground_truth(np.flatnonzero(everything), self._truth)
        repeats = math.ceil(
            compute_round_sizes(PAPER_BUDGET, self.protocol.batch, pool=len(self._pool)).sum() / len(self._pool)
        )
        rng = np.random.default_rng([seed, 2])
        model = self._train_model(training_labels, previous=None, seed=int(rng.integers(2**31)))
        for _ in range(repeats - 1 if self.protocol.classifier == "paper" else 0):
            model = self._train_model(training_labels, previous=model, seed=int(rng.integers(2**31)))
        return self._score_model(model, everything)

    def _simulate_answers(self, rng: np.random.Generator) -> Bool[np.ndarray, "windows labels"]:
        answers: np.ndarray = self._truth.copy()
        for row in np.flatnonzero(rng.random(len(answers)) < self.protocol.wrong_share):
            for columns in (np.flatnonzero(answers[row]), np.flatnonzero(~answers[row])):
                answers[row, rng.permutation(columns)[:1]] ^= True
        return answers

    def _build_training_labels(
        self, labelled: Bool[np.ndarray, "windows"], answers: Bool[np.ndarray, "windows labels"]
    ) -> TrainingLabels:
        if not self.protocol.boxes_only:
            return TrainingLabels.from_ground_truth(np.flatnonzero(labelled), answers[labelled])
        rows = np.flatnonzero(labelled & answers.any(axis=1))
        targets = answers[rows].astype(np.float32)
        return TrainingLabels(rows, targets, targets, unreviewed=np.ones(len(rows), bool))

    def _train_model(self, training_labels: TrainingLabels, *, previous: LinearModel | None, seed: int) -> LinearModel:
        if self.protocol.classifier == "paper":
            return train_paper_classifier(self._pool, training_labels, previous=previous, seed=seed)
        return train_classifier(self._pool, training_labels, prior=self._prior, seed=seed)

    def _score_model(self, model: LinearModel, labelled: Bool[np.ndarray, "windows"]) -> Scores:
        logits, ground_truth = model.compute_logits(self._test), self._test_truth
        return Scores(
            count_confusion(logits > 0, ground_truth),
            compute_average_precision(logits, ground_truth),
            self._truth[labelled].sum(axis=0),
        )
