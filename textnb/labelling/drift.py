"""Whether a corpus plainly differs from the documents that a model was measured on. It takes no labels to see."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.errors import TextnbError
from textnb.labelling.shares import reweighted
from textnb.labelling.survey import Findings
from textnb.models.blend.fit import Calibration
from textnb.support.arrays import Floats

# Beyond what chance explains. Random splits of training data stayed below both.
MOST_LOST_CONFIDENCE = 0.015
_MOST_MOVED_SHARE = 0.05
_STANDARD_ERRORS = 3


def lost_confidence(held_out: Calibration, findings: Findings) -> float:
    """The fall in mean confidence, less what chance or other shares of the labels would explain."""
    found, mix = findings
    mean = found.confidence.mean()
    if mix and found.probabilities is not None:
        mean = max(mean, reweighted(found.probabilities, mix.factors).max(axis=1).mean())
    return max(0.0, float(held_out.confidence.mean() - mean) - _luck(held_out, len(found)))


def _is_less_sure(held_out: Calibration, findings: Findings) -> bool:
    fall = held_out.confidence.mean() - findings.predictions.confidence.mean()
    return bool(fall - _luck(held_out, len(findings.predictions)) > MOST_LOST_CONFIDENCE)


def require_no_drift(
    classifier: BaseClassifier, held_out: Calibration, findings: Findings, paths: Sequence[Path], *, of_shares: bool
) -> None:
    """A precision depends on the labels' shares, but a recall does not."""
    found, mix = findings
    if of_shares and mix:
        measured = _measured_shares(classifier, held_out)
        luck = mix.errors + np.sqrt(measured / len(held_out.right) + measured / len(found))
        gains = np.maximum(mix.shares - measured - 2 * luck, 0)
        if gains.sum() > _MOST_MOVED_SHARE:
            label = int(gains.argmax())
            name, here, there = classifier.labels.names[label], mix.shares[label], measured[label]
            raise _refusal(f"{name!r} seems to be {here:.0%} of it, and was {there:.0%}", classifier, paths)
    if _is_less_sure(held_out, findings) if of_shares else lost_confidence(held_out, findings) > MOST_LOST_CONFIDENCE:
        here, there = found.confidence.mean(), held_out.confidence.mean()
        raise _refusal(f"its mean confidence is {here:.3f}, and was {there:.3f}", classifier, paths)


def seems_rarer(findings: Findings, label: int) -> bool:
    """Than the model expects. Either it is, or its documents have become harder to recognise."""
    if (mix := findings.mix) is None:
        return False
    return bool(mix.shares[label] / mix.factors[label] - mix.shares[label] > _STANDARD_ERRORS * mix.errors[label])


def how_to_check(paths: Sequence[Path] = ()) -> str:
    data = shlex.join(map(str, paths)) if 0 < len(paths) <= 3 and Path("-") not in paths else "DATA"
    return f"run `textnb sample {data} -o check.csv`, fill in its labels, and label again with --checked check.csv"


def _refusal(sign: str, classifier: BaseClassifier, paths: Sequence[Path]) -> TextnbError:
    calibrating = "label some of its rows at random, and give them to `textnb calibrate`"
    return TextnbError(
        f"the corpus differs from what the model was measured on ({sign}), so a promise takes a checked sample; "
        + (calibrating if classifier.multi_label else how_to_check(paths))
    )


def _luck(held_out: Calibration, rows: int) -> float:
    return float(_STANDARD_ERRORS * held_out.confidence.std() * np.sqrt(1 / rows + 1 / len(held_out.right)))


def _measured_shares(classifier: BaseClassifier, held_out: Calibration) -> Floats:
    sizes = classifier.class_count_
    if (known := held_out.truth[held_out.truth >= 0]).size:
        counts = dict(zip(held_out.labels, np.bincount(known, minlength=len(held_out.labels)), strict=True))
        sizes = np.array([counts.get(name, 0) for name in classifier.labels.names])
    shares: Floats = sizes / max(sizes.sum(), 1)
    return shares
