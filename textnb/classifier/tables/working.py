"""The steps of Bayes' rule for a row."""

from collections.abc import Iterator

from textnb.classifier.tables.explanation import unknown
from textnb.classifier.tables.scorer import Evidence, Scorer
from textnb.classifier.text_working import word_steps
from textnb.classifier.working import Amount, Step, Working, conditional, prior_step, smoothed
from textnb.labels import label_name
from textnb.models.columns.categorical import Family
from textnb.support.arrays import Array, Floats

_DENSITIES = "p is the height of a normal curve, not a probability, so it may be above 1."


def working(scorer: Scorer, evidence: Evidence, most: int) -> Working:
    """Of the one row, with its cells in the order of the training table."""
    products = [
        sorted(cell for family in families for cell in _category_steps(scorer, family, evidence.slots))
        for families in scorer.categories.products(evidence.slots)
    ]
    numbers = list(_number_steps(scorer, evidence.cells.dense_numbers()))
    factors = [step for _, step in sorted(numbers + (products.pop() if len(products) == 1 else []))]
    if evidence.words is not None:
        factors += word_steps(scorer.word_model, scorer.vocabulary, evidence.words, most)
    return Working(
        scorer.labels.names,
        prior_step(scorer.priors, scorer.documents, scorer.log_priors),
        tuple(factors),
        tuple(tuple(step for _, step in product) for product in products),
        unknown(scorer, evidence),
        _DENSITIES * bool(numbers),
    )


def _category_steps(scorer: Scorer, family: Family, slots: Array) -> Iterator[tuple[int, Step]]:
    """Each with its column's position."""
    (together, rows), ((given,), values) = family.seen(), family.places(slots)
    parent = scorer.slot_names[slots[family.parent, 0]] if given else ""
    for place, child in enumerate(family.children):
        if scorer.is_known(slots)[child, 0]:
            counts = zip(together[:, given, values[place, 0]], rows[:, given, place], strict=True)
            worked = (smoothed(count, total, family.alpha, family.value_counts[place]) for count, total in counts)
            name = conditional(scorer.slot_names[slots[child, 0]], parent)
            yield scorer.schema.positions[scorer.schema.categories[child]], Step.of(name, worked)


def _number_steps(scorer: Scorer, numbers: Floats) -> Iterator[tuple[int, Step]]:
    normals, logs = scorer.normals, scorer.normals.terms(numbers)[:, :, 0]
    for column in normals.used(numbers).nonzero()[0]:
        name = scorer.schema.numbers[column]
        curves = zip(normals.means[:, column], normals.deviations[:, column], logs[:, column].tolist(), strict=True)
        worked = ((f"normal(mean {mean:.6g}, sd {deviation:.4g})", Amount(log)) for mean, deviation, log in curves)
        event = f"{name}={label_name(numbers[column, 0])}"
        yield scorer.schema.positions[name], Step.of(conditional(event, letter="p"), worked)
