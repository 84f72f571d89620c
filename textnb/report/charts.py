"""The report's charts, as inline SVG."""

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from textnb.errors import import_extra
from textnb.evaluation.curves import Curve
from textnb.evaluation.metrics import Bin, Evaluation, wilson_interval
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
_LEAST_IN_A_BIN = 20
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
    """The first model's points have 95% intervals; more would hide each other."""
    with _axes("confidence", "share right") as axes:
        for place, (model, evaluation) in enumerate(evaluations.items()):
            bins = _pooled(evaluation.reliability, max(_LEAST_IN_A_BIN, evaluation.documents // 50))
            confidence, accuracy = [part.confidence for part in bins], [part.accuracy for part in bins]
            (line,) = axes.plot(confidence, accuracy, "o-", markersize=4, label=model, color=_COLOURS.get(model))
            if place == 0:
                low, high = zip(*(wilson_interval(part.accuracy, part.documents) for part in bins), strict=True)
                axes.vlines(confidence, low, high, line.get_color(), alpha=0.25, linewidth=4)
        least = min(axes.get_xlim()[0], axes.get_ylim()[0], 0.8)
        axes.axline((1, 1), slope=1, linestyle="--", color="#999999", linewidth=1)
        axes.set(xlim=(least, 1.01), ylim=(least, 1.01))
        axes.xaxis.set_major_formatter(_percentages())
        return _svg(axes)


def _pooled(bins: Sequence[Bin], least: int) -> list[Bin]:
    """A bin of a few documents is only noise, so it joins its neighbour."""
    pooled: list[Bin] = []
    remaining = sum(part.documents for part in bins)
    for part in bins:
        too_few = pooled and min(pooled[-1].documents, remaining) < least
        remaining -= part.documents
        if too_few:
            pair = pooled.pop(), part
            sizes = [it.documents for it in pair]
            confidence, accuracy = np.average([(it.confidence, it.accuracy) for it in pair], axis=0, weights=sizes)
            part = Bin(sum(sizes), confidence, accuracy)
        pooled.append(part)
    return pooled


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
