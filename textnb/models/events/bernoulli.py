"""A document tosses one coin for each word of the vocabulary, so every absent word is evidence too."""

import numpy as np

from textnb.models.events.binarized import presence
from textnb.models.events.event_model import EventModel
from textnb.models.events.likelihood import Measure, Ratio, Seen, log, zeros
from textnb.support.arrays import Array, Floats


class BernoulliNB(EventModel):
    """Scoring starts from a document with every word absent, and corrects for the few that are present."""

    events = staticmethod(presence)

    def likelihood(self, seen: Seen) -> Ratio:
        return Ratio(seen.together + self.alpha, seen.documents + 2 * self.alpha)

    def likelihood_of_absence(self, seen: Seen) -> Ratio:
        return Ratio(seen.documents - seen.together + self.alpha, seen.documents + 2 * self.alpha)

    def absent_weight(self, seen: Seen, measure: Measure = log) -> Floats:
        return measure(self.likelihood_of_absence(seen))

    def empty_score(self, cells: Seen, cell_labels: Array, labels: Seen, measure: Measure = log) -> Floats:
        never_seen = self.absent_weight(labels, measure)
        corrections = self.absent_weight(cells, measure) - never_seen[cell_labels]
        scores: Floats = labels.vocabulary * never_seen + np.bincount(cell_labels, corrections, len(never_seen))
        return scores

    def absence(self, features: Array) -> Floats:
        count = len(self.labels)
        present = self.likelihood_of_absence(
            self.seen(np.repeat(features, count), np.tile(range(count), len(features)))
        )
        logs, zero_factors = (
            self._derived().empty_score(measure) - measure(present).reshape(-1, count).sum(axis=0)
            for measure in (log, zeros)
        )
        return np.where(zero_factors > 0.5, -np.inf, logs)
