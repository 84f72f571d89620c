"""A document is a sequence of words drawn from its label's bag, so a repeated word counts each time."""

from textnb.models.events.event_model import EventModel
from textnb.models.events.likelihood import Ratio, Seen


class MultinomialNB(EventModel):
    """
    >>> model = MultinomialNB().fit([[2, 0], [0, 1]], ["spam", "ham"])
    >>> model.predict([[1, 0]]).tolist()
    ['spam']
    """

    def likelihood(self, seen: Seen) -> Ratio:
        return Ratio(seen.together + self.alpha, seen.label + self.alpha * seen.vocabulary)
