"""A report as one HTML file that needs no network: headings, notes, tables and plots."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

# Distinguishable with the common kinds of colour blindness.
COLOURS = {
    "random": "#6b6b6b",
    "ratio-max": "#d55e00",
    "clustering": "#009e73",
    "coreset": "#cc79a7",
    "default": "#0072b2",
}
_PANEL_INCHES = (5.2, 3.5)


@dataclass(frozen=True)
class Section:
    title: str
    notes: Sequence[str] = ()
    # The first row is the header.
    table: Sequence[Sequence[str]] = ()
    figure: Figure | None = None


def create_panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


def escape_math_text(text: str) -> str:
    """Escape `text` so that Matplotlib does not parse it as mathematics."""
    return text.replace("$", r"\$")


def to_html(title: str, sections: Sequence[Section]) -> str:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("document.html").render(title=title, sections=sections, address_of=_to_data_url)


def _to_data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
