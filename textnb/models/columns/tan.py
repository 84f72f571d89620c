"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt 1997): a column may also depend on one other."""

import numpy as np

from textnb.models.columns.categorical import Categorical, Family
from textnb.support.arrays import Floats
from textnb.support.threads import cached


class TreeAugmented(Categorical):
    """The dependencies form the tree that keeps the most information between columns, given the label."""

    counts_pairs = True

    @cached
    def families(self) -> list[Family]:
        children: dict[int | None, list[int]] = {}
        for child, parent in enumerate(_heaviest_tree(self._information())):
            children.setdefault(parent, []).append(child)
        return [Family(self.counts, self.alpha, parent, own) for parent, own in children.items()]

    def _information(self) -> Floats:
        """I(column; column | label), each from the rows that have both values."""
        information, sizes = np.zeros((len(self.columns),) * 2), np.diff(self.counts.bounds)
        for column in self.columns[:-1]:
            later = np.arange(column + 1, len(self.columns))
            both, starts = self.counts.together(column, later), self.counts.bounds[later] - self.counts.bounds[later[0]]
            first, second = np.add.reduceat(both, starts, axis=2), both.sum(axis=1, keepdims=True)
            rows = first.sum(axis=1, keepdims=True)
            with np.errstate(divide="ignore", invalid="ignore"):
                expected = np.repeat(first / rows, sizes[later], axis=2) * second
                gains = np.where(both > 0, both * np.log(both / expected), 0).sum(axis=(0, 1))
            information[column, later] = np.add.reduceat(gains, starts) / np.maximum(rows.sum(axis=(0, 1)), 1e-300)
        return np.round(information + information.T, 12)  # so that rounding errors break no tie


def _heaviest_tree(weights: Floats) -> list[int | None]:
    """Each node's parent, by Prim's method from the first node."""
    parents: list[int | None] = [None] * len(weights)
    nearest, links, outside = np.zeros(len(weights), int), np.full(len(weights), -np.inf), np.ones(len(weights), bool)
    newest = 0
    for _ in range(len(weights) - 1):
        outside[newest] = False
        closer = weights[newest] > links
        nearest[closer], links[closer] = newest, weights[newest, closer]
        newest = int(np.argmax(np.where(outside, links, -np.inf)))
        parents[newest] = int(nearest[newest])
    return parents
