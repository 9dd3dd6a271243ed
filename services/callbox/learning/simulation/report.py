"""The HTML report of one simulation."""

import numpy as np
from matplotlib.figure import Figure

from callbox.learning.simulation.curves import evaluate_learning_curve
from callbox.learning.simulation.document import COLOURS, Section, create_panels, to_html
from callbox.learning.simulation.types import Result


def render_simulation_report(result: Result, *, name: str) -> str:
    labels = [["Label", "In the pool", "In the test windows", "Ceiling F1", "Known to BirdNET"]]
    labels += [
        [
            label.name,
            f"{label.pool_positives:,}",
            f"{label.test_positives:,}",
            "not tested" if label.ceiling is None else f"{label.ceiling:.2f}",
            "yes" if label.has_prior else "",
        ]
        for label in result.labels
    ]
    curves = (
        "Dots are measured. Solid lines are the paper's least-squares fit of P = a (1 − exp(−x / b)), where a is the "
        "ceiling. Dotted lines are the shifted fit, with x − shift for x."
    )
    return to_html(
        f"Active learning on {name}",
        [
            Section(
                "Labels saved",
                [result.describe_protocol(), *result.list_definitions(), *result.list_notes()],
                result.build_table(),
            ),
            Section("Learning curves", [curves], figure=_plot_curves(result)),
            Section("Labels", table=labels),
        ],
    )


def _plot_curves(result: Result) -> Figure:
    figure, ((f1_panel, map_panel),) = create_panels(1, 2)
    for name, strategy in result.strategies.items():
        colour, smooth = COLOURS[name], np.linspace(0, strategy.labelled[-1], 200)
        f1_panel.plot(
            strategy.labelled, strategy.macro_f1, ".", color=colour, label=name if strategy.b else f"{name} (no fit)"
        )
        if strategy.b:
            f1_panel.plot(
                smooth, evaluate_learning_curve(smooth, ceiling=result.ceiling, b=strategy.b), color=colour, lw=1
            )
        if strategy.shifted:
            shifted = evaluate_learning_curve(
                smooth, ceiling=result.ceiling, b=strategy.shifted.b, shift=strategy.shifted.shift
            )
            f1_panel.plot(smooth, shifted, ":", color=colour, lw=1)
        map_panel.plot(strategy.labelled, strategy.map, ".-", color=colour, lw=1, label=name)
    for panel, measure, ceiling in ((f1_panel, "Macro F1", result.ceiling), (map_panel, "mAP", result.ceiling_map)):
        panel.axhline(ceiling, color="black", ls="--", lw=0.8, label="ceiling")
        panel.set(xlabel="Labelled clips", ylabel=measure, xlim=(0, None), ylim=(0, None))
        panel.legend(loc="lower right", frameon=False)
    return figure
