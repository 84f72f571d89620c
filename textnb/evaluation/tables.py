"""Results as tables of strings, for a terminal, a notebook and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textnb.evaluation.metrics import FALSE_POSITIVE_RATE, Evaluation

MAX_MATRIX_LABELS = 30
_CONFUSIONS_LISTED = 20

CAUGHT_HEADING = f"caught at {FALSE_POSITIVE_RATE:.0%} FP"


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = "<"  # `<` or `>` for the first columns; the rest are `>`


def percent(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.1%}"


def interval(evaluation: Evaluation) -> str:
    low, high = evaluation.accuracy_interval
    return f"{100 * low:.1f}-{100 * high:.1f}"


def headline_table(evaluation: Evaluation) -> Table:
    rows = [
        ("documents", f"{evaluation.documents:,}"),
        ("accuracy", f"{percent(evaluation.accuracy)} (95% interval {interval(evaluation)})"),
        ("macro-F1", percent(evaluation.macro_f1)),
        ("log loss", f"{evaluation.log_loss:.3f}"),
        ("calibration error", f"{evaluation.ece:.3f}"),
    ]
    if evaluation.positive is not None:
        caught = f"{evaluation.positive} caught at {FALSE_POSITIVE_RATE:.0%} false positives"
        rows += [("ROC area", f"{evaluation.roc_auc:.4f}"), (caught, percent(evaluation.caught))]
    return Table(("measure", "value"), rows, "<<")


def label_table(evaluation: Evaluation) -> Table:
    rows = [
        (name, f"{scores.documents:,}", percent(scores.precision), percent(scores.recall), percent(scores.f1))
        for name, scores in evaluation.labels.items()
    ]
    return Table(("label", "documents", "precision", "recall", "F1"), rows)


def confusion_table(evaluation: Evaluation) -> Table:
    """The whole matrix or, with too many labels to read that, its largest mistakes."""
    names, confusion = list(evaluation.labels), evaluation.confusion
    if len(names) > MAX_MATRIX_LABELS:
        mistakes = confusion * (1 - np.eye(len(names), dtype=np.int64))
        cells = zip(
            *np.divmod(np.argsort(-mistakes, axis=None, kind="stable")[:_CONFUSIONS_LISTED], len(names)), strict=True
        )
        rows = [
            (names[true], names[given], f"{mistakes[true, given]:,}") for true, given in cells if mistakes[true, given]
        ]
        return Table(("true label", "most often mistaken for", "documents"), rows, "<<")
    columns = names
    if sum(map(len, names)) > 70:  # too wide as headings
        columns = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{number:>2} {name}" for number, name in zip(columns, names, strict=True)]
    return Table(
        ("true \\ predicted", *columns), [(name, *map(str, row)) for name, row in zip(names, confusion, strict=True)]
    )
