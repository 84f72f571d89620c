"""Printing Bayes' rule as it would be worked on a blackboard."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textnb.cli.output import say
from textnb.support.terminal import printable

if TYPE_CHECKING:
    from textnb.classifier.working import Amount, Step, Working

Equation = tuple[str, ...]  # things that are equal

_MOST_TERMS = 8


def say_working(working: "Working") -> None:
    order = sorted(range(len(working.labels)), key=lambda label: -working.posteriors[label].log)
    say("Bayes' rule: P(y | x) = P(y) × P(x | y) / P(x)")
    if working.remark:
        say(working.remark)
    if working.skipped:
        say(f"Skipped, as never seen: {', '.join(working.skipped[:20])}{' ...' * (len(working.skipped) > 20)}")
    _say_section("1. Priors", [_step(working, working.prior, label) for label in order])
    for place, label in enumerate(order):
        number = "2." if not place else "  "
        _say_section(f"{number} Likelihood given {working.labels[label]}", list(_likelihood(working, label)))
    terms = [f"{working.prior.amounts[label]} × {working.likelihoods[label]}" for label in order]
    evidence = ("P(x)", "Σ P(y) × P(x | y)", _chain(terms, "+"), *_value(working.evidence))
    _say_section("3. Evidence, by total probability", [evidence])
    if working.evidence.log == float("-inf"):
        say("   No label could have given x, so the priors stand. Smoothing (alpha above 0) avoids this.")
    else:
        _say_section("4. Probability factor", [_probability_factor(working, label) for label in order])
        _say_section("5. Posterior", [_posterior(working, label) for label in order])
    say()
    say(f"Answer: {working.labels[order[0]]}, with probability {' = '.join(_value(working.posteriors[order[0]]))}")


def _likelihood(working: "Working", label: int) -> Iterator[Equation]:
    name, terms = working.labels[label], _terms(working.factors, label)
    for number, steps in enumerate(working.averaged, 1):
        yield from (_step(working, step, label) for step in steps)
        yield f"product {number}", _chain(_terms(steps, label), "×"), *_value(working.product(steps, label))
    if working.averaged:
        products = _chain([str(working.product(steps, label)) for steps in working.averaged], "+")
        yield "their mean", products and f"({products}) / {len(working.averaged)}", *_value(working.mean(label))
        terms.insert(0, str(working.mean(label)))
    yield from (_step(working, step, label) for step in working.factors)
    yield f"P(x | {name})", _chain(terms, "×"), *_value(working.likelihoods[label])
    logs = [working.mean(label).log] * bool(working.averaged)
    logs += [step.times * step.amounts[label].log for step in working.factors]
    summed = _chain([f"{log:.4f}" for log in logs], "+").replace("+ -", "- ")
    yield f"ln P(x | {name})", summed, f"{working.likelihoods[label].log:.4f}"


def _probability_factor(working: "Working", label: int) -> Equation:
    quotient = f"{_bracketed(working.likelihoods[label])} / {_bracketed(working.evidence)}"
    value = " = ".join(_value(working.probability_factors[label]))
    return f"P(x | {working.labels[label]}) / P(x)", quotient, f"{value}, which {working.effect(label)} the prior"


def _posterior(working: "Working", label: int) -> Equation:
    product = f"{working.prior.amounts[label]} × {working.probability_factors[label]}"
    return f"P({working.labels[label]} | x)", product, *_value(working.posteriors[label])


def _step(working: "Working", step: "Step", label: int) -> Equation:
    formula, amount = step.formulas[label], str(step.amounts[label])
    return step.name_for(working.labels[label]), formula * (formula.replace(" ", "") != amount), amount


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
