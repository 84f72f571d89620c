"""A document tosses one coin for each word of the vocabulary, so every absent word is evidence too."""

from textnb.models.events.binarized import presence
from textnb.models.events.estimator import EventModel
from textnb.models.events.likelihood import Ratio, Seen


class BernoulliNB(EventModel):
    """A repeated word counts once, and every absent word counts too. It has the methods of `MultinomialNB`.

    Parameters
    ----------
    alpha, priors : as for `MultinomialNB`
    """

    events = staticmethod(presence)
    weighs_absence = True

    def likelihood(self, seen: Seen) -> Ratio:
        return Ratio(seen.together + self.alpha, seen.documents + 2 * self.alpha)

    def likelihood_of_absence(self, seen: Seen) -> Ratio:
        return Ratio(seen.documents - seen.together + self.alpha, seen.documents + 2 * self.alpha)
