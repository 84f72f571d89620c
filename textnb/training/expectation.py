"""Labels for unlabelled documents, by expectation maximisation with a multinomial model (Nigam et al. 2000).

Plain EM drifts towards whatever clusters the words form. Three things hold it to the labels: every document
weighs the same and its common words little, the posteriors are kept soft, and each round leans on the first guess.
"""

import numpy as np
from scipy.sparse import csr_array

from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Floats, Matrix

_ROUNDS = 8
_UNLABELLED_WEIGHT = 0.3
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


def posteriors(labelled: Matrix, codes: Array, unlabelled: Matrix, first_guess: Floats) -> Floats:
    """Unlabelled documents by labels. The matrices are `weighted`, and `first_guess` holds log probabilities."""
    given = labelled.T @ (codes[:, None] == np.arange(first_guess.shape[1])).astype(np.float32)
    totals = (labelled.sum(axis=0) + unlabelled.sum(axis=0))[:, None] + 1e-6
    smoothing = _SMOOTHING * (totals + totals.mean()) / (2 * totals.sum())
    scores = anchor = _standardised(np.maximum(first_guess, -50).astype(np.float32))
    for _ in range(_ROUNDS):
        counts = given + _UNLABELLED_WEIGHT * (unlabelled.T @ _softened(scores))
        weights = np.log1p(counts / (counts.sum(axis=0) + 1e-9) / smoothing)
        scores = _standardised(unlabelled @ weights) + _LEAN * anchor
    return _softened(scores).astype(np.float64)


def _standardised(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    standard: Array = centred / (centred.std() + 1e-9)
    return standard


def _softened(scores: Array) -> Array:
    probabilities: Array = np.exp(log_normalised(_standardised(scores) * _SHARPNESS))
    return probabilities
