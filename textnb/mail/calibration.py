"""From held-out scores to honest probabilities, though some labels are wrong and one label may be scarce."""

import math

import numpy as np

from textnb.mail.corrected import Weights
from textnb.support.arrays import Array, Floats

_WARMING_UP = 0.15  # the share of the messages that was scored before the correction had learnt much
# The sizes of two folders say little about what will arrive, so greater ratios than these are not believed.
_MOST_HAM_A_SPAM, _MOST_SPAM_A_HAM = 6.0, 3.0
_USUAL = np.array(Weights(bayes=1.5, correction=1.5, bias=0.0))
_PULL_TO_USUAL = np.diag([0.5, 0.5, 1.5])
_USUALLY_WRONG, _AS_IF_SEEN_IN = 0.02, 100  # a share of the labels, and so many messages
_MOST_BIAS = 2.0  # so that a message with no evidence is never spam
_ROUNDS = 20


def calibrated(held_out: Floats, is_spam: Array) -> Weights:
    """A logistic regression on each message's two scores, by expectation maximisation of which labels are wrong."""
    first = int(_WARMING_UP * len(is_spam))
    is_spam = is_spam[first:]
    inputs = np.vstack([held_out[first:].T, np.ones(len(is_spam))])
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
    return Weights(max(0.0, bayes), max(0.0, correction), min(bias - caution, _MOST_BIAS))
