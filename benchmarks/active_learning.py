"""How many labels the default saves over the paper, and whether it ever loses to a simpler strategy.

    python -m benchmarks.active_learning [savings] [robustness] [--tuning] [--seeds 5] [--resume]

Untimed, and about 15 minutes of one core once the sets are embedded. Prints Markdown tables.
"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy import stats

from benchmarks import datasets
from callbox.learning.evaluation.metrics import compute_macro_f1
from callbox.learning.simulation.curves import compute_ratio_interval, count_clips_to_reach
from callbox.learning.simulation.results import GOAL, Runs, run_strategies
from callbox.learning.simulation.simulator import Scores
from callbox.learning.simulation.types import Protocol

PAPER_STRATEGIES = ("random", "ratio-max", "clustering")
BASELINES = ("random", "ratio-max", "coreset")
# (set, names hidden): the least saving that is asked for.
TARGETS = {("sparse", False): 4, ("sparse", True): 2.5, ("nips4bplus", False): 3, ("nips4bplus", True): 2}
# The default classifier is near its ceiling well before the paper's 1,400 clips.
DEFAULT_PROTOCOL, SHORT_PROTOCOL = Protocol(budget=800), Protocol(budget=300)
# By rank, commonest first.
SINGLE_LABELS = (0, 10, 20, 30)


@dataclass(frozen=True)
class Scenario:
    name: str
    hidden: bool = False
    protocol: Protocol = DEFAULT_PROTOCOL
    label: int | None = None

    def __str__(self) -> str:
        details = [
            (self.hidden, "names hidden"),
            (self.protocol.wrong_share, f"{self.protocol.wrong_share:.0%} wrong answers"),
            (self.protocol.boxes_only, "boxes only"),
            (self.label is not None, f"only {datasets.get_label_names()[self.label or 0]}"),
        ]
        return ", ".join([self.name, *(words for applies, words in details if applies)])


SCENARIOS = [
    *(Scenario(name, hidden) for name, hidden in TARGETS),
    *(Scenario(name, hidden, SHORT_PROTOCOL) for name in ("loud", "imbalanced") for hidden in (False, True)),
    *(Scenario(name, hidden, replace(SHORT_PROTOCOL, wrong_share=0.05)) for name, hidden in TARGETS),
    *(Scenario(name, False, SHORT_PROTOCOL, label) for name in ("sparse", "nips4bplus") for label in SINGLE_LABELS),
    *(Scenario(name, hidden, replace(SHORT_PROTOCOL, boxes_only=True)) for name, hidden in TARGETS),
]


def load_runs(scenario: Scenario, strategies: Sequence[str], options: argparse.Namespace, done: set[str]) -> Runs:
    """Run `scenario`, or load its results if this command has run it, or an earlier one has and --resume is set."""
    name = f"{scenario}, {scenario.protocol.classifier}, {scenario.protocol.budget}, {options.seeds} seeds"
    path = datasets.CACHE_DIRECTORY / ("tuning" if options.tuning else "runs") / f"{name}.npz"
    if name not in done and not (options.resume and path.exists()):
        dataset = datasets.load_dataset(scenario.name, tuning=options.tuning)
        dataset = replace(dataset, prior=None) if scenario.hidden else dataset
        dataset = dataset if scenario.label is None else dataset.select_labels([scenario.label])
        runs = run_strategies(dataset, replace(scenario.protocol, seeds=options.seeds), strategies)
        parts = {"ceiling": runs.ceiling, **runs.strategies}
        arrays = {f"{part} {key}": value for part, scores in parts.items() for key, value in asdict(scores).items()}
        path.parent.mkdir(exist_ok=True)
        np.savez(path, labelled=runs.labelled, **arrays)
    done.add(name)
    with np.load(path) as saved:
        parts = {
            part: Scores(*(saved[f"{part} {key}"] for key in Scores.__dataclass_fields__))
            for part in ("ceiling", *strategies)
        }
        return Runs(saved["labelled"], parts.pop("ceiling"), parts)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def format_with_interval(value: float | None, interval: tuple[float, float] | None, digits: int) -> str:
    if value is None:
        return "none"
    return f"{value:.{digits}f}" + (" ({:.{n}f}-{:.{n}f})".format(*interval, n=digits) if interval else "")


def format_speedup(runs: Runs, strategy: str) -> str:
    interval = compute_ratio_interval(lambda seeds: runs.compute_speedup(strategy, seeds), runs.seeds)
    return format_with_interval(runs.compute_speedup(strategy), interval, 2)


def count_clips_to_goal(paper: Runs, runs: Runs, strategy: str, seeds: np.ndarray | slice = slice(None)) -> float:
    """Clips until a strategy reaches 80% of the paper classifier's ceiling."""
    return (
        count_clips_to_reach(GOAL * paper.compute_ceiling_f1(seeds), runs.labelled, runs.compute_curve(strategy, seeds))
        or np.inf
    )


def format_saving(paper: Runs, ours: Runs) -> str:
    def compute_ratio(seeds: np.ndarray) -> float | None:
        best = min(count_clips_to_goal(paper, paper, strategy, seeds) for strategy in PAPER_STRATEGIES)
        return best / count_clips_to_goal(paper, ours, "default", seeds) if np.isfinite(best) else None

    return format_with_interval(
        compute_ratio(np.arange(paper.seeds)), compute_ratio_interval(compute_ratio, paper.seeds), 1
    )


def report_savings(options: argparse.Namespace, done: set[str]) -> None:
    names = dict.fromkeys(name for name, _ in TARGETS)
    papers = {
        name: load_runs(Scenario(name, protocol=Protocol("paper")), PAPER_STRATEGIES, options, done) for name in names
    }
    ours = {key: load_runs(Scenario(*key), [*BASELINES, "default"], options, done) for key in TARGETS}
    print_header("Set", "Paper's best", "Its clips", "Default's clips", "Saving (95%)", "Target")
    for (name, hidden), target in TARGETS.items():
        paper, default = papers[name], ours[name, hidden]
        min_clips, best = min((count_clips_to_goal(paper, paper, strategy), strategy) for strategy in PAPER_STRATEGIES)
        needed = count_clips_to_goal(paper, default, "default")
        print_row(
            Scenario(name, hidden), best, f"{min_clips:.0f}", f"{needed:.0f}", format_saving(paper, default), target
        )

    print_header(
        "Set", "Classifier", "Ceiling F1, mAP", "Strategy", "Clips", "S (95%)", "F1, mAP at 200", "F1, mAP at the end"
    )
    paper_results = [(Scenario(name), "paper", runs) for name, runs in papers.items()]
    for scenario, classifier, runs in paper_results + [(Scenario(*key), "default", runs) for key, runs in ours.items()]:
        ceiling = f"{runs.compute_ceiling_f1():.3f}, {np.nanmean(runs.ceiling.average_precision):.3f}"
        for strategy, scores in runs.strategies.items():
            curve, precision = runs.compute_curve(strategy), np.nanmean(scores.average_precision, axis=(0, 2))
            points = [
                f"{curve[index]:.2f}, {precision[index]:.2f}" for index in (np.searchsorted(runs.labelled, 200), -1)
            ]
            needed = count_clips_to_goal(papers[scenario.name], runs, strategy)
            factor = "1" if strategy == "random" else format_speedup(runs, strategy)
            print_row(
                scenario,
                classifier,
                ceiling,
                strategy,
                f"{needed:.0f}" if np.isfinite(needed) else "never",
                factor,
                *points,
            )


def compute_curve_areas(scores: Scores) -> np.ndarray:
    """Each seed's mean over the rounds, of macro F1 and of mAP."""
    return np.array([compute_macro_f1(scores.counts), np.nanmean(scores.average_precision, axis=2)]).mean(axis=2)


def report_robustness(options: argparse.Namespace, done: set[str]) -> None:
    print_header("Case", "Default's F1, mAP", *(f"Lead over {baseline}" for baseline in BASELINES))
    losses = 0
    for scenario in SCENARIOS:
        runs = load_runs(scenario, [*BASELINES, "default"], options, done)
        default, leads = compute_curve_areas(runs.strategies["default"]), []
        for baseline in BASELINES:
            differences = default - compute_curve_areas(runs.strategies[baseline])
            means = differences.mean(axis=1)
            margins = stats.t.ppf(0.975, runs.seeds - 1) * stats.sem(differences, axis=1)
            lost = means + margins < 0
            losses += lost.sum()
            words = [f"{100 * mean:+.1f} ± {100 * margin:.1f}" for mean, margin in zip(means, margins, strict=True)]
            leads.append(", ".join(f"**{cell}**" if bold else cell for cell, bold in zip(words, lost, strict=True)))
        print_row(scenario, "{:.2f}, {:.2f}".format(*default.mean(axis=1)), *leads)
    print(f"\nWorse beyond the paired interval (bold): {losses} of {len(SCENARIOS) * len(BASELINES) * 2}. Target: 0.")


def main() -> None:
    parts = {"savings": report_savings, "robustness": report_robustness}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=" or ".join(parts))
    parser.add_argument("--tuning", action="store_true", help="use the tuning folds; choose constants on these only")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--resume", action="store_true", help="reuse the runs that an earlier command finished")
    options = parser.parse_args()
    done: set[str] = set()
    for part in options.parts:
        parts[part](options, done)


if __name__ == "__main__":
    main()
