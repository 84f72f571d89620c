"""A label is judged by how badly all the other labels fit the document (Rennie et al. 2003)."""

from textnb.models.events.estimator import EventModel
from textnb.models.events.likelihood import Ratio, Seen


class ComplementNB(EventModel):
    """Weighs each label by the documents of all the others. It has the methods of `MultinomialNB`.

    It is made for labels of uneven size, so it takes the priors as uniform unless they are given.

    Parameters
    ----------
    alpha, priors : as for `MultinomialNB`
    """

    direction = -1
    default_priors = "uniform"

    def likelihood(self, seen: Seen) -> Ratio:
        """P(word | any other label)."""
        return Ratio(
            seen.word - seen.together + self.alpha,
            seen.everything - seen.label + self.alpha * seen.vocabulary,
        )
