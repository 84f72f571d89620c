"""The confidence above which a model's labels reach a stated precision, and the cut-off that reaches a recall."""

import numbers
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.predictions import Predictions
from textnb.errors import TextnbError
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, as_corpus, names_files
from textnb.labelling import statistics
from textnb.labelling.drift import how_to_check, require_no_drift
from textnb.labelling.rule import Rule, Sought
from textnb.labelling.several import label_by_label
from textnb.labelling.shares import reweighted
from textnb.labelling.survey import Findings, Survey
from textnb.models.blend.fit import Calibration
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.frames import Documents

_MORE_MISSES = 3  # times those among the held-out documents
_STEPS = 200  # of the map from confidence to the share that is right


class Threshold(NamedTuple):
    precision: float
    confidence: float  # the least that is accepted
    share: float  # of the rows that it is expected to accept
    documents: int  # held out, or checked
    checked: bool = False
    multi_label: bool = False  # then `share` and `documents` count the labels that pass the model's own cut-off

    def __str__(self) -> str:
        if self.multi_label:
            return (
                f"for precision {self.precision:g}, labels with probability from {self.confidence:.4f} are given; "
                f"expect about {self.share:.0%} of the usual number, going by {self.documents:,} held-out labels"
            )
        return (
            f"for precision {self.precision:g}, rows with confidence from {self.confidence:.4f} are accepted; "
            f"expect about {self.share:.0%} of them, going by {self.documents:,} "
            + ("checked rows" if self.checked else "held-out documents")
        )


def threshold_for(
    classifier: BaseClassifier, precision: float, documents: Documents | Corpus | StrPath | None = None
) -> Threshold:
    """The lowest threshold at which, with 95% confidence, that share of the accepted labels is right.

    Parameters
    ----------
    classifier : a trained `auto` or `hybrid` model
    precision : a share above 0 and below 1, such as 0.98
    documents : those to be labelled, or a path or a `Corpus` of them. The threshold is set for a sample of them, and
        refused if they plainly differ from what the model was measured on. Without them, it holds only for documents
        like those.

    Returns
    -------
    A threshold, whose `confidence` is the least to accept, and whose `share` is that of the rows expected to reach it.
    """
    precision, survey, paths = checked_share("precision", precision), Survey(), list[Path]()
    held_out_of(classifier, paths)
    if names_files(documents):
        corpus = as_corpus(documents, labelled=False).matching(classifier.hints)
        survey, paths = Survey.of(corpus), corpus.paths
    elif documents is not None:
        survey.add_documents(cast(Documents, documents))
    return held_out_threshold(classifier, precision, survey.findings(classifier), Rule(), paths)


def checked_share(name: str, share: object) -> float:
    if not isinstance(share, numbers.Real) or not 0 < float(share) < 1:
        raise TextnbError(f"{name} is {share!r}; give a share above 0 and below 1, such as 0.98")
    return float(share)


def held_out_of(classifier: BaseClassifier, paths: Sequence[Path]) -> Calibration:
    otherwise = "" if classifier.multi_label else f", or {how_to_check(paths)}"
    if (calibration := classifier.calibration) is None:
        raise TextnbError(
            f"a {classifier.model} model keeps no held-out scores to make a promise by; "
            f"train an auto or hybrid model{otherwise}"
        )
    if not len(calibration.right):
        raise TextnbError(
            "the model has no held-out scores that hold for it as it is now. Rows picked for review, labelled by a "
            "machine or learnt a label at a time give none, and a great change to the labels outdates them; "
            f"use `textnb calibrate` on a random sample of labelled rows{otherwise}"
        )
    return calibration


def held_out_threshold(
    classifier: BaseClassifier, precision: float, findings: Findings | None, rule: Rule, paths: Sequence[Path]
) -> Threshold:
    """A threshold must hold for the held-out documents, and also for the corpus's own mix of easy and hard rows."""
    held_out = held_out_of(classifier, paths)
    sure, total = ~held_out.unsure, len(held_out.right)
    confidence, right = held_out.confidence[sure], held_out.right[sure]
    thresholds = np.unique(confidence)
    rows, hits = (statistics.sums_from(thresholds, confidence, each) for each in (np.ones(len(right)), right))
    shares = rows / total
    if findings and (chosen := findings.predictions.chosen) is not None:
        findings = Findings(label_by_label(findings.predictions, chosen), None) if chosen.nnz else None
    if findings:
        require_no_drift(classifier, held_out, findings, paths, of_shares=True)
        found = rule.applied(findings.predictions)
        chances = np.interp(found.confidence, *_share_right(confidence, right))
        accepted, by_confidence, by_shares = (
            statistics.sums_from(thresholds, found.confidence, each * ~found.unsure)
            for each in (np.ones(len(found)), chances, np.minimum(chances + _gains(found, findings), 1))
        )
        expected = np.minimum(by_confidence, by_shares)
        hits = np.where(accepted > 0, np.minimum(hits, rows * expected / np.maximum(accepted, 1)), hits)
        shares = accepted / len(found)
    if not (proved := statistics.proves(hits, rows, precision, total)).any():
        raise _unsupported(
            f"the model's {total:,} held-out {'labels' if classifier.multi_label else 'documents'}",
            precision,
            lambda less: bool(statistics.proves(hits, rows, less, total).any()),
            "train or calibrate on more labelled documents",
        )
    return Threshold(
        precision, float(thresholds[proved][0]), float(shares[proved][0]), total, False, classifier.multi_label
    )


def checked_threshold(found: Predictions, right: Flags, precision: float) -> Threshold:
    def least(share: float) -> float | None:
        return statistics.least_confidence(found.confidence, right, found.unsure, share)

    if (confidence := least(precision)) is None:
        advice = "check more rows, or improve the model"
        raise _unsupported(f"the {len(right):,} checked rows", precision, lambda less: least(less) is not None, advice)
    share = np.mean(~found.unsure & (found.confidence >= confidence))
    return Threshold(precision, confidence, float(share), len(right), checked=True)


def sought_for(place: int, name: str, recall: float, probabilities: Floats, evidence: str, *, wary: bool) -> Sought:
    """`probabilities` are the label's, in the `evidence` that truly has it. If `wary`, it allows for more misses."""
    if (cut_off := statistics.least_probability(probabilities, recall)) is None:
        raise TextnbError(
            f"recall {recall:g} takes at least {statistics.rows_needed(recall):,} {evidence} of {name!r}, "
            f"and there are {len(probabilities):,}; ask for less, or label more random rows"
        )
    if wary:
        cut_off = statistics.least_probability(probabilities, 1 - (1 - recall) / _MORE_MISSES) or probabilities.min()
    return Sought(place, float(cut_off))


def held_out_probabilities(held_out: Calibration, name: str) -> Floats:
    if not len(held_out.truth):
        raise TextnbError(
            "a model of format 1 has no held-out scores for each label; train or calibrate it again, or give --checked"
        )
    if name not in held_out.labels:
        return np.zeros(0)
    probabilities: Floats = held_out.truth_probability[held_out.truth == held_out.labels.index(name)]
    return probabilities


def _gains(found: Predictions, findings: Findings) -> Floats:
    """How much likelier each row's label becomes at the corpus's own shares."""
    if findings.mix is None or (own := findings.predictions.probabilities) is None:
        return np.zeros(len(found))
    gains: Floats = reweighted(own, findings.mix.factors)[np.arange(len(found)), found.best] - found.confidence
    return gains


def _share_right(confidence: Floats, right: Flags) -> tuple[Floats, Floats]:
    """Points on a rising curve from confidence to the share that is right: an isotonic regression."""
    steps: list[Array] = np.array_split(np.argsort(confidence), max(1, min(_STEPS, len(right))))
    sizes, hits = (
        np.append(0, np.cumsum(each)) for each in ([len(it) for it in steps], [right[it].sum() for it in steps])
    )
    # scipy.optimize has this, but takes longer to import than a small corpus takes to label.
    with np.errstate(invalid="ignore"):
        means = (hits[None, 1:] - hits[:-1, None]) / (sizes[None, 1:] - sizes[:-1, None])  # from one step to another
    means[np.tril_indices(len(steps), -1)] = np.inf
    least_onward = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    curve = np.triu(least_onward).max(axis=0)
    return np.array([confidence[step].sum() / max(len(step), 1) for step in steps]), curve


def _unsupported(evidence: str, precision: float, supports: Callable[[float], bool], advice: str) -> TextnbError:
    lower = (thousandths / 1000 for thousandths in range(int(precision * 1000), 0, -1))
    instead = f"ask for {best:g} or less, or " if (best := next(filter(supports, lower), None)) else ""
    return TextnbError(
        f"{evidence} cannot support precision {precision:g}, which takes at least "
        f"{statistics.rows_needed(precision):,} with no mistake; {instead}{advice}"
    )
