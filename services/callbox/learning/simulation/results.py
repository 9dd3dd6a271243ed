"""Run several strategies over several seeds, and turn their scores into learning curves and speed-up factors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from joblib import Parallel, delayed

from callbox.learning.evaluation.metrics import compute_f1, compute_macro_f1
from callbox.learning.simulation.curves import (
    compute_ratio_interval,
    count_clips_to_reach,
    fit_curve,
    fit_shifted_curve,
)
from callbox.learning.simulation.dataset import Dataset
from callbox.learning.simulation.simulator import Scores, Simulator, compute_round_sizes
from callbox.learning.simulation.types import LabelResult, Protocol, Result, Shifted, StrategyResult

GOAL = 0.8
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Runs:
    """The scores of every seed: at the ceiling, and after each round of each strategy, `random` among them."""

    labelled: Int[np.ndarray, "rounds"]
    ceiling: Scores
    strategies: Mapping[str, Scores]

    @property
    def seeds(self) -> int:
        return len(self.ceiling.counts)

    def compute_ceiling_f1(self, seeds: np.ndarray | slice = slice(None)) -> float:
        return float(compute_macro_f1(self.ceiling.counts[seeds].mean(axis=0)))

    def compute_curve(self, strategy: str, seeds: np.ndarray | slice = slice(None)) -> Float[np.ndarray, "rounds"]:
        """Return macro F1 per round, from counts averaged over `seeds`, as in the paper."""
        return compute_macro_f1(self.strategies[strategy].counts[seeds].mean(axis=0))

    def compute_speedup(self, strategy: str, seeds: np.ndarray | slice = slice(None)) -> float | None:
        """Return S = b of `strategy` / b of random: the fraction of random's labels that `strategy` needs."""
        fits = [
            fit_curve(self.labelled, self.compute_curve(name, seeds), ceiling=self.compute_ceiling_f1(seeds))
            for name in (strategy, "random")
        ]
        return _compute_ratio(fits[0].b, fits[1].b)

    def slice_labels(self, columns: Sequence[int]) -> "Runs":
        strategies = {name: scores.slice_labels(columns) for name, scores in self.strategies.items()}
        return Runs(self.labelled, self.ceiling.slice_labels(columns), strategies)


@dataclass(frozen=True)
class Task:
    """One seed of one strategy, or of the ceiling, on some of the labels or all."""

    strategy: str | None
    seed: int
    columns: tuple[int, ...] | None = None


def run_task(dataset: Dataset, protocol: Protocol, task: Task) -> Scores:
    simulator = Simulator(dataset.select_labels(task.columns) if task.columns else dataset, protocol)
    return simulator.run_strategy(task.strategy, task.seed) if task.strategy else simulator.score_ceiling(task.seed)


def run_tasks(
    dataset: Dataset, protocol: Protocol, tasks: Sequence[Task], *, jobs: int, on_progress: Progress | None
) -> dict[Task, Scores]:
    """Run tasks in `jobs` processes. The matrices are too small for threads within one run to help."""
    results = Parallel(jobs, return_as="generator")(delayed(run_task)(dataset, protocol, task) for task in tasks)
    done = {}
    for task, scores in zip(tasks, results, strict=True):
        done[task] = scores
        if on_progress:
            on_progress(len(done) / len(tasks))
    return done


def plan_tasks(protocol: Protocol, strategies: Sequence[str]) -> list[Task]:
    """Return tasks for the ceiling, `strategies` and `random`, the baseline of every speed-up factor."""
    names = dict.fromkeys([None, "random", *strategies])
    return [Task(name, seed) for name in names for seed in range(protocol.seeds)]


def collect_runs(dataset: Dataset, protocol: Protocol, done: Mapping[Task, Scores]) -> Runs:
    """Stack the scores of the tasks from `plan_tasks` by strategy."""
    stacks = {
        name: Scores.stack([done[Task(name, seed)] for seed in range(protocol.seeds)])
        for name in dict.fromkeys(task.strategy for task in done if task.columns is None)
    }
    labelled = compute_round_sizes(protocol.budget, protocol.batch, pool=int((~dataset.test).sum()))
    return Runs(labelled, stacks[None], {name: scores for name, scores in stacks.items() if name})


def run_strategies(
    dataset: Dataset,
    protocol: Protocol,
    strategies: Sequence[str],
    *,
    jobs: int = 1,
    on_progress: Progress | None = None,
) -> Runs:
    done = run_tasks(dataset, protocol, plan_tasks(protocol, strategies), jobs=jobs, on_progress=on_progress)
    return collect_runs(dataset, protocol, done)


def summarize_runs(dataset: Dataset, protocol: Protocol, runs: Runs) -> Result:
    ceilings = compute_f1(runs.ceiling.counts.mean(axis=0))
    in_pool, in_test = dataset.labels[~dataset.test].sum(axis=0), dataset.labels[dataset.test].sum(axis=0)
    with_prior = dataset.prior.known if dataset.prior and protocol.classifier == "default" else np.zeros(len(ceilings))
    labels = [
        LabelResult(name, int(pool), int(test), float(ceiling) if test else None, bool(known))
        for name, pool, test, ceiling, known in zip(
            dataset.label_names, in_pool, in_test, ceilings, with_prior, strict=True
        )
    ]
    return Result(
        ceiling=runs.compute_ceiling_f1(),
        strategies={name: _summarize_strategy(runs, name) for name in runs.strategies},
        ceiling_map=float(np.nanmean(runs.ceiling.average_precision)),
        protocol=protocol,
        pool_windows=int((~dataset.test).sum()),
        test_windows=int(dataset.test.sum()),
        labels=labels,
    )


def _summarize_strategy(runs: Runs, name: str) -> StrategyResult:
    curve, ceiling = runs.compute_curve(name), runs.compute_ceiling_f1()
    fit, speedup = fit_curve(runs.labelled, curve, ceiling=ceiling), runs.compute_speedup(name)
    shifted, baseline = (
        fit_shifted_curve(runs.labelled, runs.compute_curve(item), ceiling=ceiling) for item in (name, "random")
    )
    # A shifted curve reaches 63% of the ceiling at b + shift.
    spans = [item.b and item.b + item.shift for item in (shifted, baseline)]
    error_message = fit.error_message or (
        None if speedup else "Random sampling's curve cannot be fitted, so there is no factor."
    )
    return StrategyResult(
        b=fit.b,
        speedup=speedup,
        speedup_interval=None
        if name == "random"
        else compute_ratio_interval(lambda seeds: runs.compute_speedup(name, seeds), runs.seeds),
        problem=error_message,
        shifted=Shifted(shifted.b, shifted.shift, _compute_ratio(*spans)) if shifted.b else None,
        clips_to_80=count_clips_to_reach(GOAL * ceiling, runs.labelled, curve) if ceiling else None,
        labelled=runs.labelled.tolist(),
        macro_f1=curve.tolist(),
        map=np.nanmean(runs.strategies[name].average_precision, axis=(0, 2)).tolist(),
    )


def _compute_ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator and numerator > 0 and denominator > 0 else None
