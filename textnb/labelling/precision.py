"""The confidence above which a model's labels reach a stated precision."""

import math
import numbers
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from textnb.classifier.base import BaseClassifier
from textnb.errors import TextnbError
from textnb.models.blend.fit import Calibration

# So many thresholds are tried, and the risk is shared among them, so the bound holds for whichever is chosen.
_THRESHOLDS = 50
_RISK = 0.05


class Threshold(NamedTuple):
    precision: float
    confidence: float  # the least that is accepted
    share: float  # of the held-out documents that it accepted
    documents: int  # held out

    def __str__(self) -> str:
        return (
            f"for precision {self.precision:g}, rows with confidence from {self.confidence:.4f} are accepted; "
            f"expect about {self.share:.0%} of them, going by {self.documents:,} held-out documents"
        )


def threshold_for(classifier: BaseClassifier, precision: float) -> Threshold:
    """The lowest threshold at which, with 95% confidence, that share of the accepted labels is right.

    Parameters
    ----------
    classifier : a trained `auto` or `hybrid` model
    precision : a share above 0 and below 1, such as 0.98
    """
    if not isinstance(precision, numbers.Real) or not 0 < precision < 1:
        raise TextnbError(f"precision is {precision!r}; give a share above 0 and below 1, such as 0.98")
    return threshold_of(_calibration(classifier), float(precision))


def threshold_of(held_out: Calibration, precision: float) -> Threshold:
    total, order = len(held_out.right), np.argsort(-held_out.confidence)
    order = order[~held_out.unsure[order]]
    confidence, right_so_far = held_out.confidence[order], np.cumsum(held_out.right[order])
    places = np.unique(np.ceil(np.arange(1, _THRESHOLDS + 1) / _THRESHOLDS * len(order)).astype(int) - 1)
    accepted = np.searchsorted(-confidence, -confidence[places[places >= 0]], "right")  # ties go together
    right = right_so_far[accepted - 1]
    # Clopper and Pearson's exact lower bound.
    bounds = np.where(right > 0, betaincinv(np.maximum(right, 1), accepted - right + 1, _RISK / _THRESHOLDS), 0)
    if not (bounds >= precision).any():
        least = math.ceil(math.log(_RISK / _THRESHOLDS) / math.log(precision))
        raise TextnbError(
            f"the model's {total:,} held-out documents cannot support precision {precision:g}, which takes at least "
            f"{least:,} with no mistake; ask for {math.floor(bounds.max(initial=0) * 1000) / 1000:g} or less, "
            "or train or calibrate on more labelled documents"
        )
    most = int(accepted[bounds >= precision].max())
    return Threshold(precision, float(confidence[most - 1]), most / total, total)


def _calibration(classifier: BaseClassifier) -> Calibration:
    if (calibration := classifier.calibration) is None:
        raise TextnbError(
            f"a {classifier.model} model keeps no held-out scores to set a precision by; "
            "train an auto or hybrid model, or give a minimum confidence instead"
        )
    if not len(calibration.right):
        raise TextnbError(
            "the model has no held-out scores that hold for it as it is now. Rows picked for review, labelled by a "
            "machine or learnt a label at a time give none, and a great change to the labels outdates them; "
            "run `textnb calibrate` on a random sample of labelled rows"
        )
    return calibration
