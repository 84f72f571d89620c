"""What a labelled corpus holds, and how good its labels are."""

import logging
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier.predictions import Predictions
from textnb.labelling import shares, statistics
from textnb.labelling.drift import MOST_LOST_CONFIDENCE, lost_confidence
from textnb.labelling.labeller import Written
from textnb.labelling.precision import Threshold
from textnb.labelling.rule import Rule
from textnb.labelling.statistics import Interval
from textnb.labelling.survey import Findings
from textnb.models.blend.fit import Calibration
from textnb.support.arrays import Array

log = logging.getLogger(__name__)


class Summary(NamedTuple):
    """The estimates are None unless the model is calibrated or rows were checked.

    A precision and a recall are those of the rows that the model labelled. Without checked rows they are what its
    probabilities lead one to expect, and their `low` and `high` are NaN.
    """

    labels: dict[str, int]  # the rows given each label
    unsure: int
    guarded_cells: int
    for_review: int
    accepted: dict[str, int]  # those that are not unsure
    by_person: int  # rows that keep a person's label
    checked: int = 0  # rows that the estimates are from
    threshold: Threshold | None = None
    shares: dict[str, Interval] | None = None  # of the whole corpus, as a person would label it
    precision: dict[str, Interval] | None = None  # of the rows accepted with each label
    recall: dict[str, Interval] | None = None  # of each label's rows, those accepted with it
    overall_precision: Interval | None = None
    rows: int = 0

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows, **_plain(self)}

    @classmethod
    def of(cls, written: Written, names: list[str], threshold: Threshold | None) -> "Summary":
        labels, accepted = ({name: counts.get(name, 0) for name in names} for counts in written[:2])
        counts = labels, written.unsure, written.guarded_cells, 0, accepted, written.by_person
        return cls(*counts, threshold=threshold, rows=written.rows)

    def measured(self, written: Written, truth: Array, found: Predictions) -> "Summary":
        """By checked rows, for which `found` has what the rule decided."""
        if written.checked < len(truth) / 2:
            log.warning(
                f"only {written.checked:,} of the {len(truth):,} checked rows are in the corpus; "
                "the figures hold only if they were drawn at random from the same source"
            )
        predicted, accepted = np.array(found.labels.names, object)[found.best], ~found.unsure
        names = list(dict.fromkeys([*self.labels, *truth]))
        estimates = statistics.shares(truth, predicted, {name: written.by_model.get(name, 0) for name in names})
        return self._replace(
            checked=len(truth),
            shares=_with_settled(estimates, written),
            precision=statistics.precisions(truth, predicted, accepted, names),
            recall=statistics.recalls(truth, predicted, accepted, names),
            overall_precision=statistics.proportion(int((truth == predicted)[accepted].sum()), int(accepted.sum())),
        )

    def expected(self, written: Written, findings: Findings, rule: Rule, held_out: Calibration) -> "Summary":
        """By the model's own probabilities."""
        own, mix = findings
        if mix is None or own.probabilities is None:
            return self
        if (drift := lost_confidence(held_out, findings)) > MOST_LOST_CONFIDENCE:
            log.warning(
                "the model is less sure of this corpus than of its held-out documents, so its estimates may be off; "
                "a checked sample (`textnb sample`) would measure them"
            )
        found, names = rule.applied(own), own.labels.names
        counted = np.array([written.by_model.get(name, 0) for name in names]) / sum(written.by_model.values())
        sampled = np.bincount(found.best, minlength=len(names)) / len(found)
        estimates = dict(zip(names, shares.intervals(mix, sampled, counted, drift), strict=True))
        chances, accepted = shares.reweighted(own.probabilities, mix.factors), found.best[~found.unsure]
        hits = np.bincount(accepted, chances[~found.unsure, accepted], len(names))
        return self._replace(
            shares=_with_settled(estimates, written),
            precision=_ratios(names, hits, np.bincount(accepted, minlength=len(names))),
            recall=_ratios(names, hits, chances.sum(axis=0)),
        )


def _with_settled(estimates: Mapping[str, Interval], written: Written) -> dict[str, Interval]:
    """From shares of the rows that the estimates stand for to shares of all."""
    rest, total, none = sum(written.by_model.values()), max(sum(written.labels.values()), 1), Interval(0, 0, 0)
    return {
        name: Interval(*((share * rest + written.settled.get(name, 0)) / total for share in estimates.get(name, none)))
        for name in [*estimates, *sorted(written.settled)]
    }


def _ratios(names: tuple[str, ...], hits: Array, totals: Array) -> dict[str, Interval]:
    return {
        name: Interval(part / total if total else math.nan, math.nan, math.nan)
        for name, part, total in zip(names, hits.tolist(), totals.tolist(), strict=True)
    }


def _plain(value: Any) -> Any:
    fields = value._asdict() if hasattr(value, "_asdict") else value
    return {name: _plain(each) for name, each in fields.items()} if isinstance(fields, dict) else fields
