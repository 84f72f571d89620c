"""Results as paragraphs and tables of strings, for a terminal, a notebook and the report alike."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from textnb.evaluation.metrics import FALSE_POSITIVE_RATE, Measures
from textnb.evaluation.ranking import Ranking, Result
from textnb.support.terminal import aligned, printable

MAX_MATRIX_LABELS = 30
_MISTAKES_LISTED, _NAMES_LISTED = 20, 10
_WIDTH = 80
_CAUGHT = f"caught at {FALSE_POSITIVE_RATE:.0%} FP"
_METRIC_HEADINGS = {"balanced-accuracy": "mean recall", "macro-f1": "macro-F1", "roc-auc": "ROC area"}
_SET_HEADINGS = {"accuracy": "all labels right", "balanced-accuracy": "mean recall"}


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = "<"  # `<` or `>` for the first columns; the rest are `>`


Block: TypeAlias = str | Table


def as_lines(blocks: Iterable[Block]) -> list[str]:
    lines = []
    for block in blocks:
        if isinstance(block, Table):
            lines += aligned(*block)
        else:
            lines += textwrap.wrap(printable(block), _WIDTH) or [""]
    return lines


def excerpt(document: str | Mapping[str, str], width: int = 60) -> str:
    """The start of a document on one line, in at most this many of a terminal's columns."""
    from rich.cells import cell_len, set_cell_size

    whole = document if isinstance(document, str) else " ".join(document.values())
    text = " ".join(whole[: 20 * width].split())
    return text if cell_len(text) <= width else set_cell_size(text, width - 3).rstrip() + "..."


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(names[:_NAMES_LISTED]) + more


def ranking_table(ranking: Ranking, results: Iterable[Result], *, brief: bool = False) -> Table:
    """A table's models have no features, and a blend has no alpha, so a column may be blank and left out."""
    rows = []
    for result in results:
        model, alpha = result.candidate.model, result.candidate.alpha
        row = {"model": model, "features": result.candidate.features, "alpha": "" if alpha is None else f"{alpha:g}"}
        figures = _figures(result.evaluation) | {"time": f"{result.seconds:.2f}s"}
        shown = ["accuracy", "95% interval", _METRIC_HEADINGS.get(ranking.metric, "log loss")] if brief else figures
        if brief and result.evaluation.multi_label:
            shown = ["micro-F1", "macro-F1", _SET_HEADINGS.get(ranking.metric, "log loss")]
        gap = "best" if result is ranking.results[0] else "real" if result.worse else "noise"
        rows.append(row | {name: figures[name] for name in shown} | {"gap to best": gap})
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return Table(header, [[row[name] for name in header] for row in rows], "<<" if "features" in header else "<")


def grid_table(ranking: Ranking) -> Table:
    """The models' accuracy side by side, with a row for each setting."""
    rows: dict[tuple[str, float], dict[str, str]] = {}
    for result in ranking.results:
        if (candidate := result.candidate).alpha is not None:
            accuracies = rows.setdefault((candidate.features, candidate.alpha), {})
            accuracies[candidate.model] = _percent(result.evaluation.micro_f1)
    models = sorted({model for row in rows.values() for model in row})
    lines = [
        [f"{features} alpha {alpha:g}".strip(), *(row.get(model, "") for model in models)]
        for (features, alpha), row in sorted(rows.items())
    ]
    return Table([f"{ranking.headline} with", *models], lines)


def headline_table(measures: Measures) -> Table:
    figures = _figures(measures)
    if interval := figures.pop("95% interval", ""):
        figures["accuracy"] += f" (95% interval {interval})"
    spelt_out = {
        "ECE": "calibration error",
        _CAUGHT: f"{measures.positive} caught at {FALSE_POSITIVE_RATE:.0%} false positives",
    }
    rows = [(spelt_out.get(name, name), figure) for name, figure in figures.items() if figure]
    return Table(("measure", "value"), [("documents", f"{measures.documents:,}"), *rows], "<<")


def label_table(measures: Measures) -> Table:
    rows = [
        (name, f"{scores.documents:,}", _percent(scores.precision), _percent(scores.recall), _percent(scores.f1))
        for name, scores in measures.labels.items()
    ]
    return Table(("label", "documents", "precision", "recall", "F1"), rows)


def confusion_table(measures: Measures) -> Table:
    """The whole matrix or, with too many labels to read that, its largest mistakes."""
    names = columns = list(measures.outcomes.labels.names)
    if len(names) > MAX_MATRIX_LABELS:
        rows = [(true, given, f"{count:,}") for true, given, count in measures.mistakes[:_MISTAKES_LISTED]]
        return Table(("true label", "most often mistaken for", "documents"), rows, "<<")
    if sum(map(len, names)) > 70:  # too wide as headings
        columns = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{number:>2} {name}" for number, name in zip(columns, names, strict=True)]
    matrix = [(name, *map(str, row)) for name, row in zip(names, measures.confusion, strict=True)]
    return Table(("true \\ predicted", *columns), matrix)


def _figures(measures: Measures) -> dict[str, str]:
    """By their headings. One that does not apply is blank."""
    if measures.multi_label:
        return {
            "micro-F1": _percent(measures.micro_f1),
            "macro-F1": _percent(measures.macro_f1),
            "precision at 1": _percent(measures.precision_at_1),
            "all labels right": _percent(measures.accuracy),
            "mean recall": _percent(measures.balanced_accuracy),
            "log loss": f"{measures.log_loss:.3f}",
            "ECE": f"{measures.ece:.3f}",
        }
    return {
        "accuracy": _percent(measures.accuracy),
        "95% interval": "-".join(f"{100 * end:.1f}" for end in measures.accuracy_interval or ()),
        "mean recall": _percent(measures.balanced_accuracy),
        "macro-F1": _percent(measures.macro_f1),
        "log loss": f"{measures.log_loss:.3f}",
        "ECE": f"{measures.ece:.3f}",
        "ROC area": "" if measures.roc_auc is None else f"{measures.roc_auc:.4f}",
        _CAUGHT: "" if measures.caught is None else _percent(measures.caught),
    }


def _percent(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.1%}"
