"""The table models under their textbook names. Each is a `TableClassifier` with only the options that suit it."""

from collections.abc import Mapping, Sequence
from typing import Any

from textnb.classifier.tables.classifier import TableClassifier
from textnb.models.probability import Priors
from textnb.support.arrays import Floats


class _Counting(TableClassifier):
    def __init__(
        self,
        alpha: float = 1.0,
        *,
        priors: Priors = None,
        types: Mapping[Any, str] | None = None,
        values: Mapping[Any, Sequence[Any]] | None = None,
        bins: int = 5,
    ) -> None:
        self.alpha = alpha
        self.priors = priors
        self.types = types
        self.values = values
        self.bins = bins


class CategoricalNB(_Counting):
    """Every column holds categories. A missing or unknown value is skipped.

    >>> model = CategoricalNB().fit([[0, 0], [0, 0], [1, 1]], ["A", "A", "B"])
    >>> round(float(model.predict_proba([[2, 0]])[0, 0]), 4)
    0.8182
    """

    model = "categorical"


class MixedNB(_Counting):
    """Columns of categories, numbers and text, with the prior counted once."""

    model = "mixed"


class AODE(_Counting):
    """The mean of the models in which every column also depends on one chosen column. Numbers go into bins."""

    model = "aode"


class TAN(_Counting):
    """Each column also depends on its parent in a tree of the strongest dependencies. Numbers go into bins."""

    model = "tan"


class GaussianNB(TableClassifier):
    """Every column holds numbers, which follow a normal curve under each label. NaN is skipped."""

    model = "gaussian"

    def __init__(self, *, priors: Priors = None) -> None:
        self.priors = priors

    @property
    def theta_(self) -> Floats:
        """The means, labels by columns."""
        return self._knowledge().scorer.normals.means.copy()

    @property
    def var_(self) -> Floats:
        return self._knowledge().scorer.normals.deviations ** 2
