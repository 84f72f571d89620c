"""Which documents are most worth a person's time: uncertain, varied, and no near copies."""

import numbers

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.frames import Documents
from textnb.text.vectorizer import Vectorizer
from textnb.training.expectation import weighted

MOST_PICKS = 2_000
_CANDIDATES_A_PICK, _MOST_CANDIDATES = 10, 5_000
_NEAR_COPY = 0.6  # the share of two documents' words that both have


def candidate_count(picks: int) -> int:
    if not isinstance(picks, numbers.Integral) or not 1 <= picks <= MOST_PICKS:
        raise TextnbError(f"a review has from 1 to {MOST_PICKS:,} rows, not {picks!r}; do more in several rounds")
    return min(picks * _CANDIDATES_A_PICK, _MOST_CANDIDATES)


def margins_of(probabilities: Floats) -> Floats:
    """The lead of the best label over the next."""
    second, best = np.partition(probabilities, -2, axis=1)[:, -2:].T
    leads: Floats = best - second
    return leads


def least_sure(margins: Floats, count: int) -> Array:
    """Their places, in order. Equal margins almost always mean copies, so only the first is taken."""
    return np.sort(np.unique(margins, return_index=True)[1][:count])


def picked(candidates: Documents, margins: Floats, count: int, *, answered: Flags | None = None) -> list[int]:
    """Each pick is the candidate that best stands for the uncertain ones that no earlier pick stands for.

    Candidates that are marked as `answered` count as earlier picks.
    """
    words = Vectorizer().fit_transform(candidates)
    vectors, present = weighted(words, 1), words.sign()
    likeness, sizes = (vectors @ vectors.T).toarray(), np.diff(present.indptr)
    np.fill_diagonal(likeness, 1)
    doubt = ((1 - margins) ** 2).astype(np.float32)
    covered, gains, free = np.zeros_like(doubt), likeness @ doubt, sizes > 0
    if answered is not None and answered.any():
        covered, free = likeness[answered].max(axis=0), free & ~answered
        gains = np.maximum(likeness - covered, 0) @ doubt
    picks: list[int] = []
    while len(picks) < count and free.any():
        picks.append(pick := int(np.argmax(np.where(free, gains, -np.inf))))
        shared = present @ present[[pick]].toarray()[0]
        free &= shared < _NEAR_COPY * (sizes + sizes[pick] - shared)
        nearer = np.flatnonzero(likeness[pick] > covered)
        before, after = covered[nearer, None], likeness[pick, nearer, None]
        gains -= doubt[nearer] @ (np.clip(likeness[nearer], before, after) - before)
        covered[nearer] = likeness[pick, nearer]
    return picks
