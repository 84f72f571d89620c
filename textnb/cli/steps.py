"""Printing Bayes' rule as it would be worked on a blackboard."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textnb.cli.output import say
from textnb.support.terminal import printable

if TYPE_CHECKING:
    from textnb.models.derivation import Amount, Derivation, Step

Equation = tuple[str, ...]  # things that are equal

_MOST_TERMS = 8


def say_derivation(derivation: "Derivation") -> None:
    order = sorted(range(len(derivation.labels)), key=lambda label: -derivation.posteriors[label].log)
    say("Bayes' rule: P(y | x) = P(y) × P(x | y) / P(x)")
    if derivation.remark:
        say(derivation.remark)
    if derivation.skipped:
        say(f"Skipped, as never seen: {', '.join(derivation.skipped[:20])}{' ...' * (len(derivation.skipped) > 20)}")
    _say_section("1. Priors", [_step(derivation, derivation.prior, label) for label in order])
    for place, label in enumerate(order):
        number = "2." if not place else "  "
        _say_section(f"{number} Likelihood given {derivation.labels[label]}", list(_likelihood(derivation, label)))
    terms = [f"{derivation.prior.amounts[label]} × {derivation.likelihoods[label]}" for label in order]
    evidence = ("P(x)", "Σ P(y) × P(x | y)", _chain(terms, "+"), *_value(derivation.evidence))
    _say_section("3. Evidence, by total probability", [evidence])
    if derivation.evidence.log == float("-inf"):
        say("   No label could have given x, so the priors stand. Smoothing (alpha above 0) avoids this.")
    else:
        _say_section("4. Probability factor", [_probability_factor(derivation, label) for label in order])
        _say_section("5. Posterior", [_posterior(derivation, label) for label in order])
    say()
    say(
        f"Answer: {derivation.labels[order[0]]}, with probability {' = '.join(_value(derivation.posteriors[order[0]]))}"
    )


def _likelihood(derivation: "Derivation", label: int) -> Iterator[Equation]:
    name, terms = derivation.labels[label], _terms(derivation.factors, label)
    for number, steps in enumerate(derivation.averaged, 1):
        yield from (_step(derivation, step, label) for step in steps)
        yield f"product {number}", _chain(_terms(steps, label), "×"), *_value(derivation.product(steps, label))
    if derivation.averaged:
        products = _chain([str(derivation.product(steps, label)) for steps in derivation.averaged], "+")
        yield "their mean", products and f"({products}) / {len(derivation.averaged)}", *_value(derivation.mean(label))
        terms.insert(0, str(derivation.mean(label)))
    yield from (_step(derivation, step, label) for step in derivation.factors)
    yield f"P(x | {name})", _chain(terms, "×"), *_value(derivation.likelihoods[label])
    logs = [derivation.mean(label).log] * bool(derivation.averaged)
    logs += [step.times * step.amounts[label].log for step in derivation.factors]
    summed = _chain([f"{log:.4f}" for log in logs], "+").replace("+ -", "- ")
    yield f"ln P(x | {name})", summed, f"{derivation.likelihoods[label].log:.4f}"


def _probability_factor(derivation: "Derivation", label: int) -> Equation:
    quotient = f"{_bracketed(derivation.likelihoods[label])} / {_bracketed(derivation.evidence)}"
    value = " = ".join(_value(derivation.probability_factors[label]))
    return f"P(x | {derivation.labels[label]}) / P(x)", quotient, f"{value}, which {derivation.effect(label)} the prior"


def _posterior(derivation: "Derivation", label: int) -> Equation:
    product = f"{derivation.prior.amounts[label]} × {derivation.probability_factors[label]}"
    return f"P({derivation.labels[label]} | x)", product, *_value(derivation.posteriors[label])


def _step(derivation: "Derivation", step: "Step", label: int) -> Equation:
    formula, amount = step.formulas[label], str(step.amounts[label])
    return step.name_for(derivation.labels[label]), formula * (formula.replace(" ", "") != amount), amount


def _terms(steps: Sequence["Step"], label: int) -> list[str]:
    return [
        str(step.amounts[label]) if step.times == 1 else f"{_bracketed(step.amounts[label])}^{step.times}"
        for step in steps
    ]


def _chain(terms: Sequence[str], sign: str) -> str:
    """Nothing, if it would be too long to follow."""
    return f" {sign} ".join(terms) if len(terms) <= _MOST_TERMS else ""


def _value(amount: "Amount") -> Equation:
    return tuple(dict.fromkeys([str(amount), amount.decimal]))


def _bracketed(amount: "Amount") -> str:
    return f"({amount})" if "/" in str(amount) or "e" in str(amount) else str(amount)


def _say_section(title: str, equations: Sequence[Equation]) -> None:
    from rich.cells import cell_len

    say()
    say(title)
    widths = [cell_len(printable(name)) for name, *_ in equations]
    for (name, *rest), width in zip(equations, widths, strict=True):
        say(f"   {name}{' ' * (max(widths) - width)} = {' = '.join(dict.fromkeys(filter(None, rest)))}")
