"""Which documents' labels a model doubts, going by outcomes that were held out."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textnb.models.outcomes import LabelSets, Outcomes
from textnb.models.protocol import REST
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.sparse import row_of_each_entry

# With several labels a document, one that it has is doubted below the first probability, and one that it lacks above
# the second. The first is low, because many a true label has nothing in the text to show it.
_SPURIOUS, _MISSING = 0.05, 0.5


class Doubts(NamedTuple):
    """Each has an entry for each document."""

    is_doubted: Flags
    probabilities: Floats  # of its label, or of its least likely presence or absence of one; NaN if not judged
    confidence: Floats  # in what is suggested
    suggested: Matrix  # marks the labels that it should have
    favoured: Array  # the label whose words show why
    against: Array  # what that is weighed against

    @classmethod
    def of(cls, found: Outcomes, too_small: Flags) -> "Doubts":
        if found.sets:
            return cls._of_sets(found.sets, found.predicted, too_small)
        count = len(found.truth)
        probabilities = np.where(too_small[found.truth], np.nan, found.truth_probability)
        suggested = csr_array(
            (np.ones(count, np.bool_), found.predicted, np.arange(count + 1)), (count, len(too_small))
        )
        is_doubted = probabilities < found.confidence
        return cls(is_doubted, probabilities, found.confidence, suggested, found.predicted, found.truth)

    @classmethod
    def _of_sets(cls, sets: LabelSets, best: Array, too_small: Flags) -> "Doubts":
        true, given = sets.truth_probabilities, sets.predicted
        lacking = given - given.multiply(sets.truth)
        lacking.data *= ~too_small[lacking.indices]
        chances = np.where(too_small[true.indices], 1, true.data)
        likeliest_lacking, least_likely = lacking.max(axis=1).toarray(), np.ones(len(best))
        np.minimum.at(least_likely, row_of_each_entry(true), chances)
        kept = csr_array((chances >= _SPURIOUS, true.indices, true.indptr), true.shape)
        is_missing, probabilities = likeliest_lacking > _MISSING, np.minimum(least_likely, 1 - likeliest_lacking)
        return cls(
            is_missing | (least_likely < _SPURIOUS),
            np.full(len(best), np.nan) if too_small.all() else probabilities,
            1 - probabilities,
            kept + (lacking > _MISSING),
            np.where(is_missing, lacking.argmax(axis=1), best),
            np.full(len(best), REST),
        )
