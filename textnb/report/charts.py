"""The report's charts, as inline SVG."""

import contextlib
import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from textnb.errors import import_extra
from textnb.evaluation.curves import Curve
from textnb.evaluation.metrics import Measures, wilson_interval
from textnb.report.markup import Html

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {
    "multinomial": "#0072b2",
    "binarized": "#56b4e9",
    "bernoulli": "#d55e00",
    "complement": "#009e73",
    "auto": "#222222",
    "hybrid": "#cc79a7",
}
_GROUPS, _LEAST_IN_A_GROUP = 10, 30
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "textnb",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
}


def accuracy_chart(curve: Curve, x_label: str, y_label: str) -> Html:
    with _axes(x_label, y_label) as axes:
        for model, accuracy in curve.accuracy.items():
            axes.plot(curve.x, accuracy, "o-", markersize=3, label=model, color=_COLOURS.get(model))
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.xaxis.set_minor_formatter("")
        return _svg(axes)


def reliability_chart(evaluations: Mapping[str, Measures]) -> Html:
    """The first model's points have 95% intervals; more would hide each other."""
    with _axes("confidence", "share right") as axes:
        for place, (model, evaluation) in enumerate(evaluations.items()):
            outcomes, count = evaluation.outcomes, min(max(evaluation.documents // _LEAST_IN_A_GROUP, 1), _GROUPS)
            groups = np.array_split(np.argsort(outcomes.confidence), count)
            confidence = [outcomes.confidence[rows].mean() for rows in groups]
            accuracy = [outcomes.best_is_right[rows].mean() for rows in groups]
            (line,) = axes.plot(confidence, accuracy, "o-", markersize=4, label=model, color=_COLOURS.get(model))
            if place == 0:
                low, high = zip(*map(wilson_interval, accuracy, map(len, groups)), strict=True)
                axes.vlines(confidence, low, high, line.get_color(), alpha=0.25, linewidth=4)
        least = min(axes.get_xlim()[0], axes.get_ylim()[0], 0.75)
        axes.axline((1, 1), slope=1, linestyle="--", color="#999999", linewidth=1)
        axes.set(xlim=(least, 1.01), ylim=(least, 1.01))
        axes.xaxis.set_major_formatter(_percentages())
        return _svg(axes)


def _percentages() -> Any:
    return import_extra("matplotlib.ticker", "report").FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


@contextlib.contextmanager
def _axes(x_label: str, y_label: str) -> Iterator[Any]:
    with import_extra("matplotlib", "report").rc_context(_STYLE):
        figure = import_extra("matplotlib.figure", "report").Figure(figsize=(4.6, 2.9), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        axes.yaxis.set_major_formatter(_percentages())
        yield axes


def _svg(axes: Any) -> Html:
    axes.legend()
    drawn = io.StringIO()
    axes.figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = drawn.getvalue()
    return Html(svg[svg.index("<svg") :])
