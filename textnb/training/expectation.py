"""Labels for unlabelled documents, by expectation maximisation with a multinomial model (Nigam et al. 2000).

Plain EM drifts towards whatever clusters the words form. Three things hold it to the labels: every document
weighs the same and its common words little, the posteriors are kept soft, and each round leans on the first guess.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Floats, Matrix

ROUNDS = 8
UNLABELLED_WEIGHT = 0.3
_SMOOTHING = 3.0  # in units of the word's own frequency
_SHARPNESS = 3.0  # the spread of the scores that become posteriors
_LEAN = 0.25
_MOST_CELLS = 20_000_000  # words × labels


def weighted(words: Matrix, label_count: int) -> Matrix:
    """TF-IDF rows of length 1, over the commonest words that are in two documents or more."""
    seen_in = np.bincount(words.indices, minlength=words.shape[1])
    kept = np.argsort(-seen_in, kind="stable")[: min(np.count_nonzero(seen_in > 1), _MOST_CELLS // label_count)]
    rows = words[:, kept]
    values = np.log(words.shape[0] / seen_in[kept])[rows.indices] * np.sqrt(1 + np.log(rows.data))
    documents = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    values /= np.sqrt(np.bincount(documents, values**2) + 1e-12)[documents]
    return csr_array((values.astype(np.float32), rows.indices, rows.indptr), rows.shape)


def multinomial(labelled: Matrix, marks: Array, unlabelled: Matrix) -> Callable[[Array], Array]:
    """A round of EM: from the unlabelled documents' posteriors to their scores.

    The matrices are `weighted`, and `marks` is the labelled documents by labels.
    """
    given = labelled.T @ marks
    totals = (labelled.sum(axis=0) + unlabelled.sum(axis=0))[:, None] + 1e-6
    smoothing = _SMOOTHING * (totals / totals.sum() + 1 / max(len(totals), 1)) / 2

    def scores(posteriors: Array) -> Array:
        counts = given + UNLABELLED_WEIGHT * (unlabelled.T @ posteriors)
        return standardised(unlabelled @ np.log1p(counts / (counts.sum(axis=0) + 1e-9) / smoothing))

    return scores


def posteriors(by_words: Callable[[Array], Array], first_guess: Array) -> Floats:
    """Unlabelled documents by labels. `by_words` is from `multinomial`, and `first_guess` holds standardised scores."""
    scores = first_guess
    for _ in range(ROUNDS):
        scores = by_words(softened(scores)) + _LEAN * first_guess
    return softened(scores).astype(np.float64)


def standardised(scores: Array) -> Array:
    """On one scale, so that the scores of different models can be added."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    standard: Array = centred / (centred.std() + 1e-9)
    return standard


def softened(scores: Array, log_priors: Array | float = 0.0) -> Array:
    probabilities: Array = np.exp(log_normalised(standardised(scores) * _SHARPNESS + log_priors))
    return probabilities
