"""From held-out scores to honest probabilities, though some labels are wrong and one label may be scarce."""

import math

import numpy as np

from textnb.mail.corrected import Weights
from textnb.support.arrays import Array, Floats

_WARMING_UP = 0.15  # the share of the messages that was scored before the correction had learnt much
# The sizes of two folders say little about what will arrive, so greater ratios than these are not believed.
_MOST_HAM_A_SPAM, _MOST_SPAM_A_HAM = 6.0, 3.0
_USUAL = np.array([1.5, 1.5, 0.0])  # the weights of the two scores, and the bias
_PULL_TO_USUAL = np.diag([0.5, 0.5, 1.5])
_USUALLY_WRONG, _AS_IF_SEEN_IN = 0.02, 100  # a share of the labels, and so many messages
_MOST_BIAS = 2.0  # so that a message with no evidence is never spam
_ROUNDS = 20
_USUAL_SHARE = 0.97  # of the spam that is caught, which counts as no stranger than usual
_NEVER_STRANGE = 0.25  # or a store of near-copies would find all new spam strange
_BOLDNESS = 1.12  # the regression is fitted to strange messages too, which makes it timid with the usual ones
_PLENTY = 500  # messages of a label, which is then not scarce however many the other has
_CAUTION_WITH_FEW = np.array([0.3, 0.9])  # for each e-fold that good mail, or spam, is too scarce


def calibrated(held_out: Floats, is_spam: Array) -> Weights:
    """`held_out` has a row for each message: its two scores and its strangeness."""
    scores, strangeness = held_out[:, :2], held_out[:, 2]
    bayes, correction, bias = _regression(scores, is_spam)
    caught = (is_spam == 1) & (bayes * scores[:, 0] + correction * scores[:, 1] + bias > 0)
    usual = float(np.quantile(strangeness[caught], _USUAL_SHARE)) if caught.any() else math.inf
    return Weights(bayes, correction, bias, _boldness(is_spam), max(usual, _NEVER_STRANGE))


def _boldness(is_spam: Array) -> float:
    """A few messages of one label, among many of the other, do not show where the line between them runs."""
    sizes = np.bincount(is_spam, minlength=2) + 1.0
    enough = np.minimum(_PLENTY, sizes[::-1] / [_MOST_SPAM_A_HAM, _MOST_HAM_A_SPAM])
    scarcity = np.log(enough / sizes).clip(0)
    return _BOLDNESS / (1 + float((_CAUTION_WITH_FEW * scarcity).sum()))


def _regression(scores: Floats, is_spam: Array) -> tuple[float, float, float]:
    """A logistic regression on each message's two scores, by expectation maximisation of which labels are wrong."""
    first = int(_WARMING_UP * len(is_spam))
    is_spam = is_spam[first:]
    inputs = np.vstack([scores[first:].T, np.ones(len(is_spam))])
    sizes = np.bincount(is_spam, minlength=2) + 1.0
    importance = np.minimum(1, sizes[::-1] / sizes * [_MOST_HAM_A_SPAM, _MOST_SPAM_A_HAM])[is_spam]
    weights, wrong_share = _USUAL.copy(), _USUALLY_WRONG
    for _ in range(_ROUNDS):
        # einsum adds in one order, whereas a matrix product's last digits depend on the number of threads.
        spam = (1 + np.tanh(np.einsum("i,in->n", weights, inputs) / 2)) / 2
        agrees = np.where(is_spam, spam, 1 - spam)
        wrong = (1 - agrees) * wrong_share / ((1 - agrees) * wrong_share + agrees * (1 - wrong_share))
        wrong_share = ((importance * wrong).sum() + _USUALLY_WRONG * _AS_IF_SEEN_IN) / (
            importance.sum() + _AS_IF_SEEN_IN
        )
        errors = importance * (np.where(is_spam, 1 - wrong, wrong) - spam)
        slope = np.einsum("in,n->i", inputs, errors) - _PULL_TO_USUAL @ (weights - _USUAL)
        curvature = np.einsum("in,jn->ij", inputs * (importance * spam * (1 - spam)), inputs) + _PULL_TO_USUAL
        weights += np.linalg.solve(curvature, slope).clip(-1, 1)
    bayes, correction, bias = weights.tolist()
    # A little good mail among much spam does not show how varied good mail is.
    caution = max(0.0, math.log(sizes[1] / sizes[0] / _MOST_SPAM_A_HAM)) / 2
    return max(0.0, bayes), max(0.0, correction), min(bias - caution, _MOST_BIAS)
