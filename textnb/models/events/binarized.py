"""The multinomial model on a document's distinct words: a repeat counts once, and absent words say nothing."""

from scipy.sparse import csr_array

from textnb.models.events.multinomial import MultinomialNB
from textnb.support.arrays import Matrix


def presence(matrix: Matrix) -> Matrix:
    """1 for each feature that a document has."""
    return csr_array(((matrix.data > 0).view("i1"), matrix.indices, matrix.indptr), shape=matrix.shape)


class BinarizedNB(MultinomialNB):
    """A repeated word counts once, and absent words say nothing. Many tutorials call this one Bernoulli.

    Parameters
    ----------
    alpha, priors : as for `MultinomialNB`
    """

    events = staticmethod(presence)
