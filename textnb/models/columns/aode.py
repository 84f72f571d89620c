"""Averaged one-dependence estimators (Webb, Boughton and Wang 2005).

P(row | label) is the mean, over the row's columns p, of P(x_p | label) times each other P(x_c | label, x_p).
"""

from collections.abc import Iterator

import numpy as np

from textnb.models.columns.categorical import Categorical, Family
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.threads import cached


class Averaged(Categorical):
    """Only a value that training saw can be the parent. A row with none is scored as by naive Bayes."""

    counts_pairs = True

    @cached
    def _by_parent(self) -> list[list[Family]]:
        def led_by(parent: int) -> Iterator[Family]:
            yield Family(self.counts, self.alpha, None, [parent])
            if len(others := np.delete(np.arange(len(self.columns)), parent)):
                yield Family(self.counts, self.alpha, parent, others)

        return [list(led_by(parent)) for parent in self.columns]

    def products(self, slots: Array) -> Iterator[list[Family]]:
        parents = np.flatnonzero(self._can_lead(slots))
        return (self._by_parent[parent] for parent in parents) if len(parents) else super().products(slots)

    def scores(self, slots: Array) -> Floats:
        leads = self._can_lead(slots)
        products = self._log_products(slots, leads)
        largest = np.nan_to_num(products.max(axis=1, initial=-np.inf), copy=False, neginf=0)
        products -= largest[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            means: Floats = largest + np.log(np.exp(products, out=products).sum(axis=1) / leads.sum(axis=0))
        if len(leaderless := np.flatnonzero(~leads.any(axis=0))):
            means[:, leaderless] = super().scores(slots[:, leaderless])
        return means

    def terms(self, slots: Array) -> Floats:
        """With w_p as parent p's share of the mean of m products, its log is the sum of w_p log(product_p / (m w_p)).

        So a column gets its own factors, weighted by those shares, and the rest of its term as a parent.
        """
        leads = self._can_lead(slots)
        products = self._log_products(slots, leads)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares: Floats = np.exp(products - products.max(axis=1, keepdims=True, initial=-np.inf))
            shares = np.where(np.isnan(shares), leads, shares)  # every product is zero
            shares /= shares.sum(axis=1, keepdims=True)
            terms = np.where(shares > 0, -shares * np.log(shares * leads.sum(axis=0)), 0)
            for parent, families in enumerate(self._by_parent):
                share = shares[:, parent, None]
                for family in families:
                    terms[:, family.children] += np.where(share > 0, share * family.terms(slots), 0)
        return np.where(leads.any(axis=0), terms, super().terms(slots))

    def _can_lead(self, slots: Array) -> Flags:
        return np.take(self.counts.singles.any(axis=0), slots)

    def _log_products(self, slots: Array, leads: Flags) -> Floats:
        """Labels by parents by rows."""
        products, slots = np.zeros((*slots.shape, len(self.counts.singles))), np.asfortranarray(slots)
        for product, families in zip(products, self._by_parent, strict=True):
            for family in families:
                family.add_to(product, slots)
        products[~leads] = -np.inf
        return np.moveaxis(products, -1, 0)
