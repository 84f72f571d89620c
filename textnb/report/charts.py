"""The report's charts, as inline SVG."""

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from textnb.errors import import_extra
from textnb.evaluation.curves import Curve
from textnb.evaluation.metrics import Bin, Evaluation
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
_LEAST_IN_A_BIN = 15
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


def accuracy_chart(curve: Curve, x_label: str) -> Html:
    with _axes(x_label, "accuracy") as axes:
        for model, accuracy in curve.accuracy.items():
            axes.plot(curve.x, accuracy, "o-", markersize=3, label=model, color=_COLOURS.get(model))
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.xaxis.set_minor_formatter("")
        return _svg(axes)


def reliability_chart(evaluations: Mapping[str, Evaluation]) -> Html:
    with _axes("confidence", "share right") as axes:
        axes.plot([0, 1], [0, 1], "--", color="#999999", linewidth=1)
        for model, evaluation in evaluations.items():
            bins = _pooled(evaluation.reliability)
            points = [part.confidence for part in bins], [part.accuracy for part in bins]
            (line,) = axes.plot(*points, linewidth=1, label=model, color=_COLOURS.get(model))
            areas = [6 + 150 * part.documents / evaluation.documents for part in bins]
            axes.scatter(*points, areas, color=line.get_color(), alpha=0.7, linewidths=0)
        axes.xaxis.set_major_formatter("{x:.0%}")
        return _svg(axes)


def _pooled(bins: Sequence[Bin]) -> list[Bin]:
    """A bin of a few documents is only noise, so it joins the next."""
    pooled: list[Bin] = []
    for part in bins:
        if pooled and pooled[-1].documents < _LEAST_IN_A_BIN:
            pair = pooled.pop(), part
            sizes = [it.documents for it in pair]
            confidence, accuracy = np.average([(it.confidence, it.accuracy) for it in pair], axis=0, weights=sizes)
            part = Bin(sum(sizes), confidence, accuracy)
        pooled.append(part)
    return pooled


@contextlib.contextmanager
def _axes(x_label: str, y_label: str) -> Iterator[Any]:
    with import_extra("matplotlib", "report").rc_context(_STYLE):
        figure = import_extra("matplotlib.figure", "report").Figure(figsize=(4.6, 2.9), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        axes.yaxis.set_major_formatter(import_extra("matplotlib.ticker", "report").PercentFormatter(1))
        yield axes


def _svg(axes: Any) -> Html:
    axes.legend()
    drawn = io.StringIO()
    axes.figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = drawn.getvalue()
    return Html(svg[svg.index("<svg") :])
