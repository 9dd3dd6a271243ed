"""The paper's Figures 2 to 7 and Tables 1a and 1b, with a column of panels for each data set."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from callbox.learning.evaluation.metrics import compute_f1
from callbox.learning.simulation.curves import evaluate_learning_curve, fit_curve
from callbox.learning.simulation.document import COLOURS, Section, create_panels, escape_math_text, to_html
from callbox.learning.simulation.study import QUARTET, SIGNIFICANCE, Study, Subset, evaluate_hypotheses
from callbox.learning.simulation.types import Protocol

# The paper's tables show the state after 25 rounds.
TABLE_CLIPS = 500
_SIZES = range(1, QUARTET + 1)

Draw = Callable[[Axes, Study], None]


def build_findings_table(studies: Sequence[Study]) -> list[list[str]]:
    rows = [["Data", "Hypothesis", "Held", "Evidence"]]
    for study in studies:
        rows += [
            [study.name, finding.hypothesis, "yes" if finding.held else "no", finding.evidence]
            for finding in evaluate_hypotheses(study)
        ]
    return rows


def render_study_report(studies: Sequence[Study], protocol: Protocol) -> str:
    def build_figure(*rows: Draw) -> Figure:
        drawn, axes = create_panels(len(rows), len(studies))
        for draw, row in zip(rows, axes, strict=True):
            for panel, study in zip(row, studies, strict=True):
                panel.set_title(escape_math_text(study.name), fontsize="medium")
                draw(panel, study)
        return drawn

    method = (
        f"The {protocol.classifier} classifier, {protocol.batch} clips a round up to {protocol.budget:,}, "
        f"{protocol.seeds} seeds. A lower speed-up factor S is better, and 1 is no better than random. A hypothesis "
        f"counts as held at p < {SIGNIFICANCE}. A cross on the top edge of a plot marks a curve that cannot be fitted."
    )
    figures = {
        "Figure 2. S of single labels by their positives": build_figure(
            *map(_make_speedup_plotter, ("ratio-max", "clustering"))
        ),
        "Figure 3. Positives among the labelled clips, for a rare and a common label": build_figure(
            *map(_make_share_plotter, (0, -1))
        ),
        "Figure 4. The ceiling by positives, and S by the ceiling": build_figure(
            _plot_ceiling_by_positives, _plot_speedup_by_ceiling
        ),
        "Figure 5. S by the number of labels: four alike, and all": build_figure(
            _plot_quartet_speedup_by_size, _plot_speedup_by_size
        ),
        "Figure 6. Learning curves of a rare and a common label": build_figure(*map(_make_curve_plotter, (0, -1))),
        "Figure 7. Positives among the labelled clips, by the number of labels": build_figure(_plot_shares_by_size),
    }
    return to_html(
        "What the speed-up of active learning depends on",
        [
            Section("Hypotheses", [method], build_findings_table(studies)),
            *(Section(title, figure=drawn) for title, drawn in figures.items()),
            Section(
                "Table 1a. Positives among the labelled clips",
                table=_build_quartet_table(studies, _get_round_share, ".1%"),
            ),
            Section("Table 1b. F1", table=_build_quartet_table(studies, _compute_round_f1, ".2f")),
        ],
    )


def _plot_speedups(panel: Axes, x: Sequence[float], speedups: np.ndarray, xlabel: str, **style: Any) -> Any:
    panel.axhline(1, color="black", ls="--", lw=0.8)
    unfitted = np.asarray(x)[np.isnan(speedups)]
    top_edge = panel.get_xaxis_transform()
    panel.plot(unfitted, np.ones(len(unfitted)), "kx", transform=top_edge, clip_on=False, in_layout=False)
    points = panel.scatter(x, speedups, **style)
    panel.set(xlabel=xlabel, ylabel="Speed-up factor S", ylim=(0, None))
    return points


def _make_speedup_plotter(strategy: str) -> Draw:
    def draw_panel(panel: Axes, study: Study) -> None:
        singles = study.list_single_labels()
        positives, speedups = (
            [study.compute_mean_positives(subset) for subset in singles],
            study.compute_speedups(singles, strategy),
        )
        _plot_speedups(panel, positives, speedups, "Positives in the pool", color=COLOURS[strategy])
        panel.set_title(escape_math_text(f"{study.name}: {strategy}"), fontsize="medium")

    return draw_panel


def _plot_ceiling_by_positives(panel: Axes, study: Study) -> None:
    singles = study.list_single_labels()
    panel.scatter(
        [study.compute_mean_positives(subset) for subset in singles],
        study.compute_ceilings(singles),
        color=COLOURS["random"],
    )
    panel.set(xlabel="Positives in the pool", ylabel="Ceiling F1", ylim=(-0.02, 1.02))


def _plot_speedup_by_ceiling(panel: Axes, study: Study) -> None:
    singles = study.list_single_labels()
    ceilings = study.compute_ceilings(singles).tolist()
    _plot_speedups(panel, ceilings, study.compute_speedups(singles), "Ceiling F1", color=COLOURS["ratio-max"])


def _plot_quartet_speedup_by_size(panel: Axes, study: Study) -> None:
    subsets = [subset for size in _SIZES for subset in study.list_quartet_subsets(size)]
    _plot_speedups(
        panel, list(map(len, subsets)), study.compute_speedups(subsets), "Labels", color=COLOURS["ratio-max"]
    )
    panel.set_xticks(_SIZES)


def _plot_speedup_by_size(panel: Axes, study: Study) -> None:
    subsets = list(study.runs)
    positives = [study.compute_mean_positives(subset) for subset in subsets]
    points = _plot_speedups(panel, list(map(len, subsets)), study.compute_speedups(subsets), "Labels", c=positives)
    panel.figure.colorbar(points, label="Mean positives")


def _select_example_label(panel: Axes, study: Study, rank: int) -> Subset:
    """Return the label at `rank` by positives among those with a fitted curve, and name it in the panel's title."""
    singles = study.list_single_labels()
    subset = ([single for single in singles if study.runs[single].compute_speedup("ratio-max")] or singles)[rank]
    share = study.compute_mean_positives(subset) / study.pool_windows
    panel.set_title(
        escape_math_text(f"{study.name}: {study.label_names[subset[0]]}, in {share:.1%}"), fontsize="medium"
    )
    return subset


def _make_share_plotter(rank: int) -> Draw:
    def draw_panel(panel: Axes, study: Study) -> None:
        subset = _select_example_label(panel, study, rank)
        for name in study.runs[subset].strategies:
            shares = 100 * study.compute_positive_shares(subset, name)
            panel.plot(study.runs[subset].labelled, shares, color=COLOURS[name], label=name)
        _label_axes(panel, "Positives (%)")

    return draw_panel


def _make_curve_plotter(rank: int) -> Draw:
    def draw_panel(panel: Axes, study: Study) -> None:
        runs = study.runs[_select_example_label(panel, study, rank)]
        for name in runs.strategies:
            b = fit_curve(runs.labelled, runs.compute_curve(name), ceiling=runs.compute_ceiling_f1()).b
            caption = f"{name}, b = {b:,.0f}" if b else f"{name} (no fit)"
            panel.plot(runs.labelled, runs.compute_curve(name), ".", color=COLOURS[name], label=caption)
            if b:
                panel.plot(
                    runs.labelled,
                    evaluate_learning_curve(runs.labelled, ceiling=runs.compute_ceiling_f1(), b=b),
                    color=COLOURS[name],
                )
        panel.axhline(runs.compute_ceiling_f1(), color="black", ls="--", lw=0.8)
        _label_axes(panel, "F1")

    return draw_panel


def _plot_shares_by_size(panel: Axes, study: Study) -> None:
    for size in _SIZES:
        shares = np.mean(
            [study.compute_positive_shares(subset) for subset in study.list_quartet_subsets(size)], axis=(0, 2)
        )
        panel.plot(study.runs[study.quartet].labelled, 100 * shares, label=f"{size} label{'s' * (size > 1)}")
    _label_axes(panel, "Positives of a label (%)")


def _label_axes(panel: Axes, ylabel: str) -> None:
    panel.set(xlabel="Labelled clips", ylabel=ylabel, xlim=(0, None), ylim=(0, None))
    panel.legend(frameon=False)


def _get_round_share(study: Study, subset: Subset, round_: int) -> np.ndarray:
    return np.asarray(study.compute_positive_shares(subset)[round_])


def _compute_round_f1(study: Study, subset: Subset, round_: int) -> np.ndarray:
    return compute_f1(study.runs[subset].strategies["ratio-max"].counts[:, round_].mean(axis=0))


def _build_quartet_table(
    studies: Sequence[Study], measure: Callable[[Study, Subset, int], np.ndarray], style: str
) -> list[list[str]]:
    """Tabulate each quartet label's mean `measure` over the subsets of each size that contain it."""
    rows = [["Data", "Label", "Labelled clips", "1 label", *(f"{size} labels" for size in _SIZES[1:])]]
    for study in studies:
        labelled = study.runs[study.quartet].labelled
        round_ = int(np.abs(labelled - TABLE_CLIPS).argmin())
        for label in study.quartet:
            means = [
                np.mean(
                    [
                        measure(study, subset, round_)[subset.index(label)]
                        for subset in study.list_quartet_subsets(size)
                        if label in subset
                    ]
                )
                for size in _SIZES
            ]
            rows.append(
                [study.name, study.label_names[label], str(labelled[round_]), *(format(m, style) for m in means)]
            )
    return rows
