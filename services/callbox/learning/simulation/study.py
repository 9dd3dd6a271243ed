"""The paper's study: how the speed-up factor depends on sparsity, the ceiling, the number of labels and the strategy.

The paper's classifier learns each label independently, and random and clustering ignore labels, so one run of those on
all labels serves every subset. Only ratio-max is run again for each subset, and the subsets are sampled.
"""

from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
from jaxtyping import Float, Int
from scipy import stats

from callbox.learning.evaluation.metrics import compute_f1
from callbox.learning.simulation.dataset import Dataset, SimulationError
from callbox.learning.simulation.results import Progress, Runs, Task, collect_runs, plan_tasks, run_tasks
from callbox.learning.simulation.simulator import Scores
from callbox.learning.simulation.types import Protocol

QUARTET = 4
SIGNIFICANCE = 0.05
# A label with fewer test positives gives a curve of noise.
_MIN_TEST_POSITIVES = 3
# The share of the time that the runs on all labels take, roughly.
_SHARED_PART = 0.2

Subset = tuple[int, ...]


@dataclass(frozen=True)
class Sampling:
    """How many single labels to run, and how many subsets of neighbours for each of 8, 16, 32... labels."""

    singles: int = 12
    subsets: int = 2


@dataclass(frozen=True)
class Study:
    """The runs on one data set, by the label columns that ratio-max was choosing for."""

    name: str
    label_names: list[str]
    pool_windows: int
    positives: Int[np.ndarray, "labels"]
    runs: dict[Subset, Runs]
    quartet: Subset

    def list_single_labels(self) -> list[Subset]:
        """Return the single-label subsets, rarest first."""
        return sorted((subset for subset in self.runs if len(subset) == 1), key=self.compute_mean_positives)

    def list_quartet_subsets(self, size: int) -> list[Subset]:
        return list(combinations(self.quartet, size))

    def compute_mean_positives(self, subset: Subset) -> float:
        return float(self.positives[list(subset)].mean())

    def compute_speedups(self, subsets: list[Subset], strategy: str = "ratio-max") -> Float[np.ndarray, "subsets"]:
        """Return S for each of `subsets`, or NaN where a curve cannot be fitted."""
        return np.array([self.runs[subset].compute_speedup(strategy) for subset in subsets], float)

    def compute_ceilings(self, subsets: list[Subset]) -> Float[np.ndarray, "subsets"]:
        return np.array([self.runs[subset].compute_ceiling_f1() for subset in subsets])

    def compute_positive_shares(
        self, subset: Subset, strategy: str = "ratio-max"
    ) -> Float[np.ndarray, "rounds labels"]:
        """Return the fraction of the labelled clips that contain each label."""
        runs = self.runs[subset]
        return np.asarray(runs.strategies[strategy].positives.mean(axis=0) / runs.labelled[:, None])


@dataclass(frozen=True)
class Finding:
    hypothesis: str
    evidence: str
    held: bool


def run_study(
    name: str, dataset: Dataset, protocol: Protocol, sampling: Sampling, *, jobs: int, on_progress: Progress
) -> Study:
    positives = dataset.labels[~dataset.test].sum(axis=0)
    usable = np.flatnonzero((positives > 0) & (dataset.labels[dataset.test].sum(axis=0) >= _MIN_TEST_POSITIVES))
    if len(usable) < QUARTET:
        raise SimulationError(
            f"The study needs {QUARTET} labels that occur in the pool and in {_MIN_TEST_POSITIVES} or more test "
            f"windows, and {name} has {len(usable)}."
        )
    tasks = plan_tasks(protocol, ["clustering"])
    done = run_tasks(dataset, protocol, tasks, jobs=jobs, on_progress=lambda share: on_progress(_SHARED_PART * share))
    shared = collect_runs(dataset, protocol, done)

    ranked = usable[np.argsort(positives[usable], kind="stable")].tolist()
    quartet = _find_similar_quartet(ranked, positives, compute_f1(shared.ceiling.counts.mean(axis=0)))
    subsets = _sample_subsets(ranked, quartet, sampling)
    tasks = [Task("ratio-max", seed, subset) for subset in subsets for seed in range(protocol.seeds)]
    done = run_tasks(
        dataset, protocol, tasks, jobs=jobs, on_progress=lambda share: on_progress(1 - (1 - _SHARED_PART) * (1 - share))
    )
    runs = {}
    for subset in subsets:
        part = shared.slice_labels(subset)
        ratio_max = Scores.stack([done[Task("ratio-max", seed, subset)] for seed in range(protocol.seeds)])
        runs[subset] = Runs(part.labelled, part.ceiling, {**part.strategies, "ratio-max": ratio_max})
    return Study(name, dataset.label_names, int((~dataset.test).sum()), positives, runs, quartet)


def _list_adjacent_subsets(ranked: list[int], size: int, count: int) -> list[Subset]:
    """Return up to `count` subsets of `size` consecutive labels of `ranked`, spread from rare to common."""
    firsts = np.unique(np.linspace(0, len(ranked) - size, min(count, len(ranked))).round().astype(int))
    return [tuple(ranked[first : first + size]) for first in firsts]


def _find_similar_quartet(
    ranked: list[int], positives: Int[np.ndarray, "labels"], ceilings: Float[np.ndarray, "labels"]
) -> Subset:
    """Return four consecutive labels of `ranked` with similar positive counts and similar, high ceilings."""

    def measure_spread(subset: Subset) -> float:
        return float(np.log(positives[list(subset)]).std() + np.log(ceilings[list(subset)] + 0.01).std())

    quartets = _list_adjacent_subsets(ranked, QUARTET, len(ranked))
    return min(quartets, key=lambda subset: measure_spread(subset) - 0.5 * ceilings[list(subset)].min())


def _sample_subsets(ranked: list[int], quartet: Subset, sampling: Sampling) -> list[Subset]:
    subsets = _list_adjacent_subsets(ranked, 1, sampling.singles)
    subsets += [subset for size in range(1, QUARTET + 1) for subset in combinations(quartet, size)]
    size = 2 * QUARTET
    while 1.25 * size < len(ranked):
        subsets += _list_adjacent_subsets(ranked, size, sampling.subsets)
        size *= 2
    return list(dict.fromkeys([*subsets, tuple(ranked)]))


def evaluate_hypotheses(study: Study) -> list[Finding]:
    """Test each hypothesis by ranks, on the subsets whose curves could be fitted."""
    singles, all_subsets = study.list_single_labels(), list(study.runs)
    speedups, positives = (
        study.compute_speedups(singles),
        np.array([study.compute_mean_positives(subset) for subset in singles]),
    )
    return [
        _test_correlation("H1: S rises with the number of positives", positives, speedups, "greater"),
        _test_correlation("H2: S changes with the ceiling", study.compute_ceilings(singles), speedups, "two-sided"),
        _test_correlation(
            "H3: S rises with the number of labels",
            np.array([len(subset) for subset in all_subsets]),
            study.compute_speedups(all_subsets),
            "greater",
        ),
        _test_difference(
            "H4: S is higher for clustering than for ratio-max", study.compute_speedups(singles, "clustering"), speedups
        ),
    ]


def serialize_study(study: Study) -> dict[str, object]:
    """Return the findings and every subset's statistics as JSON-compatible values."""
    subsets = [
        {
            "labels": [study.label_names[column] for column in subset],
            "mean_positives": study.compute_mean_positives(subset),
            "ceiling": runs.compute_ceiling_f1(),
            "speedup": {name: runs.compute_speedup(name) for name in ("ratio-max", "clustering")},
            "macro_f1": {name: runs.compute_curve(name).tolist() for name in runs.strategies},
        }
        for subset, runs in study.runs.items()
    ]
    labelled = study.runs[study.quartet].labelled.tolist()
    return {
        "name": study.name,
        "findings": list(map(asdict, evaluate_hypotheses(study))),
        "labelled": labelled,
        "subsets": subsets,
    }


def _test_correlation(hypothesis: str, causes: np.ndarray, speedups: np.ndarray, alternative: str) -> Finding:
    fitted = ~np.isnan(speedups)
    counted = f"{fitted.sum()} of {len(fitted)} fitted"
    if fitted.sum() < QUARTET or not np.ptp(causes[fitted]) or not np.ptp(speedups[fitted]):
        return Finding(hypothesis, f"Too few to say ({counted})", False)
    rho, p = stats.spearmanr(causes[fitted], speedups[fitted], alternative=alternative)
    return Finding(hypothesis, f"Spearman's ρ = {rho:.2f}, p = {p:.2g} ({counted})", bool(p < SIGNIFICANCE))


def _test_difference(hypothesis: str, higher: np.ndarray, lower: np.ndarray) -> Finding:
    fitted = ~np.isnan(higher - lower)
    counted = f"{fitted.sum()} of {len(fitted)} fitted"
    if np.count_nonzero((higher - lower)[fitted]) < QUARTET:
        return Finding(hypothesis, f"Too few to say ({counted})", False)
    p = stats.wilcoxon(np.log(higher[fitted] / lower[fitted]), alternative="greater").pvalue
    medians = f"median S {np.median(higher[fitted]):.2f} against {np.median(lower[fitted]):.2f}"
    return Finding(hypothesis, f"{medians}, Wilcoxon's p = {p:.2g} ({counted})", bool(p < SIGNIFICANCE))
