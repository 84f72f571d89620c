"""Bayes' rule worked step by step, in exact fractions for as long as they stay small."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from textnb.models.probability import Priors
from textnb.support.arrays import Floats
from textnb.support.threads import cached

_KEPT_BITS = 2000  # large fractions may still cancel to a small posterior
_SHOWN_BELOW = 10**7


@dataclass(frozen=True)
class Amount:
    """A number from 0, by its natural logarithm, which cannot underflow, and as a fraction if that is known."""

    log: float
    exact: Fraction | None = None

    @classmethod
    def of(cls, exact: Fraction) -> "Amount":
        log = math.log(exact.numerator) - math.log(exact.denominator) if exact else -math.inf
        return cls(log, exact if _bits(exact) <= _KEPT_BITS else None)

    def __mul__(self, other: "Amount") -> "Amount":
        return self._with(other, operator.mul, self.log + other.log)

    def __truediv__(self, other: "Amount") -> "Amount":
        return self._with(other, operator.truediv, self.log - other.log)

    def __add__(self, other: "Amount") -> "Amount":
        return self._with(other, operator.add, float(np.logaddexp(self.log, other.log)))

    def __pow__(self, times: int) -> "Amount":
        small = self.exact is not None and _bits(self.exact) * times <= _KEPT_BITS
        return Amount.of(self.exact**times) if small and self.exact is not None else Amount(self.log * times)

    def __str__(self) -> str:
        return self.fraction or self.decimal

    @property
    def fraction(self) -> str | None:
        """Such as `10/13`, if it is short enough to read."""
        if self.exact is None:
            return "0" if self.log == -math.inf else None
        return str(self.exact) if max(self.exact.as_integer_ratio()) < _SHOWN_BELOW else None

    @property
    def decimal(self) -> str:
        """Four significant digits, however small it is."""
        if not 700 < abs(self.log) < 1e11:
            return f"{math.exp(min(self.log, 700)) if self.exact is None else float(self.exact):.4g}"
        exponent, rest = divmod(self.log / math.log(10), 1)
        return f"{10**rest:.4g}e{int(exponent):+d}"

    def to_json(self) -> dict[str, Any]:
        value = math.exp(self.log) if self.log < 700 else None
        return {"value": value, "log": self.log, "fraction": self.fraction}

    def _with(self, other: "Amount", operation: Callable[[Fraction, Fraction], Fraction], log: float) -> "Amount":
        if self.exact is None or other.exact is None:
            return Amount(log)
        return Amount.of(operation(self.exact, other.exact))


class Step(NamedTuple):
    """A quantity under each label. `{y}` in its name stands for the label."""

    name: str
    formulas: tuple[str, ...]  # how it comes from the counts
    amounts: tuple[Amount, ...]
    times: int = 1  # how often it is a factor

    @classmethod
    def of(cls, name: str, worked: Iterable[tuple[str, Amount]], times: int = 1) -> "Step":
        formulas, amounts = zip(*worked, strict=True)
        return cls(name, formulas, amounts, times)

    @classmethod
    def of_logs(cls, name: str, logs: Floats) -> "Step":
        return cls.of(name, (("", Amount(log)) for log in logs.tolist()))

    def name_for(self, label: str) -> str:
        return self.name.format(y=label)


@dataclass(frozen=True)
class Derivation:
    """P(x | y) is the product of `factors`, times the mean of the products in `averaged` if there are any.

    Each tuple of amounts follows the order of `labels`.
    """

    labels: tuple[str, ...]
    prior: Step
    factors: tuple[Step, ...]
    averaged: tuple[tuple[Step, ...], ...] = ()
    skipped: tuple[str, ...] = ()  # what training never saw
    remark: str = ""

    def product(self, steps: Sequence[Step], label: int) -> Amount:
        return math.prod((step.amounts[label] ** step.times for step in steps), start=Amount.of(Fraction(1)))

    def mean(self, label: int) -> Amount:
        products = [self.product(steps, label) for steps in self.averaged or [()]]
        return functools.reduce(operator.add, products) / Amount.of(Fraction(len(products)))

    @cached
    def likelihoods(self) -> tuple[Amount, ...]:
        """P(x | y)."""
        return tuple(self.mean(label) * self.product(self.factors, label) for label in range(len(self.labels)))

    @cached
    def joints(self) -> tuple[Amount, ...]:
        """P(y) P(x | y)."""
        return tuple(map(operator.mul, self.prior.amounts, self.likelihoods))

    @cached
    def evidence(self) -> Amount:
        """P(x), by total probability."""
        return functools.reduce(operator.add, self.joints)

    @cached
    def probability_factors(self) -> tuple[Amount, ...]:
        """P(x | y) / P(x). Where no label could give x, it is 1, and the priors stand."""
        if self.evidence.log == -math.inf:
            return (Amount.of(Fraction(1)),) * len(self.labels)
        return tuple(likelihood / self.evidence for likelihood in self.likelihoods)

    @cached
    def posteriors(self) -> tuple[Amount, ...]:
        """P(y | x)."""
        return tuple(map(operator.mul, self.prior.amounts, self.probability_factors))

    def effect(self, label: int) -> str:
        """What the probability factor does to the prior."""
        log = self.probability_factors[label].log
        return "keeps" if abs(log) < 1e-12 else "strengthens" if log > 0 else "weakens"

    def to_json(self) -> dict[str, Any]:
        def listed(steps: Sequence[Step], label: int) -> list[dict[str, Any]]:
            return [
                {"name": step.name_for(self.labels[label]), "formula": step.formulas[label], "times": step.times}
                | step.amounts[label].to_json()
                for step in steps
            ]

        labels = {
            name: {
                "prior": self.prior.amounts[label].to_json(),
                "factors": listed(self.factors, label),
                "averaged": [listed(steps, label) for steps in self.averaged],
                "likelihood": self.likelihoods[label].to_json(),
                "joint": self.joints[label].to_json(),
                "probability_factor": self.probability_factors[label].to_json(),
                "effect": self.effect(label),
                "posterior": self.posteriors[label].to_json(),
            }
            for label, name in enumerate(self.labels)
        }
        return {"labels": labels, "evidence": self.evidence.to_json(), "skipped": list(self.skipped)}


def conditional(event: str, given: str = "", *, letter: str = "P", label: str = "{y}") -> str:
    """The name of a step, such as `P(sky=sun | {y}, wind=low)`."""
    event, given = (text.replace("{", "{{").replace("}", "}}") for text in (event, given))
    return f"{letter}({event} | {label}{', ' * bool(given)}{given})"


def smoothed(count: float, total: float, alpha: float, outcomes: float) -> tuple[str, Amount]:
    """A count's share of a total, with `alpha` added for each outcome."""
    if not total and not alpha:
        return f"no rows, so 1 / {outcomes:.12g}", Amount.of(1 / _exact(outcomes))
    amount = Amount.of((_exact(count) + _exact(alpha)) / (_exact(total) + _exact(alpha) * _exact(outcomes)))
    if not alpha:
        return f"{count:.12g} / {total:.12g}", amount
    return f"({count:.12g} + {alpha:.12g}) / ({total:.12g} + {alpha:.12g}×{outcomes:.12g})", amount


def prior_step(priors: Priors, documents: Floats, log_priors: Floats) -> Step:
    if priors is None:
        return Step.of("P({y})", (smoothed(count, documents.sum(), 0, 1) for count in documents.tolist()))
    shares = (Fraction(math.exp(log)) for log in log_priors.tolist())
    # Given priors come here through logarithms; a short fraction within rounding of one is what was meant.
    meant = (near if math.isclose(near := share.limit_denominator(10**6), share) else share for share in shares)
    return Step.of("P({y})", (("uniform" if isinstance(priors, str) else "given", Amount.of(share)) for share in meant))


def _exact(number: float) -> Fraction:
    """0.1 is a tenth."""
    return Fraction(repr(float(number)))


def _bits(exact: Fraction) -> int:
    return max(exact.as_integer_ratio()).bit_length()
