"""A document is a sequence of words drawn from its label's bag, so a repeated word counts each time."""

from textnb.models.events.estimator import EventModel
from textnb.models.events.likelihood import Ratio, Seen


class MultinomialNB(EventModel):
    """Each repeat of a word counts. It takes a matrix of documents by features: dense, sparse or a data frame.

    Parameters
    ----------
    alpha : added to every count; 0 gives maximum likelihood
    priors : "uniform", a dict by label, or a list in the order of `classes_`; by default they are learnt

    Examples
    --------
    >>> model = MultinomialNB().fit([[2, 0], [0, 1]], ["spam", "ham"])
    >>> model.predict([[1, 0]]).tolist()
    ['spam']
    """

    def likelihood(self, seen: Seen) -> Ratio:
        return Ratio(seen.together + self.alpha, seen.label + self.alpha * seen.vocabulary)
